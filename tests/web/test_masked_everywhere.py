import json
import logging
import re

import pytest

from errmgr import logs
from errmgr.domain.masking import MASK
from errmgr_web.api.routing import ROUTES
from errmgr_web.pages.routing import PAGES
from tests.support.api import error, success

only_sqlite = pytest.mark.parametrize("database_url", [None])
SECRET = "Zq8xW3vK7mN2pL5tR9yB"
RECORD = {"id": 1, "password": SECRET, "erp": {"url": f"https://ann:{SECRET}@erp.example"}}
PULL = {"import": {"retry": {"pull": True, "ratePerSecond": 0}}}


def leaks(text):
    return SECRET.casefold() in text.casefold()


def failure(at=None, **fields):
    event = {
        "record": RECORD,
        "message": f"401 for Bearer {SECRET}, as ann/{SECRET}",
        "source": f"db;password={SECRET}",
        "exportDataURI": f"https://shop.example/1?access_token={SECRET}",
        "headers": {"Authorization": f"Bearer {SECRET}"},
        "batchId": "1",
        "origin": {"originId": "shop", "originRowIdentity": "1"},
    }
    return error(at=at, **event | fields)


def retried(api, error_id):
    api.post("/errors/retry", {"ids": [error_id]})
    [delivery] = api.post("/retries/lease", {"flow": "shop"})["retries"]
    return delivery


@only_sqlite
def test_no_read_of_the_api_or_the_dashboard_shows_a_secret(api, visitor):
    api.configure(itemEvents=True, steps=PULL)
    api.send(success(at=0, record={"id": 1, "password": f"old-{SECRET}"}), failure(1), failure(type="bad"))
    api.request("POST", "/events", data=f'{{"flow": "shop"}}\n{{"record": {{"token": "{SECRET}", ')
    first = api.errors()[0]["id"]
    api.call("PUT", f"/errors/{first}/record", RECORD | {"apiKey": SECRET})
    api.send(error(message=f"Still no luck with {SECRET}", retryId=retried(api, first)["retryId"]))
    api.send(failure(type="exported", record=RECORD | {"password": f"new-{SECRET}"}))
    api.configure(itemEvents=True, steps=PULL, export={"traceKeyTemplate": "1-{{id}}", "recordType": "Order"})
    api.post(f"/actions/{api.work() or api.get('/actions')['actions'][0]['id']}/undo")
    api.work()
    errors = api.errors(status="all")
    ids = {
        "error_id": [found["id"] for found in errors],
        "event_id": range(1, errors[0]["id"] + 3),
        "cause_id": {found["causeId"] for found in errors},
        "action_id": [action["id"] for action in api.get("/actions")["actions"]],
        "reject_id": [1, 2, 3],
        "flow": ["shop"],
    }
    wanted = {"flow": "shop", "traceKey": "1", "status": "all", "by": "source"}

    def paths(rule):
        argument = re.search(r"<(?:\w+:)?(\w+)>", rule)
        return [re.sub("<.*?>", str(value), rule) for value in ids.get(argument[1], [1])] if argument else [rule]

    replies = {}
    for route in ROUTES:
        for path in paths(route.path) if route.method == "GET" else ():
            reply = api.request("GET", path, **{n: v for n, v in wanted.items() if n in route.parameters})
            replies["/api", path] = reply.status_code, reply.text
    admin = visitor()
    for page in PAGES:
        for path in paths(page.path) if "GET" in page.methods else ():
            for query in ({},) if "<" in page.path else ({"flow": "shop"}, {"traceKey": "1"}, {"batchId": "1"}):
                reply = admin.get(path, **query)
                replies[path, *query] = reply.status_code, reply.text
    assert [path for path, (status, text) in replies.items() if leaks(text) or status == 500] == []
    assert sum(MASK in text for _, text in replies.values()) > 30


def test_search_and_templates_cannot_guess_a_secret(api):
    api.send(failure())
    assert [len(api.errors(q=text)) for text in ("401 for", SECRET[:4])] == [1, 0]
    proposal = {"flow": "shop", "settings": {"export": {"traceKeyTemplate": "{{password}}{{erp.url}}"}}}
    reply = api.request("POST", "/trace-keys/impact", proposal)
    assert "[masked:" in reply.text
    assert not leaks(reply.text)


def test_retry_gets_the_real_record_also_after_an_edit_of_the_masked_one(api, visitor):
    api.configure(steps=PULL)
    api.send(failure())
    error_id = api.errors()[0]["id"]
    edited = json.dumps(api.get(f"/errors/{error_id}")["record"] | {"qty": 2})
    operator = visitor("operator")
    assert not leaks(operator.post(f"/errors/{error_id}/edit/check", record=edited).text)
    assert not leaks(api.request("PUT", f"/errors/{error_id}/record", data=edited).text)
    assert operator.post(f"/errors/{error_id}/edit", record=edited).status_code == 303
    assert api.request("PUT", f"/errors/{error_id}/record", {"id": 1, "note": MASK}).status_code == 422
    assert retried(api, error_id)["record"] == RECORD | {"qty": 2}


@only_sqlite
@pytest.mark.parametrize("fault", ['"type": "bad"', '"type": oops'])
def test_corrected_reject_keeps_its_secret(api, fault):
    api.configure(steps=PULL)
    sent = json.dumps(error(record=RECORD, type="error")).replace('"type": "error"', fault)
    api.request("POST", "/events", data=f"{sent}\n{json.dumps(success(9))}")
    shown = api.get("/rejects/1")["body"]
    assert not leaks(shown)
    assert leaks(api.post("/rejects/1/reveal")["text"])
    api.post("/rejects/1/resend", data=shown.replace(fault, '"type": "error"'))
    api.work()
    assert retried(api, api.errors()[0]["id"])["record"] == RECORD


@only_sqlite
def test_only_an_admin_can_reveal_and_it_is_logged(api, visitor):
    api.send(failure())
    operator, admin = visitor("operator"), visitor()
    assert "/events/1/reveal" not in operator.get("/errors/1").text
    assert "/events/1/reveal" in admin.get("/errors/1").text
    assert leaks(admin.post("/events/1/reveal").text)
    assert json.loads(api.post("/events/1/reveal")["text"]) == failure()
    logged = [(action["actor"], action["summary"]) for action in api.get("/actions", flow="shop")["actions"]]
    assert logged == [(actor, "revealed the credentials in event 1") for actor in ("tests", "admin")]


@pytest.mark.parametrize("formatter", [logs.TextFormatter, logs.JsonFormatter])
def test_logs_are_masked(formatter):
    fault = ValueError(f"redis://:{SECRET}@cache")
    record = logging.LogRecord("errmgr", logging.ERROR, "", 0, "token=%s", (SECRET,), (ValueError, fault, None))
    assert formatter().format(record).count(MASK) == 2
