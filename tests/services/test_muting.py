import pytest

from errmgr.services import muting
from tests.support.api import START, error, success
from tests.support.invariants import assert_tallies_match

DAY = 86_400


@pytest.fixture
def path(api):
    api.send(error(1), error(2), error(3, message="Something else"))
    return f"/causes/{api.get('/causes')['causes'][0]['id']}"


def mute(api, path, days):
    return api.post(f"{path}/mute", {"until": START + DAY + days * DAY})


def test_a_mute_covers_present_and_new_errors_and_undo_brings_all_back(api, path):
    outcome = mute(api, path, 1)
    api.send(error(4))
    assert api.open_keys() == ["3"]
    assert api.open_keys(status="resolved", resolvedReason="muted") == ["1", "2", "4"]
    assert [cause["mutedErrors"] for cause in api.get("/overview")["mutedCauses"]] == [3]
    assert api.post(f"/actions/{outcome['actionId']}/undo")["changed"] == 3
    api.send(error(5))
    assert api.open_keys() == ["1", "2", "3", "4", "5"]
    assert api.get(path)["muted"] is False


def test_muting_again_moves_the_end_and_keeps_every_error_recoverable(api, path):
    first = mute(api, path, 1)
    api.send(error(4))
    assert mute(api, path, 3)["actionId"] == first["actionId"]
    api.ctx.clock.advance(2 * DAY)
    api.send(error(5))
    assert api.open_keys() == ["3"]
    assert api.call("DELETE", f"{path}/mute")["changed"] == 4
    assert api.open_keys() == ["1", "2", "3", "4", "5"]


def test_when_a_mute_runs_out_the_errors_that_still_stand_are_open_again(api, path, monkeypatch):
    monkeypatch.setattr(muting, "PART", 2)
    outcome = mute(api, path, 1)
    api.send(success(1), error(2), error(4), error())
    assert muting.end_spent_mutes(api.ctx) is False
    api.ctx.clock.advance(DAY)
    api.work()
    assert api.open_keys() == ["2", "3", "4", None]
    ending = api.get("/actions")["actions"][0]
    assert (ending["actor"], ending["summary"]) == ("auto", "reopened 3 errors when a mute ran out")
    assert api.get(f"/actions/{outcome['actionId']}")["canUndo"] is False
    assert api.get("/overview")["mutedCauses"] == []
    assert_tallies_match(api.ctx)


def test_a_mute_set_while_the_last_one_is_being_wound_up_holds_every_error(api, path, monkeypatch):
    monkeypatch.setattr(muting, "PART", 1)
    mute(api, path, 1)
    api.ctx.clock.advance(DAY)
    assert muting.end_spent_mutes(api.ctx) is True
    again = mute(api, path, 5)
    api.work()
    assert api.open_keys() == ["3"]
    api.post(f"/actions/{again['actionId']}/undo")
    assert api.open_keys() == ["1", "2", "3"]


def test_a_mute_that_is_undone_before_it_is_carried_out_hides_nothing(api, path, monkeypatch):
    carry_out = muting.carry_out

    def after_an_undo(ctx, action_id, *rest):
        api.post(f"/actions/{action_id}/undo")
        return carry_out(ctx, action_id, *rest)

    monkeypatch.setattr(muting, "carry_out", after_an_undo)
    assert mute(api, path, 1)["changed"] == 0
    assert api.open_keys() == ["1", "2", "3"]
