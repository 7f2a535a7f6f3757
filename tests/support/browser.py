"""The dashboard in Chromium, and inside the test's own process."""

import re
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from errmgr.services import users
from tests.support.servers import missing

PASSWORD = "correct horse"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;{{7*7}}"
PHONE = {"width": 390, "height": 800}


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


class Visitors:
    """Opens pages on one product, each in a browser profile of its own, and collects what goes wrong in them."""

    def __init__(self, browser, product):
        self.browser, self.product = browser, product
        self.contexts, self.faults = [], []
        self.sessions = vars(product).setdefault("sessions", {})

    def __call__(self, role="admin", **options):
        """A page that is signed in as the user whose name is the role, or with None as no one."""
        defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US", "reduced_motion": "reduce"}
        context = self.browser.new_context(base_url=self.product.url, **defaults | options)
        self.contexts.append(context)
        context.set_default_timeout(20_000)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        if role:
            context.add_cookies(self.sessions.get(role) or self._sign_up(context, role))
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("console", self._note)
        return page

    def _note(self, message):
        # A refusal is a page like any other, but a script or a style sheet must never be missing.
        refusal = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not refusal:
            self.faults.append(f"{message.text} at {message.location['url']}")

    def _sign_up(self, context, role):
        link = self.product.api("POST", "/users", {"name": role, "role": role})["setupLink"]
        fields = {"csrf_token": csrf_token(context.request.get(link).text()), "password": PASSWORD}
        assert context.request.post(link, form=fields, max_redirects=0).status == 303
        self.sessions[role] = context.cookies()
        return self.sessions[role]

    def close(self):
        faults = list(self.faults)
        for context in self.contexts:
            context.close()
        assert faults == []


@cache
def _axe():
    return (Path(__file__).parent / "axe-core" / "axe.min.js").read_text()


def assert_accessible(page):
    """No serious or critical axe-core finding, and nothing wider than the window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(result => result.violations)")
    serious = [rule for rule in found if rule["impact"] in ("serious", "critical")]
    findings = [f"{rule['id']}: {node['html']}\n{node['failureSummary']}" for rule in serious for node in rule["nodes"]]
    # pytest explains failed assertions only in test modules.
    assert not findings, "\n\n".join([page.url, *findings])
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    assert overflow <= 0, f"{page.url} is {overflow} px wider than the window"


def refresh(page):
    """Does now what the page does by itself every few seconds."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def csrf_token(html):
    return re.search(r'name="csrf-token" content="([^"]+)"', html)[1]


class Visitor:
    """A user of the in-process app, with no browser. The user's name is the role."""

    def __init__(self, api, role="admin"):
        self.client = api.app.test_client()
        if role:
            self.user, link = users.invite(api.ctx, role, role, "tests")
            assert self.post(link, password=PASSWORD).status_code == 303

    def get(self, path, **query):
        return self.client.get(path, query_string=query or None)

    def post(self, path, **fields):
        """Posts a form with a valid CSRF token, and does not follow the redirect."""
        token = csrf_token(self.client.get("/no-such-page").text)
        return self.client.post(path, data={"csrf_token": token, **fields})
