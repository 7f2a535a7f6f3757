import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.api import error, success
from tests.support.browser import MARKUP, PHONE, assert_accessible
from tests.support.exports import exported

EXAMPLE = Path(__file__).parents[2] / "examples" / "budget.py"


def test_operator_reads_the_trace_retries_the_newer_export_and_follows_the_batch(site, flow, visit):
    site.api("PUT", f"/flows/{flow}", {"steps": {"import": {"retry": {"pull": True}}}})
    good, bad, batch = {"id": 1, "qty": 1}, {"id": 1, "qty": -1, MARKUP: MARKUP}, MARKUP + flow
    site.send(exported(flow=flow, record=good), success(flow=flow, record=good))
    site.send(exported(flow=flow, record=bad, batchId=batch), error(flow=flow, record=bad))
    site.send(exported(1, fields={"qty": 2}, flow=flow))
    page = visit("operator", viewport=PHONE, color_scheme="dark")
    page.goto(f"/errors/{site.api('GET', '/errors', flow=flow)['errors'][0]['id']}")
    page.get_by_role("tab", name="Record").focus()
    page.keyboard.press("ArrowRight")
    pane = page.get_by_role("tabpanel", name="Trace")
    expect(pane.get_by_role("region", name="What changed").get_by_role("row", name="qty")).to_have_text("qty 1 -1")
    expect(pane.locator(".node.live")).to_contain_text("Error")
    assert_accessible(page)

    pane.get_by_role("button", name="Retry with the newer export").press("Enter")
    expect(page.get_by_text("Retrying with the newer export.")).to_be_visible()
    assert site.api("POST", "/retries/lease", {"flow": flow})["retries"][0]["record"] == {"id": 1, "qty": 2}

    page.get_by_role("tab", name="Trace").click()
    pane.get_by_role("region", name="Where it came from").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Batch {batch}")
    expect(page.get_by_role("region", name="Failing records").get_by_role("row").last).to_have_text(
        "1 Exported Retrying"
    )
    assert_accessible(page)
    page.get_by_role("link", name="Items").click()
    expect(page.get_by_role("article")).to_have_count(2)
    assert_accessible(page)


def test_budget_example_leads_to_one_cell_whose_errors_are_acted_on_together(site, page, tmp_path):
    command = [sys.executable, EXAMPLE, "--url", site.url, "--token", site.token]
    env = site.env | {"ERRMGR_SPOOL_DIR": str(tmp_path)}
    printed = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("12 errors in Budget 2027 come from Worksheet, row 2, column Training")

    page.goto("/origins?flow=budget")
    expect(page.get_by_role("button", name="Resolve")).to_be_disabled()
    page.get_by_label("Select Worksheet, 2, Training").press("Space")
    expect(page.get_by_text("12 errors from 1 origin selected")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Tag").press("Enter")
    page.get_by_label("Add tags").fill("negative")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Tagged 12 errors.")).to_be_visible()
    page.get_by_label("Select all the listed origins").check()
    page.get_by_role("button", name="Resolve").click()
    expect(page.get_by_text("No errors with an origin")).to_be_visible()
    assert site.total(flow="budget", status="resolved", tag="negative") == 12


def test_admin_registers_a_store_and_a_flow_takes_its_data_set(site, flow, page):
    site.api("PUT", f"/flows/{flow}", {})
    page.goto(f"/flow/settings?flow={flow}")
    page.get_by_label("Data set").fill(f"@Object[{flow}].DataSet")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_text("is not a registered store").first).to_be_visible()

    page.goto("/admin/stores")
    page.get_by_role("button", name="New store").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("a]b")
    dialog.get_by_label("Data set").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("cannot hold ]")
    assert_accessible(page)
    dialog.get_by_label("Name").fill(flow)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Edit {flow}").click()
    expect(dialog.get_by_label("Data set")).to_have_value(MARKUP)

    page.goto(f"/flow/settings?flow={flow}")
    page.get_by_label("Data set").fill(f"@Object[{flow}].DataSet")
    page.get_by_label("Fire item events").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Save settings").click()
    site.send(error(1, flow=flow))
    assert site.total(flow=flow, dataSetId=MARKUP) == 1

    page.goto("/admin/stores")
    page.get_by_role("button", name="Add a destination").click()
    dialog.get_by_label("Flow").select_option(flow)
    dialog.get_by_label("Webhook URL").fill(f"{site.url}/healthz")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Item events").get_by_role("row", name=flow)).to_contain_text("Up to date")
    assert_accessible(page)
