"""Working the error list in Chromium."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from errmgr.config import Config
from errmgr.services.context import Context
from errmgr.store import progress
from tests.support.api import error, success
from tests.support.browser import MARKUP, PHONE, assert_accessible, refresh


@pytest.fixture
def send(site, flow):
    def send_errors(keys, **fields):
        site.send(*(error(key, at=key, flow=flow, **fields) for key in keys))

    return send_errors


@pytest.fixture
def listed(site, flow):
    return lambda **wanted: site.api("GET", "/errors", flow=flow, limit=1000, **wanted)["errors"]


def keys(page):
    return page.locator("#list .key-cell")


def tick(page, key, **options):
    page.get_by_label(f"Select {key}", exact=True).click(**options)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def toast(page, text):
    expect(page.locator(".toast")).to_contain_text(text)
    page.wait_for_load_state()


def clipboard(page):
    expect(page.locator(".copied").first).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_select_all_spares_unticked_and_newer_errors_and_can_be_undone(page, flow, send, listed):
    send(range(1, 121), message="NOT NULL constraint failed")
    send([200], message="FOREIGN KEY constraint failed")
    page.goto(f"/errors?flow={flow}")
    page.keyboard.press("/")
    page.keyboard.type("not null\n")
    expect(page.get_by_label("Status")).to_have_text("Open 120 Retrying 0 Resolved 0 All 120", use_inner_text=True)
    page.get_by_label("Select the errors on this page").click()
    button(page, "Select all 120 that match").click()
    tick(page, 119)
    send([300], message="NOT NULL constraint failed")
    page.get_by_label("Older").click()
    tick(page, 70)
    page.get_by_label("Newer").click()
    expect(page.get_by_label("Select 119")).not_to_be_checked()
    expect(page.get_by_label("Selection", exact=True)).to_contain_text("118 selected")
    button(page, "Resolve").click()
    toast(page, "Resolved 118 errors.")
    assert [found["traceKey"] for found in listed()] == ["300", "200", "119", "70"]
    button(page, "Undo").click()
    toast(page, "Undone for 118 errors.")
    assert len(listed()) == 122


def test_a_range_is_assigned_tagged_and_noted_and_all_three_follow_the_record(page, site, flow, send):
    send(range(1, 6))
    page.goto(f"/errors?flow={flow}")
    for name, typed, done in (("Assign", "", "Assigned 3"), ("Tag", "erp, vip", "Tagged 3"), ("Note", "Asked", "to 3")):
        tick(page, 4)
        tick(page, 2, modifiers=["Shift"])
        button(page, name).click()
        expect(page.get_by_role("dialog")).to_contain_text("3 errors")
        page.keyboard.type(typed)
        page.locator("dialog[open] .primary").click()
        toast(page, done)
    site.send(error(3, at=50, flow=flow))
    page.get_by_role("link", name="Mine").click()
    page.goto(f"{page.url}&flow={flow}")
    expect(keys(page)).to_have_text(["3", "4", "2"])
    keys(page).first.click()
    expect(page.locator(".panel")).to_contain_text("Failed 2 times in a row")
    page.get_by_role("tab", name="Notes 1").click()
    page.get_by_label("New note").fill("No answer yet")
    button(page.locator(".panel"), "Add note").click()
    expect(page.locator(".note")).to_have_text(
        [re.compile("No answer yet"), re.compile("earlier error.*Asked", re.S)], use_inner_text=True
    )
    page.get_by_label("Remove the tag vip").click()
    expect(page.locator(".tag-chip")).to_have_text(["erp"])


def test_the_keyboard_alone_works_the_list(page, flow, send, listed):
    send(range(1, 53))
    page.goto(f"/errors?flow={flow}")
    page.keyboard.type("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next and previous")
    page.keyboard.press("Escape")
    page.keyboard.type("j" * 51)
    expect(page.locator("tr.cursor .key-cell")).to_have_text("2")
    page.keyboard.type("k")
    expect(page.locator("tr.cursor .key-cell")).to_have_text("3")
    page.keyboard.type("xkxe")
    toast(page, "Resolved 2 errors.")
    expect(page.locator("tr.cursor .key-cell")).to_have_text("2")
    page.keyboard.press("Enter")
    expect(page.locator(".panel")).to_be_focused()
    page.keyboard.type("e")
    toast(page, "Resolved 1 error.")
    expect(page.locator("#panel-title")).to_have_text("1 Open")
    page.keyboard.type("z")
    toast(page, "Undone")
    page.keyboard.press("Escape")
    expect(page.locator(".panel")).to_have_count(0)
    assert [found["traceKey"] for found in listed(status="resolved")] == ["4", "3"]


def test_new_errors_fill_an_empty_list_but_wait_behind_a_pill_in_a_full_one(page, flow, send):
    page.goto(f"/errors?flow={flow}")
    send([1])
    refresh(page)
    tick(page, 1)
    place = keys(page).bounding_box()
    send([2, 3])
    refresh(page)
    pill = page.get_by_role("link", name="2 new errors")
    expect(pill).to_be_visible()
    assert keys(page).bounding_box() == place
    pill.click()
    expect(keys(page)).to_have_text(["3", "2", "1"])
    expect(page.get_by_label("Select 1", exact=True)).to_be_checked()
    expect(pill).to_have_count(0)


def test_filters_have_counts_stay_in_the_address_and_save_as_a_view(visit, flow, send):
    send([1, 2, 7200], runId="r1")
    send([3], code="E1", runId="r1")
    page = visit("viewer", timezone_id="Asia/Tokyo")
    page.goto(f"/errors?flow={flow}")
    expect(page.locator("#list time").last).to_have_text(re.compile("Jan 1.*09:00"))
    expect(page.locator("#list time").last).to_have_attribute("title", "2027-01-01 00:00:01 UTC")
    page.locator("summary", has_text="Code").click()
    page.get_by_role("link", name="None 3").click()
    page.wait_for_url("**/errors?*code=")
    button(page, "All filters").click()
    page.get_by_label("Occurred before").fill("2027-01-01T10:00")
    page.get_by_label("Run", exact=True).fill("r1")
    assert_accessible(page)
    button(page, "Apply").click()
    expect(keys(page)).to_have_text(["2", "1"])
    assert "to=2027-01-01T01:00:00" in page.url
    button(page, "Save view").click()
    page.keyboard.type("Early\n")
    toast(page, "Saved")
    page.get_by_label("Remove the filter Code").click()
    expect(keys(page)).to_have_text(["3", "2", "1"])
    page.get_by_role("link", name="Early").click()
    expect(keys(page)).to_have_text(["2", "1"])
    button(page, "Delete view").click()
    toast(page, "Deleted")

    keys(page).first.click()
    expect(page.locator(".panel")).to_be_visible()
    expect(page.locator("[data-act], #list input, .panel form, [href^='/admin']")).to_have_count(0)


def test_an_error_is_found_by_its_key_and_shows_its_fields_and_its_failing_child(page, site, flow):
    lines = {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}
    site.api("PUT", f"/flows/{flow}", {"export": {"traceKeyTemplate": "id"}, "steps": {"import": lines}})
    record = {"id": flow, "big": 2**70 + 1, "lines": [{"sku": "A"}, {"sku": "B"}]}
    uris = {"exportDataURI": "https://shop.example/1", "importDataURI": "javascript:alert(1)"}
    site.send(error(flow=flow, record=record, childIndex=1, origin={"originId": "Budget"}, bay=7, **uris))
    page.goto("/account")
    page.get_by_label("Search all errors").fill(flow)
    page.keyboard.press("Enter")
    keys(page).click()
    fields = page.get_by_role("tabpanel")
    for text in (f"{flow} - B", "From the export's template", "SYS_OriginID Budget", "bay 7", "javascript:alert(1)"):
        expect(fields).to_contain_text(text, use_inner_text=True)
    expect(fields.locator("a[href]:not([href^='/'])")).to_have_text(["https://shop.example/1"])
    button(page, "Copy Trace key").click()
    assert clipboard(page) == f"{flow} - B"
    assert_accessible(page)
    page.reload()
    page.get_by_role("tab", name="Error fields").press("ArrowRight")
    expect(fields.locator("mark")).to_have_text('{ "sku": "B" }')
    button(page, "Copy the record").click()
    assert str(2**70 + 1) in clipboard(page)
    expect(fields).to_contain_text(str(2**70 + 1))
    page.go_back()
    expect(page.locator(".panel")).to_have_count(0)


def test_a_resolved_error_leads_to_what_resolved_it(visit, site, flow, listed):
    site.send(error(1, flow=flow), error(1, flow=flow), success(1, flow=flow))
    page = visit(color_scheme="dark")
    page.goto(f"/errors/{listed(status='all')[-1]['id']}?flow={flow}&status=resolved")
    expect(page.locator(".panel-head")).to_contain_text("Resolved as superseded")
    assert_accessible(page)
    page.get_by_role("link", name="See the newer error").click()
    page.get_by_role("link", name="See the success").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Success event")


def test_markup_in_every_field_stays_text(page, site, flow):
    names = "step message traceKey eventId attemptId runId code source exportDataURI importDataURI batchId traceId"
    flow += MARKUP
    event = dict.fromkeys([*names.split(), MARKUP], MARKUP) | {"flow": flow, "record": {MARKUP: MARKUP}}
    site.send(event | {"origin": {"originId": MARKUP}, "child": {MARKUP: 1}})
    for action, detail in (("assign", {"assignee": MARKUP}), ("tag", {"add": [MARKUP]}), ("note", {"text": MARKUP})):
        site.api("POST", f"/errors/{action}", {"filter": {"flow": flow}, **detail})
    page.goto("/errors")
    page.get_by_label("Search this list").fill(MARKUP)
    page.keyboard.press("Enter")
    page.wait_for_url("**/errors?q=*")
    page.locator("summary", has_text="Flow").click()
    page.locator(".menu-body a", has_text=flow).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(flow)
    page.wait_for_load_state()
    keys(page).click()
    expect(page.locator(".fields .value").filter(has_text=MARKUP)).to_have_count(14)
    for name in ("Step", "Cause", "Code", "Source", "Run", "Assignee", "Tag"):
        page.locator("summary", has_text=name).click()
        expect(page.locator(".menu[open] a")).to_contain_text("<")
    expect(page.locator("main img, main script")).to_have_count(0)
    button(page, "Copy Code").click()
    assert clipboard(page) == MARKUP


def test_huge_values_fit_a_phone_and_are_still_copied_whole(visit, site, flow):
    message, long = "x" * 1_000_000 + "end", "k" * 5_000
    site.send(error(flow=flow, step="s" * 200, message=message, traceKey=long, code=long, record={"text": message}))
    page = visit(viewport=PHONE)
    page.goto(f"/errors?flow={flow}")
    page.get_by_label("Select the errors on this page").click()
    assert_accessible(page)
    keys(page).click()
    button(page, "Copy the message").click()
    assert clipboard(page) == message
    assert_accessible(page)
    assert page.evaluate("document.body.textContent.length") < 50_000
    page.get_by_label("Close the error").click()
    expect(keys(page)).to_be_visible()


def test_large_action_shows_its_progress_to_who_waits_and_who_comes_later(visit_product, product):
    product.send(error(1), error(2))
    page, ctx = visit_product(), Context.open(Config(product.folder / "data"))
    action_id = product.api("POST", "/errors/resolve", {"filter": {"traceKey": "2"}})["actionId"]

    def note(done):
        with ctx.database.write() as conn:
            progress.note(conn, action_id, progress.Progress(done, 40_000), ctx.clock())

    with closing(ctx.database):
        page.goto("/errors")
        # The form stays busy, as it does for as long as its reply takes.
        page.route("**/errors/resolve", lambda route: route.fulfill(status=204))
        tick(page, 1)
        button(page, "Resolve").click()
        for done in (10_000, 20_000):
            note(done)
            expect(page.locator("#progress")).to_contain_text(f"{done:,} of 40,000 done")
        page.goto("/causes")
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "20000")
        assert_accessible(page)
        note(40_000)
        expect(page.get_by_role("progressbar")).to_have_count(0)
