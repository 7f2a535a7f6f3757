"""A small store with something in every table, made through the product, and all that the API shows of it."""

from contextlib import suppress

from sqlalchemy import select

from errmgr.domain.problems import Problem
from errmgr.services import sign_in, users
from errmgr.store.snapshots import NOT_BACKED_UP
from errmgr.store.tables import metadata
from errmgr_web.api.routing import ROUTES
from tests.support.api import START, error, success
from tests.support.receiver import receiving
from tests.support.servers import eventually

PASSWORD = "a fixture's password"
# These show the program, and not the store.
_NOT_STORED = {"/metrics", "/openapi.json", "/trace-keys/helpers", "/webhook-secret"}


def fill(api):
    with receiving() as receiver:
        _people(api, receiver.url)
        _errors(api)
        _tracing(api)
        api.ctx.clock.advance(120)
        eventually(lambda: api.work() or any(m["status"] == "sent" for m in api.get("/notifications/messages/shop")))
        api.send(error(50, classification="intermittent", message="Connection reset"))
        api.call("PUT", "/item-outlets/catalogue", {"webhook": receiver.url})
        api.post("/events", [error("still in the inbox", 99)])


def _people(api, url):
    admin = users.use_link(api.ctx, users.new_link(api.ctx).rpartition("/")[2], "admin", PASSWORD)
    api.post("/users", {"name": "invited", "role": "operator"})
    api.post(f"/users/{admin.id}/views", {"name": "Shop", "filter": {"flow": "shop"}})
    with suppress(Problem):
        sign_in.sign_in(api.ctx, "invited", "not the password", "127.0.0.1")
    lines = {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "{{sku}}"}
    api.configure(steps={"import": {"retry": {"pull": True, "automatic": True, "ratePerSecond": 0}}, "lines": lines})
    channel = api.post("/notifications/channels", {"name": "team", "url": url, "personal": True})
    rules = [{"channelId": channel["id"], "topics": ["newFailure", "causeCleared"]}]
    api.call("PUT", "/notifications/flows/shop", {"rules": rules, "quietSeconds": 0})
    api.call("PUT", f"/notifications/users/{admin.id}", {"channelId": channel["id"]})


def _errors(api):
    order = {"id": 2**70, "note": "naïve \0 \ud800 😀", "lines": [{"sku": "A"}, {"sku": "B"}]}
    api.send(
        *(error(key, key, runId="run-1", eventId=f"e-{key}", code="BAD") for key in range(1, 8)),
        error(1, 10, runId="run-2"),
        success(2, 11, runId="run-2"),
        error(at=12, message="No key"),
        error(at=13, step="lines", record=order, childIndex=1, message="Invalid item B"),
        error(14, 14, step="lines", message="To be muted"),
        {"flow": "shop", "step": "import", "type": "no such type"},
    )
    found = {row["traceKey"]: row for row in api.errors()}
    ids = {key: {"ids": [row["id"]]} for key, row in found.items()}
    api.post("/errors/resolve", ids["3"])
    api.post(f"/actions/{api.post('/errors/resolve', ids['4'])['actionId']}/undo")
    api.post("/errors/assign", ids["4"] | {"assignee": "admin"})
    api.post("/errors/tag", ids["4"] | {"add": ["urgent"]})
    api.post("/errors/note", ids["4"] | {"text": "Asked the supplier"})
    api.post(f"/causes/{found['14']['causeId']}/mute", {"until": START + 30 * 86_400})
    api.call("PUT", f"/errors/{found['5']['id']}/record", {"id": 5, "mended": True})
    api.post("/errors/retry", {"ids": [found[key]["id"] for key in "567"]})
    _, second = api.post("/retries/lease", {"flow": "shop", "limit": 2})["retries"]
    api.send(success(6, 20, retryId=second["retryId"]))

    api.send(*(error(at=at, flow="rekeyed", record={"ref": "R-1"}) for at in (30, 31)))
    api.configure("rekeyed", export={"traceKeyTemplate": "{{ref}}"})
    api.work()


def _tracing(api):
    api.call("PUT", "/stores/ledger", {"kind": "input", "dataSet": "Budget"})
    api.configure("catalogue", itemEvents=True, export={"recordType": "Product", "dataSet": "@Object[ledger].DataSet"})
    for at, batch in ((40, "batch-1"), (41, "batch-2")):
        api.send(error(1, at, flow="catalogue", step="export", type="exported", batchId=batch))
    api.send(error(1, 42, flow="catalogue", origin={"originId": "ledger", "originRowIdentity": "17"}))


def rows(ctx):
    """By table."""
    with ctx.database.read() as conn:
        tables = (table for table in metadata.sorted_tables if table.name not in NOT_BACKED_UP)
        return {table.name: sorted(map(tuple, conn.execute(select(table))), key=repr) for table in tables}


def addresses(api):
    """Every read of the API that answers with JSON, for every thing of its kind in the store."""
    errors, flows = api.errors(status="all"), [flow["name"] for flow in api.get("/flows")["flows"]]
    values = {
        "<id:error_id>": [row["id"] for row in errors],
        "<id:event_id>": [row["id"] for row in errors],
        "<id:cause_id>": sorted({row["causeId"] for row in errors}),
        "<id:action_id>": [row["id"] for row in api.get("/actions")["actions"]],
        "<id:user_id>": [row["id"] for row in api.get("/users")],
        "<id:reject_id>": [row["id"] for row in api.get("/rejects")["rejects"]],
        "<name:flow>": flows,
    }
    paths = ["/errors?status=all", "/errors?q=item", "/timeline?traceKey=1"]
    for route in ROUTES:
        if route.method == "GET" and route.path not in _NOT_STORED:
            paths += [route.path.replace(n, str(v)) for n, found in values.items() if n in route.path for v in found]
            paths += [route.path, *(f"{route.path}?flow={flow}" for flow in flows if "flow" in route.parameters)]
    return [path for path in paths if "<" not in path and _answers(_get(api, path))]


def _answers(reply):
    return reply.status_code == 200 and reply.is_json


def shown(api, paths):
    return {path: _get(api, path).json for path in paths}


def _get(api, path):
    with api.client.get(f"/api/v1{path}", headers={"Authorization": f"Bearer {api.token}"}, buffered=True) as reply:
        return reply
