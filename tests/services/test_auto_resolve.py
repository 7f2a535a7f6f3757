import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.jsontext import dumps
from errmgr.services import intake
from errmgr.services.work import do_waiting_work
from tests.support.api import error, success
from tests.support.invariants import assert_tallies_match
from tests.support.model import naive_open

LINES = {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}}


def order(*skus, **fields):
    return {"id": 17, "lines": [{"sku": sku} if isinstance(sku, str) else sku for sku in skus], **fields}


def reasons(api):
    return [found["resolvedReason"] for found in reversed(api.errors(status="all"))]


def test_later_error_supersedes_and_counts_the_failures(api):
    api.send(error(1, at=10), error(1, at=20))
    api.send(error(1, at=30))
    newest, middle, _ = api.errors(status="all")
    assert reasons(api) == ["superseded", "superseded", None]
    assert (newest["failures"], newest["failingSince"]) == (3, "2027-01-01T00:00:10Z")
    assert (middle["resolvedBy"], middle["resolvedByEvent"]) == ("auto", newest["id"])


def test_later_success_resolves_and_restarts_the_count(api):
    for event in error(1, at=10), success(1, at=20), error(1, at=30):
        api.send(event)
    assert reasons(api) == ["succeeded", None]
    assert api.errors()[0]["failures"] == 1
    assert api.get(f"/events/{api.errors(status='resolved')[0]['resolvedByEvent']}")["type"] == "success"


def test_error_that_arrives_after_its_own_later_success_is_stored_resolved(api):
    api.send(success(1, at=20))
    api.send(error(1, at=10))
    assert reasons(api) == ["succeeded"]


@pytest.mark.parametrize("together", [True, False])
def test_on_a_tie_the_later_arrival_wins(api, together):
    events = [error(1, at=5), success(1, at=5), success(2, at=5), error(2, at=5)]
    for batch in [events] if together else [[event] for event in events]:
        api.send(*batch)
    assert api.open_keys() == ["2"]


@pytest.mark.parametrize(
    "later",
    [
        success(1, at=2, step="other"),
        success(1, at=2, flow="other"),
        success(1, at=2, attemptId="a"),
        success(1, at=2, type="ignored"),
        success(1, at=2, type="exported"),
        success(1, at=2, childIndex=0),
        success(1, at=0),
        success(11, at=2),
    ],
)
def test_no_other_event_resolves_an_error(api, later):
    api.send(error(1, at=1, attemptId="a"))
    api.send(later)
    assert api.open_keys() == ["1"]


def test_errors_of_one_attempt_stand_together_and_fall_together(api):
    api.send(error(1, at=1, attemptId="a"), error(1, at=2, attemptId="a", message="And this"))
    assert api.open_keys() == ["1", "1"]
    api.send(error(1, at=3, attemptId="b"))
    assert [found["failures"] for found in api.errors()] == [2]


def test_blank_keys_match_nothing(api):
    record = {"note": "walk-in"}
    api.send(error(record=record), error(record=record), success(record=record))
    assert api.open_keys() == [None, None]


def test_success_of_one_child_leaves_its_siblings_open(api):
    api.configure(steps=LINES)
    record = order("A", "B")
    api.send(*(error(record=record, childIndex=index) for index in (0, 1)), success(record=record, childIndex=0))
    assert api.open_keys() == ["17 - B"]


def test_whole_record_resolves_its_children_only_by_a_success(api):
    api.configure(steps=LINES)
    api.send(error(record=order("A"), childIndex=0), error(record=order("A")))
    assert api.open_keys() == ["17", "17 - A"]
    api.send(success(record=order("A")))
    assert api.open_keys() == []


def test_child_keeps_its_identity_when_it_moves(api):
    api.configure(steps=LINES)
    api.send(error(record=order("A", "B"), childIndex=1))
    api.send(success(record=order("B", "A"), childIndex=1))
    assert api.open_keys() == ["17 - B"]
    api.send(success(record=order("B", "A"), child={"sku": "B"}))
    assert api.open_keys() == []


def test_siblings_that_share_a_key_are_told_apart_by_their_order(api):
    api.configure(steps=LINES)
    first, second = {"sku": "A", "qty": 1}, {"sku": "A", "qty": 2}
    api.send(error(record=order(first, second), childIndex=1), success(record=order(first, second), child=first))
    assert api.open_keys() == ["17 - A"]
    api.send(success(record=order("Z", first, {"sku": "A", "qty": 3}), childIndex=2))
    assert api.open_keys() == []


def test_children_are_told_apart_on_a_step_that_is_not_one_to_many(api):
    api.send(error(1, childIndex=0), error(1, childIndex=1), error(1, child={"a": 1}), error(1, child={"a": 2}))
    api.send(success(1, childIndex=1), success(1, child={"a": 2}))
    assert api.open_keys() == ["1", "1"]


def test_child_key_that_stands_alone_needs_the_same_record(api):
    api.configure(steps=LINES)
    one, other = ({"note": note, "lines": [{"sku": "A", "qty": 1}]} for note in ("one", "other"))
    api.send(error(record=one, childIndex=0), success(record=other, childIndex=0))
    assert api.open_keys() == ["A"]
    api.send(success(record={"lines": [{"sku": "A", "qty": 2}], "note": "one"}, childIndex=0))
    assert api.open_keys() == []


def test_keys_are_matched_part_by_part(api):
    api.configure(steps=LINES)
    api.send(error(record=order("C", id="A - B"), childIndex=0), success(record=order("B - C", id="A"), childIndex=0))
    api.send(success("A - B - C"))
    assert api.open_keys() == ["A - B - C"]


def test_auto_resolve_can_be_turned_off_between_two_waiting_requests(api):
    api.post("/events", [error(1), error(1)])
    api.configure(autoResolve=False)
    api.send(error(1), success(1))
    assert reasons(api) == ["superseded", None, None]


def test_settings_hold_from_when_an_event_was_accepted(api):
    record = {"id": 1, "name": "Pillow"}
    api.post("/events", [error(record=record)])
    api.call("PUT", "/flows/shop", {"export": {"traceKeyTemplate": "name"}}, rekey="false")
    api.send(error(record=record))
    assert api.open_keys() == ["1", "Pillow"]


def test_repeated_event_changes_nothing_but_a_reused_id_drops_nothing(api):
    first = error(record={"id": 1, "qty": 2}, eventId="e")
    api.send(first, first, success(1))
    assert api.send(first | {"record": {"qty": 2, "id": 1}})["accepted"] == 1
    assert reasons(api) == ["succeeded"]
    api.send(error(2, eventId="e"), first | {"message": "Another"})
    assert api.open_keys() == ["1", "2"]


histories = st.lists(
    st.fixed_dictionaries(
        {
            "type": st.sampled_from(["error", "error", "error", "success", "success", "ignored", "exported"]),
            "step": st.sampled_from(["import", "import", "import", "other"]),
            "key": st.sampled_from([1, 1, 1, 2, None]),
            "child": st.sampled_from([None, None, 0, 1, 2]),
            "attempt": st.sampled_from([None, None, "a", "b"]),
        }
    ),
    min_size=8,
    max_size=40,
).map(lambda events: [event | {"at": at} for at, event in enumerate(events)])


def as_sent(event, flow):
    record = {"lines": [{"sku": "A"}, {"sku": "A"}, {}]} | ({"id": event["key"]} if event["key"] else {})
    fields = {"type": event["type"], "step": event["step"], "childIndex": event["child"], "attemptId": event["attempt"]}
    return error(at=event["at"], flow=flow, record=record, eventId=event["at"], **fields)


def test_open_errors_do_not_depend_on_order_repeats_batches_or_threads(api):
    flows = (f"flow{number}" for number in count())

    def send_and_work(batch):
        intake.accept(api.ctx, [dumps(event).encode() for event in batch])
        do_waiting_work(api.ctx)

    @settings(max_examples=60)
    @given(histories, st.integers())
    def check(history, seed):
        flow, chance = next(flows), random.Random(seed)
        api.configure(flow, export={"traceKeyTemplate": "id"}, steps=LINES)
        events = [as_sent(event, flow) for event in history + chance.choices(history, k=5)]
        chance.shuffle(events)
        cuts = sorted({0, len(events), *chance.choices(range(len(events)), k=chance.randrange(20))})
        with ThreadPoolExecutor(chance.choice([1, 4])) as threads:
            list(threads.map(send_and_work, [events[a:b] for a, b in pairwise(cuts)]))
        assert {int(found["eventId"]) for found in api.errors(flow=flow)} == naive_open(history)
        assert len(api.errors(flow=flow, status="all")) == sum(event["type"] == "error" for event in history)

    check()
    assert_tallies_match(api.ctx)


def test_count_of_failures_does_not_depend_on_order(api):
    flows = (f"flow{number}" for number in count())

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from("eees"), max_size=8).flatmap(lambda k: st.permutations(list(enumerate([*k, "e"])))))
    def check(history):
        flow = next(flows)
        for at, kind in history:
            api.send((error if kind == "e" else success)(1, at=at, flow=flow))
        since = max((at + 1 for at, kind in history if kind == "s"), default=0)
        [found] = api.errors(flow=flow)
        assert (found["failures"], found["failingSince"]) == (len(history) - since, f"2027-01-01T00:00:{since:02}Z")

    check()
