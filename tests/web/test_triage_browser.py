"""A morning's triage in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, refresh


@pytest.fixture
def cause(site, flow):
    """Twelve orders fail at one warehouse, and twenty-four get through elsewhere. Returns the cause's address."""
    events = []
    for number in range(36):
        warehouse = ("OSL", "AMS", "BER")[number % 3]
        outcome = {"message": "Location 'OSL' is inactive"} if warehouse == "OSL" else {"type": "success"}
        record = {"id": number, "warehouse": warehouse, "currency": "EUR"}
        events.append({"flow": flow, "step": "import", "runId": "night", "record": record, **outcome})
    site.send(*events)
    return f"/causes/{site.api('GET', '/causes', flow=flow)['causes'][0]['id']}"


def submit(page, opener, field, value, button):
    page.get_by_role("button", name=opener, exact=True).click()
    control = page.get_by_role("dialog").get_by_label(field)
    (control.select_option if field in ("Assignee", "Class") else control.fill)(value)
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()


def test_the_empty_overview_gives_way_to_the_first_error_without_a_reload(visit_product, product):
    page = visit_product()
    page.goto("/")
    expect(page.get_by_role("heading", name="Send your first error")).to_be_visible()
    product.send({"flow": "shop", "step": "import", "message": "It failed"})
    refresh(page)
    expect(page.get_by_role("region", name="Flows")).to_contain_text("shop")
    page.locator("a.chart-bar").hover()
    expect(page.locator(".chart-tip:visible")).to_contain_text("1 new")
    assert_accessible(page)


def test_the_keyboard_leads_from_the_causes_to_a_diagnosis_and_a_resolve(page, site, flow, cause):
    page.goto(f"/causes?flow={flow}")
    assert_accessible(page)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    common = page.get_by_role("region", name="What the records have in common")
    expect(common).to_contain_text("warehouse is OSL")
    expect(common).not_to_contain_text("currency")
    assert_accessible(page)
    page.get_by_role("button", name="Resolve 12").press("Enter")
    expect(page.get_by_text("Resolved 12 errors.")).to_be_visible()
    assert site.total(flow=flow) == 0


def test_a_cause_is_assigned_tagged_and_classed(page, site, flow, cause):
    page.goto(cause)
    submit(page, "Assign", "Assignee", "admin", "Assign")
    submit(page, "Tag", "Tags to add", "erp, urgent", "Save")
    submit(page, "Set class", "Class", "connection", "Save")
    assert site.total(flow=flow, assignee="admin", tag="urgent", classification="connection") == 12


def test_a_mute_ends_at_local_midnight_and_is_undone_from_the_activity_page(visit, site, flow, cause):
    page = visit(timezone_id="Asia/Tokyo")
    page.goto(cause)
    submit(page, "Mute", "Until", "2099-03-10", "Mute")
    assert (site.total(flow=flow), site.api("GET", cause)["mutedUntil"]) == (0, "2099-03-09T15:00:00Z")
    page.goto(f"/flow?flow={flow}")
    expect(page.get_by_role("region", name="Muted causes")).to_contain_text("is inactive")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("main").get_by_role("link", name="Activity").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone by admin")).to_be_visible()
    assert site.total(flow=flow) == 12


def test_a_typed_key_shows_its_timeline(page, site, flow, cause):
    site.send({"flow": flow, "step": "import", "type": "success", "record": {"id": 3}})
    page.goto(f"/timeline?flow={flow}")
    page.get_by_label("Trace key").fill("3 ")
    page.keyboard.press("Enter")
    expect(page.locator(".feed > li")).to_contain_text(["Succeeded at import", "Resolved: succeeded"])
    assert_accessible(page)


def test_the_pages_fit_a_phone_in_the_dark(visit, site, flow, cause):
    site.api("PUT", f"/flows/{flow}", {"export": {"traceKeyTemplate": "{{id}}"}})
    page = visit(viewport=PHONE, color_scheme="dark")
    for address, text in ((f"/flow?flow={flow}", "night"), (cause, "OSL"), (f"/activity?flow={flow}", "{{id}}")):
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text(text)
        assert_accessible(page)


def test_a_flow_is_deleted_only_once_its_name_is_typed(page, site, flow, cause):
    page.goto(f"/flow?flow={flow}")
    page.get_by_text("More", exact=True).click()
    submit(page, "Delete flow", "Type the flow's name", "no", "Delete for good")
    assert site.total(flow=flow) == 12
    page.get_by_text("More", exact=True).click()
    submit(page, "Delete flow", "Type the flow's name", flow, "Delete for good")
    expect(page.get_by_text(f"Deleted the flow {flow}.")).to_be_visible()
    assert site.total(flow=flow, status="all") == 0
