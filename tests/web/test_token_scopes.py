import re

import pytest

from errmgr.services import tokens
from errmgr_web.api.routing import ROUTES
from errmgr_web.api.scopes import SCOPES
from tests.support.api import Api, error, success

only_sqlite = pytest.mark.parametrize("database_url", [None])
BODIES = {
    "/runs/complete": {"step": "import", "runId": "r", "startedAt": "2027-01-02"},
    "/trace-keys/impact": {"settings": {}},
    "/retries/lease": {},
    "/rekeys": {},
}


def limited(api, *flows, role="admin"):
    return Api(api.ctx, api.post("/tokens", {"name": "limited", "role": role, "flows": list(flows)})["secret"])


def fill(api, flow):
    """Returns the id of a thing of each kind."""
    api.configure(flow, itemEvents=True, steps={"import": {"retry": {"pull": True}}})
    shared = {"flow": flow, "runId": "run", "batchId": "batch"}
    api.send(
        *(error(1, 0, type="exported", **shared), error(1, 1, **shared), error(2, 2, **shared)),
        *(success(3, 3, **shared), error(4, type="no such type", **shared)),
    )
    retried, found = api.errors(flow=flow)
    return {
        "flow": flow,
        "error_id": found["id"],
        "event_id": found["id"],
        "cause_id": found["causeId"],
        "action_id": api.post("/errors/retry", {"ids": [retried["id"]]})["actionId"],
        "reject_id": api.get("/rejects", flow=flow)["rejects"][0]["id"],
    }


def filled(route, ids):
    return re.sub(r"<\w+:(\w+)>", lambda found: str(ids.get(found[1], 1)), route.path)


def listed_routes():
    return [route for route in ROUTES if f"{route.method} {route.path}" in SCOPES]


def needs(route):
    return {
        name: value
        for name, value in {"traceKey": "1", "by": "step", "step": "import"}.items()
        if name in route.parameters
    }


@only_sqlite
def test_every_route_is_refused_to_a_limited_token_unless_its_flow_is_known_and_the_role_allows_it(api):
    assert len(listed_routes()) == len(SCOPES)
    for role in ("ingest", "viewer", "operator", "admin"):
        whole, partial = (tokens.create_token(api.ctx, role, None, "tests", flows)[1] for flows in (None, ["shop"]))
        for route in ROUTES:
            path = filled(route, {"flow": "shop", "token_id": 987})
            if role not in route.roles:
                assert api.request(route.method, path, token=whole).status_code == 403, path
            if role not in route.roles or route not in listed_routes():
                assert api.request(route.method, path, token=partial).status_code == 403, path


def test_nothing_in_another_flow_changes_what_a_limited_token_reads(api):
    ids, shop = fill(api, "shop"), limited(api, "shop")
    api.post("/errors/note", {"ids": [ids["error_id"]], "text": "Ours"})

    def reads():
        replies = {}
        for route in listed_routes():
            if route.method == "GET":
                reply = shop.request("GET", filled(route, ids), **needs(route))
                assert reply.status_code == 200, route.path
                replies[route.path] = re.sub(r'"asOf":"\d+"|\d\d:\d\d:\d\d\.\d+', "", reply.text)
        return replies

    before = reads()
    other = fill(api, "payroll")
    api.request("POST", "/events", {"step": "import", "message": "It names no flow"})
    api.post("/errors/note", {"ids": [ids["error_id"], other["error_id"]], "text": "About payroll too"})
    assert reads() == before


def test_every_route_refuses_another_flows_names_and_ids(api):
    fill(api, "shop")
    ids, shop = fill(api, "payroll"), limited(api, "shop")
    before = api.get("/actions")
    for route in listed_routes():
        if "<" in route.path:
            body = {"assign": {"assignee": "x"}, "tag": {"add": ["x"]}, "mute": {"until": "2030-01-01"}}
            body["classification"] = {"classification": "value"}
            reply = shop.request(route.method, filled(route, ids), body.get(route.path.rpartition("/")[2], {}))
            assert reply.status_code == (403 if "<name:" in route.path else 404), route.path
        elif "flow" in route.parameters:
            for flow in ("payroll", ""):
                assert shop.request("GET", route.path, flow=flow).status_code == 403, route.path
        elif route.path in BODIES:
            assert shop.request("POST", route.path, BODIES[route.path] | {"flow": "payroll"}).status_code == 403
    assert shop.request("GET", "/errors/facets", by="flow").status_code == 403
    assert shop.request("POST", "/errors/resolve", {"filter": {"flow": "payroll"}}).status_code == 403
    assert api.get("/actions") == before


def test_bulk_action_and_its_undo_stay_inside_the_flows(api):
    api.send(error(1), error(2), error(3, flow="payroll"))
    shop = limited(api, "shop", role="operator")
    ids = {found["traceKey"]: found["id"] for found in api.errors()}
    done = shop.post("/errors/resolve", {"ids": [ids["1"], ids["3"], 987]})
    assert (done["changed"], done["skipped"]) == (1, 2)
    assert shop.post("/errors/resolve", {"filter": {}})["changed"] == 1
    assert shop.post(f"/actions/{done['actionId']}/undo")["changed"] == 1
    assert api.open_keys() == ["1", "3"]
    across = api.post("/errors/resolve", {"filter": {}})
    assert shop.request("POST", f"/actions/{across['actionId']}/undo").status_code == 404


@only_sqlite
def test_token_with_several_flows_names_one(api):
    both = limited(api, "shop", "crm")
    assert "'crm', 'shop'" in both.request("GET", "/errors").json["message"]
    assert both.get("/errors", flow="crm")["total"] == 0
    assert api.request("POST", "/tokens", {"name": "none", "role": "viewer", "flows": []}).status_code == 422


def test_events_for_another_flow_are_refused_and_leave_nothing_there(api):
    receipt = limited(api, "shop", role="ingest").send(
        error(1), error(2, flow="payroll"), error(3, flow="payroll", type="bad"), error(4, type="bad")
    )
    assert [rejection["index"] for rejection in receipt["rejected"]] == [1, 2, 3]
    assert receipt["rejected"][0]["reason"] == "flow: this token may not send to 'payroll'"
    assert [(flow["name"], flow["rejects"]) for flow in api.get("/flows")["flows"]] == [("shop", 1)]


@only_sqlite
def test_admin_page_makes_a_limited_token(api, visitor):
    assert "Only <bdi>crm, shop" in visitor().post("/admin/tokens", name="etl", role="ingest", flows="shop\r\ncrm").text
    assert api.get("/tokens")[-1]["flows"] == ["crm", "shop"]
