from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event as sql_event
from sqlalchemy import select

from errmgr.domain.settings import parse_settings
from errmgr.domain.trace_keys import KeyRule
from errmgr.services import rekey_phases, rekeying, tokens
from errmgr.services.applying import apply_batch
from errmgr.store.tables import actions
from tests.support.api import START, error, success
from tests.support.invariants import assert_tallies_match


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(rekey_phases, "PART", 3)
    monkeypatch.setattr(rekey_phases, "WINDOW", 400)


def template(text):
    return {"export": {"traceKeyTemplate": text}}


def about(name, at, make=error, **record):
    return make(at=at, record={"name": name, **record})


def jobs(api, flow="shop"):
    return api.get("/rekeys", flow=flow)["rekeys"]


def rekey(api, text):
    api.configure(**template(text))
    api.work()
    return jobs(api)[0]


def undo(api, job):
    return api.post(f"/actions/{job['actionId']}/undo")


def kinds(api):
    with api.ctx.database.read() as conn:
        return list(conn.scalars(select(actions.c.kind).where(actions.c.flow.is_not(None)).order_by(actions.c.id)))


def test_duplicates_resolve_labels_pass_on_and_undo_puts_all_back(api, small_parts):
    api.send(about("Rug", 1), about("Rug", 2), about("Rug", 3), about("Mat", 4))
    first = api.errors()[-1]["id"]
    api.post("/errors/assign", {"ids": [first], "assignee": "kim"})
    before = api.errors(status="all")

    job = rekey(api, "name")
    assert (job["state"], job["percent"], job["rekeyed"], job["resolved"]) == ("done", 100, 4, 2)
    [rug] = api.errors(q="rug")
    assert (rug["traceKey"], rug["assignee"], rug["failures"]) == ("Rug", "kim", 3)
    assert [found["resolvedReason"] for found in api.errors(traceKey="Rug", status="resolved")] == ["superseded"] * 2

    assert undo(api, job) == {"changed": 4, "skipped": 0}
    assert api.errors(status="all") == before
    assert api.errors(q="rug") == []
    assert api.get("/flows/shop")["export"]["traceKeyTemplate"] is None
    assert jobs(api)[0]["state"] == "undone"
    assert_tallies_match(api.ctx)


def test_success_that_was_stored_without_a_key_counts(api):
    api.send(about("Rug", 2, success))
    api.send(about("Rug", 1), about("Mat", 1), about("Mat", 0, success))
    rekey(api, "name")
    assert api.open_keys() == ["Mat"]
    assert api.errors(status="resolved")[0]["resolvedReason"] == "succeeded"


def test_job_waits_for_events_that_were_accepted_before_the_change(api):
    api.post("/events", [about("Rug", 1), about("Rug", 2)])
    api.configure(**template("name"))
    assert not rekeying.advance(api.ctx)
    assert jobs(api)[0]["state"] == "waiting"
    api.work()
    assert api.open_keys() == ["Rug"]


def test_nothing_to_rekey_leaves_no_job_and_no_action(api):
    api.configure(**template("name"))
    assert jobs(api) == []
    api.send(about("Rug", 1))
    api.configure(**template("name"), autoResolve=False)
    assert jobs(api) == []
    api.configure(**template("{{record.name}}"))
    api.work()
    assert (jobs(api), set(kinds(api))) == ([], {"settings"})


@pytest.mark.parametrize("flag", ["true", "false"])
def test_old_key_never_matches_another_records_new_key(api, flag):
    api.configure(**template("a"))
    api.post("/events", [error(at=1, record={"a": 1, "b": 2}), success(at=9, record={"a": 3, "b": 4})])
    api.call("PUT", "/flows/shop", template("b"), rekey=flag)
    api.post("/events", [success(at=5, record={"a": 7, "b": 1}), error(at=5, record={"a": 8, "b": 3})])
    apply_batch(api.ctx)
    assert api.open_keys() == ["1", "3"]
    api.work()
    assert api.open_keys() == (["2", "3"] if flag == "true" else ["1", "3"])


def test_key_that_the_change_leaves_alone_matches_before_the_job_has_run(api):
    api.send(error(1, at=1))
    api.configure(**template("id"))
    api.post("/events", [success(1, at=2)])
    apply_batch(api.ctx)
    assert api.errors() == []


def test_errors_that_were_left_behind_can_be_rekeyed_later(api):
    api.send(about("Rug", 1))
    api.call("PUT", "/flows/shop", template("name"), rekey="false")
    api.work()
    assert api.open_keys() == [None]
    api.post("/rekeys", {"flow": "shop"})
    api.work()
    assert api.open_keys() == ["Rug"]


def test_auto_resolve_off_changes_keys_and_resolves_nothing(api):
    api.send(about("Rug", 1), about("Rug", 2))
    api.configure(**template("name"), autoResolve=False)
    api.work()
    assert api.open_keys() == ["Rug", "Rug"]


def test_undo_leaves_what_the_restored_keys_have_caught_up_with(api):
    api.send(*(about("Rug", number, id=number) for number in (1, 2, 3)))
    job = rekey(api, "name")
    api.send(about("Rug", 4, success, id=1), about("Mat", 5, id=4))
    assert undo(api, job) == {"changed": 2, "skipped": 1}
    assert api.open_keys() == ["2", "3", "4"]
    assert_tallies_match(api.ctx)


def test_undo_leaves_a_keyless_error_that_has_succeeded_since(api):
    api.send(about("Rug", 1), about("Mat", 2))
    job = rekey(api, "name")
    api.send(about("Rug", 3, success))
    assert undo(api, job) == {"changed": 1, "skipped": 1}
    assert api.open_keys() == [None]


def test_undo_keeps_other_settings_and_goes_newest_first(api):
    api.send(about("Rug", 1, size="S"), about("Rug", 2, size="L"))
    first, second = rekey(api, "{{name}}{{size}}"), rekey(api, "name")
    api.configure(**template("name"), itemEvents=True)
    refusal = api.request("POST", f"/actions/{first['actionId']}/undo")
    assert f"Undo action {second['actionId']} first" in refusal.json["message"]
    undo(api, second)
    assert api.open_keys() == ["RugL", "RugS"]
    undo(api, first)
    assert api.open_keys() == [None, None]
    assert api.get("/flows/shop")["itemEvents"]


def test_only_an_admin_can_undo_it(api):
    api.send(about("Rug", 1))
    operator = tokens.create_token(api.ctx, "operator", "night shift", "tests")[1]
    assert api.request("POST", f"/actions/{rekey(api, 'name')['actionId']}/undo", token=operator).status_code == 403
    assert api.open_keys() == ["Rug"]


@pytest.mark.parametrize("way", ["save", "save without re-keying", "undo"])
def test_mistaken_template_leaves_no_trace_when_its_job_is_interrupted(api, small_parts, way):
    api.send(*(about(f"Rug {number}", number, size=number % 3) for number in range(9)))
    api.configure(**template("size"))
    while not jobs(api)[0]["resolved"]:
        rekeying.advance(api.ctx)
    if way == "undo":
        undo(api, jobs(api)[0])
    else:
        api.call("PUT", "/flows/shop", template("name"), rekey=str(way == "save"))
    api.work()
    assert api.open_keys() == ([f"Rug {number}" for number in range(9)] if way == "save" else [None] * 9)
    assert kinds(api).count("rekey") == 1
    assert_tallies_match(api.ctx)


def test_piece_of_work_that_another_worker_has_done_is_dropped(api, small_parts):
    api.send(*(about("Rug", number) for number in range(7)))
    api.configure(**template("name"))
    while jobs(api)[0]["state"] != "done":
        with api.ctx.database.read() as conn:
            [job] = rekeying.rekeys.running(conn)
        rekey_phases.take_turn(api.ctx, job)
        rekey_phases.take_turn(api.ctx, job)
    assert (jobs(api)[0]["rekeyed"], jobs(api)[0]["resolved"]) == (7, 6)


def test_deleting_the_flow_ends_its_job(api, small_parts):
    api.send(*(about("Rug", number) for number in range(7)))
    api.configure(**template("name"))
    while not jobs(api)[0]["rekeyed"]:
        rekeying.advance(api.ctx)
    api.call("DELETE", "/flows/shop")
    assert not rekeying.advance(api.ctx)


def test_idle_worker_makes_one_query(ctx):
    statements = []
    with ctx.database.read() as conn:
        sql_event.listen(conn.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert not rekeying.advance(ctx)
    assert len([statement for statement in statements if statement != "BEGIN"]) == 1


SETTINGS = [
    {},
    template("a"),
    template("b"),
    template("{{a}}-{{b}}"),
    template("a") | {"steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "tag"}}},
    {"steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "tag"}}},
]
reports = st.lists(
    st.fixed_dictionaries(
        {
            "type": st.sampled_from(["error", "error", "error", "success"]),
            "step": st.sampled_from(["import", "import", "import", "other"]),
            "record": st.fixed_dictionaries(
                {"a": st.integers(1, 3), "lines": st.just([{"tag": "x"}, {"tag": "y"}])},
                optional={"b": st.integers(1, 3)},
            ),
            "childIndex": st.sampled_from([None, None, 0, 1]),
            "attemptId": st.sampled_from([None, None, None, "p"]),
            "occurredAt": st.integers(START, START + 20),
        }
    ),
    min_size=5,
    max_size=20,
)


def identity(event, flow_settings):
    parsed = parse_settings(flow_settings)
    return KeyRule(parsed.export, parsed.step(event["step"])).identify(event["record"], event["childIndex"])


def naive_open(history, flow_settings):
    """The open errors and their keys, had these settings always held. `history` is in order of arrival."""
    keyed = [(event, identity(event, flow_settings)) for event in history]

    def resolves(later, theirs, event, own):
        return (
            (later["occurredAt"], later["eventId"]) > (event["occurredAt"], event["eventId"])
            and own.trace_key is not None
            and (later["step"], theirs.lookup_key, theirs.record_key) == (event["step"], own.lookup_key, own.record_key)
            and (later["attemptId"] is None or later["attemptId"] != event["attemptId"])
            and (theirs.child == own.child or (later["type"] == "success" and theirs.child is None))
        )

    return {
        event["eventId"]: own.trace_key
        for event, own in keyed
        if event["type"] == "error" and not any(resolves(*other, event, own) for other in keyed)
    }


def open_errors(api, flow):
    return {int(found["eventId"]): found["traceKey"] for found in api.errors(flow=flow)}


def numbered(events, flow, first=0):
    return [event | {"flow": flow, "eventId": number, "message": "No"} for number, event in enumerate(events, first)]


def test_rekeying_ends_as_if_the_last_settings_had_held_and_undo_as_if_none_had(api, small_parts):
    flows = (f"flow{number}" for number in count())
    choice, turns = st.sampled_from(SETTINGS), st.integers(0, 12)

    @settings(max_examples=40)
    @given(reports, reports, choice, choice, choice, turns, turns)
    def check(early, late, old, mistaken, new, mistaken_turns, new_turns):
        flow = next(flows)
        early = numbered(early, flow)
        late = [event | {"occurredAt": event["occurredAt"] + 21} for event in numbered(late, flow, len(early))]
        api.configure(flow, **old)
        api.send(*early)
        standing = open_errors(api, flow)
        # Errors that the old keys have settled stay settled, and are evidence of nothing.
        evidence = [event for event in early if event["type"] == "success" or event["eventId"] in standing]
        if new == old:
            return

        api.configure(flow, **mistaken)
        for _ in range(mistaken_turns):
            rekeying.advance(api.ctx)
        if mistaken != new and any(job["state"] == "done" for job in jobs(api, flow)):
            undo(api, jobs(api, flow)[0])
            assert open_errors(api, flow) == standing
        api.configure(flow, **new)
        for _ in range(new_turns):
            rekeying.advance(api.ctx)
        api.send(*late)
        assert open_errors(api, flow) == naive_open(evidence + late, new)

        if (made := jobs(api, flow)) and made[0]["state"] == "done":
            undo(api, made[0])
            now, restored = open_errors(api, flow), naive_open(early + late, old)
            keyed = {number: key for number, key in restored.items() if number < len(early) and key is not None}
            assert keyed.items() <= now.items()
            assert all(now[number] == standing[number] for number in now if number < len(early))

    check()
    assert_tallies_match(api.ctx)
