from playwright.sync_api import expect

from tests.support.api import error
from tests.support.browser import MARKUP, PHONE, assert_accessible, refresh
from tests.support.inboxes import hook_server, mail_server
from tests.support.servers import eventually


def test_an_admin_adds_a_channel_tests_it_and_is_told_of_a_failure(site, page, flow):
    site.api("PUT", f"/flows/{flow}", {})
    with hook_server() as hook:
        page.goto(f"/flow/notifications?flow={flow}")
        page.get_by_role("link", name="Add a channel").click()
        page.get_by_label("Name", exact=True).fill(MARKUP)
        page.get_by_label("URL", exact=True).fill("syslog://")
        page.get_by_role("button", name="Save the channel").click()
        expect(page.locator(".notice")).to_contain_text("URL: must start with")
        assert_accessible(page)
        page.get_by_label("URL", exact=True).fill(hook.url)
        page.get_by_role("button", name="Save the channel").click()

        channel = page.locator("#channels li", has_text=MARKUP)
        channel.get_by_role("button", name="Send a test").click()
        expect(channel).to_contain_text("Sent")
        page.get_by_label(f"A record newly fails: {MARKUP}").check()
        page.get_by_label(f"The flow is silent: {MARKUP}").check()
        page.get_by_label("Wait for quiet").fill("0")
        page.get_by_role("button", name="Save rules").click()
        expect(page.locator(".notice")).to_contain_text("Expected interval: is needed")
        page.get_by_label("Expected interval").fill("90")
        page.get_by_role("button", name="Save rules").click()
        expect(page.get_by_text("Saved the notification rules.").first).to_be_attached()

        site.send(error(1, flow=flow))
        eventually(lambda: [m for m in site.api("GET", f"/notifications/messages/{flow}") if m["status"] == "sent"])
    assert [message["title"] for message in hook.taken] == ["errmgr: a test", f"errmgr, {flow}: 1 new failure"]
    refresh(page)
    expect(page.locator("#messages")).to_contain_text("1 new failure")
    assert "s3cret" not in page.content()
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)

    channel.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Removed the channel.").first).to_be_attached()
    assert site.api("GET", f"/notifications/flows/{flow}")["rules"] == []


def test_a_viewer_sets_their_own_address_and_sees_no_url(api, visitor):
    api.configure()
    viewer = visitor("viewer")
    assert "No channel is open" in viewer.get("/account/notifications").text
    with mail_server() as mailbox:
        mail = api.post("/notifications/channels", {"name": "Mail", "url": mailbox.url, "personal": True})["id"]
    assert viewer.post("/account/notifications", channelId=mail, email="me").status_code == 422
    assert viewer.post("/account/notifications", channelId=mail, email="me@example.com").status_code == 303
    shown = viewer.get("/account/notifications").text
    assert "me@example.com" in shown
    assert "team@example.com" not in shown
    assert viewer.get(f"/notifications/channels/{mail}").status_code == 403
    assert viewer.get("/flow/notifications", flow="shop").status_code == 403
    api.call("PUT", f"/notifications/channels/{mail}", {"name": "Mail", "url": mailbox.url})
    assert api.get(f"/notifications/users/{viewer.user.id}") == {"channelId": None, "email": None}
