from errmgr.services import tokens
from errmgr.store import actions
from tests.support.api import error, success


def test_a_timeline_follows_a_record_and_its_children_across_steps_and_flows(api):
    api.configure(steps={"lines": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}})
    order = {"id": 1, "lines": [{"sku": "A"}, {"sku": "B"}]}
    api.send(
        error(1, 1, type="exported", step="export"),
        error(at=2, step="lines", record=order, childIndex=0),
        success(at=3, step="lines", record=order, childIndex=1),
        error(1, 4, type="ignored", flow="crm"),
        error(11, 5),
    )
    resolved = api.post("/errors/resolve", {"filter": {}})
    api.post(f"/actions/{resolved['actionId']}/undo")
    timeline = api.get("/timeline", traceKey="1")
    assert [entry["type"] for entry in timeline["entries"]] == [
        "undo",
        "action",
        "ignored",
        "success",
        "error",
        "exported",
    ]
    assert timeline["entries"][1]["errorIds"] == [timeline["entries"][4]["event"]["id"]]
    assert (timeline["open"], timeline["recordKey"]) == (1, None)
    assert [entry["type"] for entry in api.get("/timeline", traceKey="1", flow="crm")["entries"]] == ["ignored"]
    child = api.get("/timeline", traceKey="1 - B")
    assert ([entry["type"] for entry in child["entries"]], child["open"], child["recordKey"]) == (["success"], 0, "1")


def test_pages_of_a_timeline_hold_each_event_once_even_at_the_same_time(api):
    api.send(*(error(1, n // 6, step=f"s{n % 3}") for n in range(20)))
    ids, cursor = [], ""
    while cursor is not None:
        page = api.get("/timeline", traceKey="1", limit=3, cursor=cursor)
        ids += [entry["event"]["id"] for entry in page["entries"]]
        cursor = page["nextCursor"]
    assert ids == [found["id"] for found in api.errors(status="all")]


def test_a_timeline_needs_a_key(api):
    assert api.request("GET", "/timeline").json["message"] == "traceKey: is required"
    assert api.get("/timeline", traceKey="nobody")["entries"] == []


def test_actions_read_as_plain_words_and_offer_undo_once(api):
    api.send(error(1), error(2))
    api.post("/errors/assign", {"filter": {}, "assignee": "ops"})
    api.post("/errors/tag", {"filter": {"traceKey": "1"}, "add": ["erp"]})
    resolved = api.post("/errors/resolve", {"filter": {}})["actionId"]
    with api.ctx.database.change() as conn:
        actions.add(conn, "purge_history", "tests", api.ctx.clock(), "shop", {"days": 3})
    assert [(action["summary"], action["canUndo"]) for action in api.get("/actions", flow="shop")["actions"]] == [
        ("did “purge history”", False),
        ("resolved 2 errors", True),
        ("tagged 1 error with “erp”", True),
        ("assigned 2 errors to ops", True),
    ]
    api.post(f"/actions/{resolved}/undo")
    undone = api.get(f"/actions/{resolved}")
    assert (undone["canUndo"], undone["undoneBy"]) == (False, "tests")
    first = api.get("/actions", limit=3)
    assert (
        first["actions"] + api.get("/actions", cursor=first["nextCursor"])["actions"] == api.get("/actions")["actions"]
    )


def test_a_settings_change_shows_only_what_differs(api):
    api.configure(export={"traceKeyTemplate": "id"})
    api.configure(export={"traceKeyTemplate": "no"}, steps={"lines": {"oneToMany": True}})
    assert api.get("/actions")["actions"][0]["differences"] == [
        {"setting": "export.traceKeyTemplate", "before": "id", "after": "no"},
        {"setting": "steps.lines.oneToMany", "before": False, "after": True},
    ]


def test_only_admins_see_what_was_done_to_users_and_tokens(api):
    operator = tokens.create_token(api.ctx, "operator", "op", "tests")[1]
    created = api.get("/actions")["actions"][0]
    assert created["summary"] == "created the operator token op"
    assert api.get("/actions", token=operator)["actions"] == []
    assert api.request("GET", f"/actions/{created['id']}", token=operator).status_code == 404


def test_token_without_a_name_is_told_by_its_last_characters(api):
    token, _ = tokens.create_token(api.ctx, "viewer", None, "tests")
    assert api.get("/actions")["actions"][0]["summary"] == f"created the viewer token {token.hint}"
