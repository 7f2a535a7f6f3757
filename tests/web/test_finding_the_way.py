from playwright.sync_api import expect

from tests.support.api import error
from tests.support.browser import PHONE, assert_accessible


def test_a_folded_part_of_the_navigation_stays_open_on_its_own_pages(page):
    page.goto("/errors")
    navigation = page.get_by_role("navigation", name="Main")
    flows = navigation.get_by_role("link", name="Flows")
    expect(flows).to_be_hidden()
    navigation.get_by_text("Settings").click()
    flows.click()
    expect(page.get_by_role("button", name="New flow")).to_be_visible()
    expect(flows).to_be_visible()
    expect(navigation.locator("[aria-current]")).to_have_text("Flows")
    assert_accessible(page)


def test_the_current_tab_is_in_sight_on_a_phone(site, flow, visit):
    site.send(error(flow=flow))
    page = visit(viewport=PHONE)
    page.goto(f"/flow/notifications?flow={flow}")
    expect(page.get_by_role("navigation", name="Flow").locator("[aria-current]")).to_be_in_viewport(ratio=0.99)


def test_the_successes_of_a_run_lead_to_its_report(site, flow, page):
    success = {"type": "success", "flow": flow, "step": "import"}
    site.send(success | {"runId": "old", "traceKey": "K-1"}, success | {"runId": "new", "traceKey": "K-2"})
    site.send(error(flow=flow, runId="new"))
    page.goto(f"/flow?flow={flow}")
    page.get_by_role("row", name="new").get_by_title("See these events in the report").click()
    expect(page.locator("#sample .key")).to_have_text(["K-2"])


def test_origins_that_are_being_retried_do_not_look_clean(api, visitor):
    api.configure("budget", steps={"import": {"retry": {"pull": True}}})
    api.send(error(1, flow="budget", origin={"originId": "Worksheet", "originRowIdentity": "2"}))
    api.post("/errors/retry", {"filter": {"flow": "budget"}})
    text = visitor("viewer").get("/origins").text
    assert 'Retrying <span class="count">1</span>' in text
    assert "all being retried" in text
