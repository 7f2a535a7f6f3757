import pytest
from playwright.sync_api import expect

from tests.support.api import error
from tests.support.browser import MARKUP, PHONE, assert_accessible
from tests.support.receiver import receiving


@pytest.fixture
def receiver(site, flow):
    with receiving() as found:
        site.api("PUT", f"/flows/{flow}", {"steps": {"import": {"retry": {"webhook": found.url}}}})
        yield found


def test_person_edits_a_record_sees_the_difference_and_retries_it(site, flow, page, receiver):
    site.send(error(flow=flow, record={"id": 2**60 + 1, "qty": 0, "note": MARKUP}))
    [found] = site.api("GET", "/errors", flow=flow)["errors"]
    page.goto(f"/errors/{found['id']}?flow={flow}")
    page.get_by_role("link", name="Edit record").click()
    editor = page.get_by_label("Record", exact=True)
    text = editor.input_value()
    editor.fill(text.replace('"qty": 0', '"qty": '))
    expect(page.get_by_role("alert")).to_contain_text("line 3")
    editor.fill(text.replace('"qty": 0', '"qty": 2'))
    expect(page.locator("ins")).to_have_text('+  "qty": 2,')
    expect(page.locator("del")).to_have_text('-  "qty": 0,')
    assert_accessible(page)
    page.get_by_role("button", name="Save and retry").click()
    expect(page.locator("#panel-title")).to_contain_text("Resolved", timeout=15_000)
    assert receiver.deliveries[0]["record"] == {"id": 2**60 + 1, "qty": 2, "note": MARKUP}
    page.get_by_role("tab", name="Retries").click()
    expect(page.locator("#pane-retries")).to_contain_text("as admin edited it")


def test_retry_of_a_cause_pauses_by_itself_and_can_be_resumed_and_cancelled(site, flow, visit, receiver):
    receiver.answer = lambda _: (200, {"type": "error", "message": MARKUP})
    site.send(*(error(key, flow=flow) for key in range(1_000)))
    page = visit("operator")
    page.goto(f"/causes/{site.api('GET', '/causes', flow=flow)['causes'][0]['id']}")
    page.get_by_role("button", name="Retry 1,000").click()
    expect(page.get_by_text("The first 30 all failed again.")).to_be_visible(timeout=15_000)
    assert_accessible(page)
    page.get_by_role("link", name="Failed again").click()
    expect(page.get_by_role("link", name=MARKUP).first).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("Paused by operator.")).to_be_visible()

    viewer = visit("viewer", viewport=PHONE, color_scheme="dark")
    viewer.goto(f"/retries?flow={flow}")
    expect(viewer.get_by_role("heading", name="Retry of 1,000 errors")).to_be_visible()
    expect(viewer.get_by_role("button", name="Resume")).to_have_count(0)
    assert_accessible(viewer)

    page.get_by_role("button", name="Cancel", exact=True).click()
    expect(page.get_by_role("link", name="Cancelled")).to_be_visible()
    assert site.total(flow=flow, status="unresolved") == 1_000


def test_retry_from_the_list_says_why_it_cannot(site, flow, page):
    site.send(error(1, flow=flow), error(2, flow=flow))
    page.goto(f"/errors?flow={flow}")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_text("2 skipped: The step has no retry set up.")).to_be_visible()


def test_panel_goes_on_to_the_new_error_when_a_retry_fails(site, flow, page, receiver):
    receiver.answer = lambda _: (200, {"type": "error", "message": "Still out of stock"})
    site.send(error(1, flow=flow))
    [old] = site.api("GET", "/errors", flow=flow)["errors"]
    page.goto(f"/errors/{old['id']}?flow={flow}")
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.locator("#pane-fields")).to_contain_text("Still out of stock")
    expect(page.locator("#panel-title")).to_contain_text("Open")
    [new] = site.api("GET", "/errors", flow=flow)["errors"]
    assert f"/errors/{new['id']}?" in page.url
    page.get_by_role("tab", name="Retries").click()
    expect(page.get_by_role("link", name="See every try")).to_be_visible()
    assert_accessible(page)

    page.goto(f"/errors/{old['id']}?flow={flow}")
    expect(page.locator("#panel-title")).to_contain_text("Superseded")
    expect(page.locator("[data-retrying]")).to_have_count(0)


def test_editor_starts_at_the_failing_child_and_leads_back_to_the_same_list(site, flow, page):
    site.api("PUT", f"/flows/{flow}", {"steps": {"import": {"oneToMany": True, "pathToMany": "lines"}}})
    lines = [{"sku": f"SKU-{number}", "sizes": [1, 2], "more": {}} for number in range(40)]
    site.send(error(flow=flow, record={"id": 1, "note": "two\nlines", "lines": lines}, childIndex=30))
    page.goto(f"/errors?flow={flow}&step=import")
    page.locator("tr[data-id] a").click()
    page.get_by_role("link", name="Edit record").click()
    editor = page.get_by_label("Record", exact=True)
    expect(editor).to_be_focused()
    assert editor.evaluate("area => area.value.slice(area.selectionStart)").split()[:3] == ["{", '"sku":', '"SKU-30",']
    assert editor.evaluate("area => area.scrollTop") > 0
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Retries will send your edit.")).to_be_visible()
    assert page.url.endswith(f"?flow={flow}&step=import")
