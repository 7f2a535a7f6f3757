"""The overview, flows, causes, timelines and activity, without a browser and on both databases."""

import re
from html import unescape
from urllib.parse import parse_qsl

from errmgr.services import tokens
from tests.support.api import START, error, success
from tests.support.browser import MARKUP


def test_every_count_links_to_a_list_with_that_total(api, visitor):
    api.send(
        *(error(n % 9, 80_000 - 900 * n, step="ab"[n % 2], code=f"E{n % 3}", runId=f"r{n // 10}") for n in range(30))
    )
    api.send(success(1, step="a"), error(1, flow="other"), error(2, flow="other", code="NOISE"))
    noise, largest = api.get("/causes", code="NOISE")["causes"][0]["id"], api.get("/causes")["causes"][0]["id"]
    api.post(f"/causes/{noise}/mute", {"until": START + 10**6})
    tagged = api.post(f"/causes/{largest}/tag", {"add": ["erp"]})["actionId"]
    admin = visitor()
    lists = "/causes", "/causes?status=all&runId=r1", "/causes/muted"
    for address in ("/", "/flow?flow=shop&period=7d", *lists, f"/causes/{largest}", f"/actions/{tagged}"):
        links = re.findall(r'<a [^>]*href="/errors\?([^"]*)"[^>]*>(.*?)</a>', admin.get(address).text, re.DOTALL)
        counted = {
            (unescape(wanted), int(count[0]))
            for wanted, text in links
            if (count := re.search(r"\b\d+\b(?!%)", re.sub("<[^>]*>", " ", text)))
        }
        assert counted, address
        for wanted, count in counted:
            assert api.get("/errors", **dict(parse_qsl(wanted)))["total"] == count, (address, wanted)


def test_markup_stays_text_on_every_page(api, visitor):
    hostile = {"flow": MARKUP, "step": MARKUP, "code": MARKUP, "runId": MARKUP, "traceKey": MARKUP, "message": MARKUP}
    api.send(*(error(record={MARKUP: MARKUP, "odd": "\0\ud800"}, **hostile, attemptId="a") for _ in range(3)))
    cause = f"/causes/{api.get('/causes')['causes'][0]['id']}"
    api.post(f"{cause}/tag", {"add": [MARKUP]})
    note = api.post("/errors/note", {"filter": {"flow": MARKUP}, "text": MARKUP})["actionId"]
    admin = visitor()
    for reply in (
        *(admin.get(path) for path in ("/", "/causes", cause, "/activity", f"/actions/{note}")),
        admin.get("/flow", flow=MARKUP),
        admin.get("/causes", step=MARKUP, q=MARKUP),
        admin.get("/timeline", traceKey=MARKUP),
    ):
        assert reply.status_code == 200
        assert "&lt;img" in reply.text
        assert "<img src=x" not in reply.text


def test_a_viewer_can_neither_act_nor_see_account_changes(api, visitor):
    api.send(error(1))
    tokens.create_token(api.ctx, "ingest", "nightly-import", "tests")
    cause, viewer = f"/causes/{api.get('/causes')['causes'][0]['id']}", visitor("viewer")
    assert f"{cause}/resolve" not in viewer.get(cause).text
    for path in (*(f"{cause}/{verb}" for verb in ("resolve", "mute", "classification")), "/flow/delete"):
        assert viewer.post(path).status_code == 403
    assert "nightly-import" not in viewer.get("/activity").text
    assert "nightly-import" in visitor().get("/activity").text


def test_many_flows_are_paged_and_found_by_name(api, visitor):
    api.send(*(error(1, flow=f"flow-{n:02}") for n in range(25)))
    admin = visitor()

    def listed(**query):
        return re.findall(r'href="/flow\?flow=flow-(\d+)"', admin.get("/", **query).text)

    assert listed(page=3) == ["20", "21", "22", "23", "24"]
    assert listed(q="W-07") == ["07"]
