import pytest

from errmgr.services import bulk, undo
from errmgr.store import errors, matches
from tests.support.api import error


@pytest.fixture
def between_parts(api, monkeypatch):
    """What the list of running actions showed after each part but the last."""
    seen = []

    def look():
        seen.extend((a["kind"], a["canUndo"], a["progress"]) for a in api.get("/actions", running="true")["actions"])

    for module in (bulk, undo):
        monkeypatch.setattr(module, "PART", 2)
        monkeypatch.setattr(module, "let_others_write", look)
    api.send(*map(error, range(1, 6)))
    return seen


def test_action_and_its_undoing_show_how_far_they_have_come(api, between_parts):
    action = api.post("/errors/resolve", {"filter": {}})["actionId"]
    assert (api.get(f"/actions/{action}")["progress"], api.get("/actions", running="true")["actions"]) == (None, [])
    api.post(f"/actions/{action}/undo")
    assert between_parts == [
        ("resolve", False, {"done": done, "total": 5, "undoing": undoing})
        for undoing in (False, True)
        for done in (2, 4)
    ]
    assert api.get("/actions", running="true")["actions"] == []


@pytest.mark.usefixtures("between_parts")
def test_action_whose_process_died_stops_showing_as_running_and_can_be_undone(api, monkeypatch):
    monkeypatch.setattr(bulk, "let_others_write", lambda: 1 / 0)
    assert api.request("POST", "/errors/resolve", {"filter": {}}).status_code == 500
    [action] = api.get("/actions", running="true")["actions"]
    api.ctx.clock.advance(61)
    shown = api.get(f"/actions/{action['id']}")
    assert (shown["progress"], shown["changed"], shown["canUndo"]) == (None, 2, True)


@pytest.mark.parametrize(("wanted", "flow", "left"), [({"flow": "shop"}, "shop", ["3", "8"]), ({}, None, ["3"])])
def test_selection_that_is_read_in_pieces_is_whole(api, monkeypatch, wanted, flow, left):
    monkeypatch.setattr(matches, "_FEW", 0)
    for module in (matches, errors):
        monkeypatch.setattr(module, "IDS_AT_ONCE", 2)
    api.send(*map(error, range(1, 8)), error(8, flow="crm"))
    spared = [found["id"] for found in api.errors(traceKey="3")]
    action = api.post("/errors/resolve", {"filter": wanted, "except": spared})["actionId"]
    assert (api.open_keys(), api.get(f"/actions/{action}")["flow"]) == (left, flow)
