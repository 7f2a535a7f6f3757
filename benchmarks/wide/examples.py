"""Gives every read something to find, and says by which values to ask for it."""

import re
from datetime import UTC, datetime, timedelta

import requests

from benchmarks.processes import Failed
from benchmarks.workload import Workload
from tests.support.browser import PASSWORD, csrf_token

USER = "bench"
ORIGIN = {name: f"{name}-1" for name in ("transGeneratorId", "originId", "originRowIdentity", "originColumnId")} | {
    "dataSetId": "Budget"
}
TRACED = {"batchId": "batch-1", "traceId": "trace-1"}


def own_events(flow, count, **fields):
    """Errors with a new key each, in a flow apart from the shape's."""
    workload = Workload(seed=None, prefix=flow.upper())
    workload.new_share = 1
    return [event | {"flow": flow, **fields} for event in workload.events(count)]


def prepare(errmgr):
    """Returns plain data, which is kept with the store."""
    api = errmgr.api
    invitation = api("POST", "/users", {"name": USER, "role": "admin"})
    cause = api("GET", "/causes", flow="flow-0")["causes"][0]
    error = api("GET", "/errors", causeId=cause["id"], limit=1)["errors"][0]
    of_cause = {"filter": {"causeId": cause["id"]}}
    api("POST", "/errors/assign", {**of_cause, "assignee": USER})
    tagging = api("POST", "/errors/tag", {**of_cause, "add": ["urgent"]})

    api("PUT", "/flows/traced", {"steps": {"import-orders": {"retry": {"pull": True}}}})
    errmgr.send(own_events("traced", 100, origin=ORIGIN, **TRACED))
    errmgr.send(own_events("traced", 100, type="exported", step="export-orders", **TRACED))
    retry = api("POST", "/errors/retry", {"filter": {"flow": "traced"}})
    # Retries that were left waiting would time out, and change the open count in the middle of a run.
    api("POST", f"/retries/{retry['actionId']}/cancel", {})
    api("POST", "/events", [*own_events("traced", 1), {"flow": "traced", "message": "This has no step."}])
    api("PUT", "/stores/ledger", {"kind": "input", "dataSet": "Budget"})
    # No rule names this channel, so nothing is sent to it.
    channel = api("POST", "/notifications/channels", {"name": USER, "url": f"json://127.0.0.1:{errmgr.server.port}/"})

    key = error["traceKey"].split(" - ")[0]
    earlier = (datetime.fromisoformat(error["occurredAt"]) - timedelta(seconds=1)).isoformat()
    now = datetime.now(UTC).isoformat()
    return {
        "cookie": _sign_up(invitation["setupLink"]),
        "retry_action_id": retry["actionId"],
        "arguments": {
            "flow": error["flow"],
            "error_id": error["id"],
            "event_id": error["id"],
            "cause_id": cause["id"],
            "action_id": tagging["actionId"],
            "user_id": invitation["user"]["id"],
            "reject_id": api("GET", "/rejects")["rejects"][0]["id"],
            "channel_id": channel["id"],
            "batch_id": TRACED["batchId"],
            "name": "ledger",
        },
        "filter": {
            **{name: error[name] for name in ("flow", "step", "runId", "code", "source", "causeId")},
            **TRACED,
            **ORIGIN,
            "traceKey": key,
            "q": re.sub(r"^\w+-", "", key),
            "classification": error["classification"] or "",
            "assignee": USER,
            "tag": "urgent",
            "from": earlier,
            "to": earlier,
            "resolvedReason": "superseded",
            "resolvedFrom": earlier,
            "resolvedTo": now,
            "actionId": tagging["actionId"],
        },
        "common_word": max(re.findall(r"[A-Za-z]+", error["message"]), key=len),
    }


def _sign_up(link):
    with requests.Session() as browser:
        browser.trust_env = False
        fields = {"csrf_token": csrf_token(browser.get(link, timeout=60).text), "password": PASSWORD}
        reply = browser.post(link, fields, allow_redirects=False, timeout=60)
        if reply.status_code != 303:
            raise Failed(f"Signing up gave {reply.status_code}")
        return browser.cookies.get_dict()
