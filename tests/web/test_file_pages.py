import csv
import json

from playwright.sync_api import expect

from tests.support.api import error, success
from tests.support.browser import MARKUP, PHONE, assert_accessible


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    text = download.value.path().read_text("utf-8")
    assert text.startswith("\ufeff") == download.value.suggested_filename.endswith(".csv")
    return text.removeprefix("\ufeff").splitlines()


def choose(page, text, name="night.csv"):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def test_a_report_is_narrowed_on_the_page_and_downloaded(visit, site, flow):
    site.send(
        error(1, flow=flow, message=MARKUP), success(2, flow=flow, timeTaken=4), error(3, flow=flow, step="other")
    )
    page = visit("viewer")
    page.goto("/reports")
    page.locator("[name=flow]").select_option(flow)
    page.locator("[name=step]").select_option("import")
    page.locator("#period").select_option("24")
    expect(page.locator("#sample:not([aria-busy]) tbody tr")).to_have_count(2)
    expect(page.get_by_role("table").get_by_text(MARKUP)).to_be_visible()
    assert_accessible(page)
    rows = csv.DictReader(downloaded(page, page.get_by_role("button", name="Download CSV").click))
    assert [(row["traceKey"], row["type"]) for row in rows] == [("1", "error"), ("2", "success")]

    page.get_by_label("Trace key").fill("none such")
    expect(page.get_by_text("No events match")).to_be_visible()
    assert page.goto("/import").status == 403


def test_the_error_list_downloads_what_it_shows(page, site, flow):
    site.send(error(1, flow=flow, code="A"), error(2, flow=flow, code="B"))
    page.goto(f"/errors?flow={flow}&code=B")
    page.locator("summary", has_text="Download").click()
    lines = downloaded(page, page.get_by_role("link", name="NDJSON").click)
    assert [json.loads(line)["record"] for line in lines] == [{"id": 2}]


def test_an_upload_is_previewed_until_it_is_clear_and_then_imported(visit, site, flow):
    page = visit(viewport=PHONE, color_scheme="dark")
    page.goto("/import")
    quoted = MARKUP.replace('"', '""')
    choose(page, f'Order ID;Occurred At;Error\n007;01/02/2026;"{quoted}"\n8;soon;Late\n', name=f"{MARKUP[:28]}.csv")
    expect(page.locator("#problem")).to_contain_text("Date order: line 2 has '01/02/2026'")
    page.locator("[name=dateOrder]").select_option("day-first")
    expect(page.locator("#problem")).to_contain_text("Flow:")
    page.locator("[name=flow]").fill(flow)
    page.locator("[name=step]").fill("import")
    page.keyboard.press("Enter")
    expect(page.locator("#preview:not([aria-busy])").get_by_text(MARKUP)).to_be_visible()
    assert_accessible(page)
    assert site.total(flow=flow) == 0

    page.get_by_role("button", name="Import 2 rows").press("Enter")
    expect(page.locator("#result")).to_contain_text("was imported, apart from 1 bad row")
    expect(page.locator("#result")).to_be_focused()
    assert_accessible(page)
    assert [found["traceKey"] for found in site.api("GET", "/errors", flow=flow)["errors"]] == ["007"]
