"""Setting up, signing in and the admin pages in Chromium."""

import json
import os
import subprocess

from playwright.sync_api import expect

from tests.support.api import error
from tests.support.browser import MARKUP, PASSWORD, assert_accessible, refresh


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


def test_a_newcomer_sets_up_pastes_the_command_and_sees_the_error(visit_product, product):
    page = visit_product(None)
    page.goto(product.setup_link)
    assert_accessible(page)
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Save and sign in")
    expect(page.get_by_role("heading", name="Send your first error")).to_be_visible()
    page.goto("/errors")
    assert len(product.api("GET", "/tokens")) == 1
    press(page, "Fill in a new token")
    expect(page.locator("#first-error")).to_contain_text("Bearer emt_")
    press(page, "Copy the command")
    command = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(["sh", "-c", command], env={"PATH": os.environ["PATH"]}, check=True, capture_output=True)
    refresh(page)
    expect(page.locator("#list .key-cell")).to_have_text("1001")

    page.goto("/account")
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("another one")
    press(page, "Change password")
    expect(page.locator(".toast")).to_contain_text("has changed")
    page.locator("summary", has_text="Ada").click()
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    page.goto("/errors?q=sku")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Password").fill("another one")
    press(page, "Sign in")
    expect(page).to_have_url("/errors?q=sku")
    assert page.goto(product.setup_link).status == 404


def test_a_user_is_invited_given_another_role_and_removed(page, visit):
    page.goto("/admin/users")
    press(page, "Add user")
    page.keyboard.type(f"{MARKUP}\n")
    invited = visit(None)
    invited.goto(page.locator("#secret").inner_text())
    invited.get_by_label("Password").fill(PASSWORD)
    press(invited, "Save and sign in")
    expect(invited.locator(".sidebar-foot")).to_contain_text("operator")

    row = page.get_by_role("row").filter(has_text=MARKUP)
    row.get_by_label("Role of").click()
    assert_accessible(page)
    row.get_by_role("button", name="Viewer").click()
    expect(page.locator(".toast")).to_contain_text(f"{MARKUP} now has the role viewer")
    invited.goto("/errors")
    expect(invited.locator(".sidebar-foot")).to_contain_text("viewer")
    row.get_by_label("More for").click()
    press(page, "Remove")
    press(page, "Confirm")
    expect(row).to_have_count(0)
    refresh(invited)
    expect(invited.locator("#stale")).to_contain_text("signed out")


def test_a_token_is_shown_once_and_stops_working_when_revoked(page, site, flow):
    page.goto("/admin/tokens")
    press(page, "New token")
    page.keyboard.type(f"{flow}\n")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    assert_accessible(page)
    page.reload()
    expect(page.locator("#secret")).to_have_count(0)
    assert site.http.post(f"{site.url}/api/v1/events", json=error(1, flow=flow), headers=headers).status_code == 202
    row = page.get_by_role("row").filter(has_text=flow)
    row.get_by_role("button", name="Revoke").click()
    press(page, "Confirm")
    expect(row).to_have_count(0)
    assert site.http.post(f"{site.url}/api/v1/events", json=error(1, flow=flow), headers=headers).status_code == 401


def test_one_reject_is_corrected_and_another_discarded(page, site, flow):
    site.send(error(1, flow=flow), error(2, flow=flow, message=None), error(3, flow=flow, type=f"</textarea>{MARKUP}"))
    page.goto(f"/rejects?flow={flow}")
    assert_accessible(page)
    page.get_by_role("link", name="message: is required").click()
    press(page, "Send again")
    expect(page.get_by_role("alert")).to_contain_text("still invalid")
    page.get_by_role("textbox", name="Event").fill(json.dumps(error(2, flow=flow), indent=2))
    press(page, "Send again")
    page.get_by_role("link", name="type:").click()
    assert json.loads(page.get_by_role("textbox", name="Event").input_value())["type"] == f"</textarea>{MARKUP}"
    page.wait_for_load_state()
    press(page, "Discard")
    press(page, "Confirm")
    expect(page.get_by_role("heading", name="No rejected events")).to_be_visible()
    site.send(error(4, flow=flow))
    assert site.total(flow=flow) == 3


def test_the_api_reference_makes_a_call_with_nothing_from_elsewhere(visit, site):
    page, addresses = visit(None), []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto("/docs")
    press(page, "Authorize")
    page.locator(".auth-container input").fill(site.token)
    page.locator(".auth-container button[type=submit]").click()
    page.locator(".btn-done").click()
    page.get_by_text("List the tokens, without their secrets.").click()
    press(page, "Try it out")
    assert_accessible(page)
    press(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "tests"')
    assert [address for address in addresses if not address.startswith((site.url, "blob:", "data:"))] == []


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    page = visit(color_scheme="dark")
    page.goto("/account")
    expect(page.locator("main")).to_have_css("background-color", "rgb(21, 22, 26)")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("main")).to_have_css("background-color", "rgb(255, 255, 255)")
