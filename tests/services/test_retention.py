import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import select

from errmgr.services import retention
from errmgr.store import expiring_events, sweeps
from errmgr.store.tables import events
from tests.support import full_store
from tests.support.api import START, error, success
from tests.support.invariants import assert_tallies_match

DAY = 86_400


def wait(api, days):
    api.ctx.clock.advance(days * DAY)
    api.work()
    assert_tallies_match(api.ctx)


def stored_types(api):
    with api.ctx.database.read() as conn:
        return sorted(conn.scalars(select(events.c.type)))


def test_resolved_error_counts_from_when_it_was_resolved(api):
    api.send(error(1, 1), error(2, 2))
    wait(api, 80)
    api.post("/errors/resolve", {"filter": {"traceKey": "1"}})
    wait(api, 89)
    assert api.open_keys(status="all") == ["1", "2"]
    wait(api, 2)
    assert api.open_keys(status="all") == ["2"]


@pytest.mark.parametrize("database_url", [None])
def test_nothing_expires_with_zero_days(api):
    api.ctx.config = replace(api.ctx.config, retention_days=0)
    api.send(error(1, 1), success(1, 2))
    wait(api, 5_000)
    assert stored_types(api) == ["error", "success"]


def test_open_error_keeps_its_count_first_time_notes_and_latest_history(api):
    api.send(error(1, 0, type="exported"), success(1, 1), success(1, 2), error(1, 10, runId="first"))
    api.post("/errors/note", {"filter": {}, "text": "Asked the supplier"})
    api.send(*(error(1, at, runId=f"run-{at}", record={"id": 1, "bad": True}) for at in range(11, 40)))
    [before] = api.errors()
    wait(api, 400)
    assert api.errors() == [before]
    assert before["failures"] == 30
    assert len(api.errors(status="resolved")) == expiring_events.KEPT_TRIES
    assert [note["text"] for note in api.get(f"/errors/{before['id']}/notes")] == ["Asked the supplier"]
    assert api.get(f"/errors/{before['id']}/trace")["lastGood"]["differences"]["fields"][0]["path"] == "bad"
    assert [(item["status"], item["record"]) for item in api.get("/items")["items"]] == [("ERROR", {"id": 1})]
    api.send(error(1, 50))
    assert [(e["failures"], e["failingSince"]) for e in api.errors()] == [(31, before["failingSince"])]


def test_muted_errors_come_back_and_rejects_stay(api):
    api.send(error(1, 1), {"flow": "shop", "step": "import", "type": "no such type"})
    api.post(f"/causes/{api.errors()[0]['causeId']}/mute", {"until": START + 200 * DAY})
    wait(api, 150)
    wait(api, 60)
    assert api.open_keys() == ["1"]
    assert api.get("/rejects")["total"] == 1


def test_replays_have_the_outcome_that_they_would_have_had_without_expiry(api):
    chance = random.Random(6)

    def history(size):
        return [
            (error if chance.random() < 0.6 else success)(
                chance.randrange(60),
                chance.randrange(40),
                childIndex=chance.choice([None, None, 0, 1]),
                attemptId=chance.choice([None, "a", "a", "b", "c"]),
            )
            for _ in range(size)
        ]

    def standing(flow):
        return sorted((found["traceKey"], found["occurredAt"]) for found in api.errors(flow=flow))

    first, second, late = history(400), history(200), history(300)
    for part in (first, second):
        api.send(*part)
        wait(api, 100)
    assert {"expired_error", "expired_success"} < set(stored_types(api))
    api.send(*late, *(event | {"flow": "kept"} for event in first + second + late))
    assert standing("shop") == standing("kept") != []
    assert_tallies_match(api.ctx)


def test_last_error_sent_again_without_a_time_is_still_a_repeat(api):
    api.send(error(1, eventId="e-1"), success(1))
    wait(api, 100)
    api.send(error(1, eventId="e-1"))
    assert api.errors(status="all") == []


def test_rows_level_off_under_steady_load(api, monkeypatch):
    monkeypatch.setattr(sweeps, "PART", 16)
    api.configure(itemEvents=True, steps={"import": {"retry": {"pull": True, "ratePerSecond": 0}}})
    sizes = []
    for month in range(5):
        run = {"runId": f"run-{month}", "batchId": f"batch-{month}"}
        failure = run | {"code": f"E{month}"}
        api.send(*(error(key, type="exported", **run) for key in (1, 2, 3, f"new-{month}")))
        api.send(*(error(key, **failure) for key in (1, 2, 3, None)))
        api.post("/errors/tag", {"filter": {}, "add": [f"tag-{month}"]})
        api.post("/errors/retry", {"filter": {"traceKey": "1"}})
        [leased] = api.post("/retries/lease", {"flow": "shop"})["retries"]
        api.send(success(1, retryId=leased["retryId"]), success(2, **run))
        api.post("/errors/resolve", {"filter": {}})
        wait(api, 50)
        sizes.append({table: len(rows) for table, rows in full_store.rows(api.ctx).items()})
    assert sizes[2] == sizes[3] == sizes[4]
    wait(api, 50)
    left = {table for table, rows in full_store.rows(api.ctx).items() if rows}
    assert left <= {"events", "flows", "flow_settings", "steps", "tokens", "marks", "item_counters", "retry_lanes"}
    assert stored_types(api) == ["expired_error"] * 3 + ["expired_retry_success", "expired_success"]


def test_every_read_still_answers_and_an_expired_event_says_so(api):
    full_store.fill(api)
    api.work()
    [resolved] = api.errors(status="resolved", traceKey="2")
    paths, standing = full_store.addresses(api), api.open_keys(status="unresolved")
    api.call("DELETE", "/item-outlets/catalogue")
    api.call("PUT", "/notifications/flows/shop", {"rules": []})
    wait(api, 100)
    assert set(standing) <= set(api.open_keys(status="unresolved"))
    for path in [*paths, "/reports/flow-events.csv", "/timeline?traceKey=2"]:
        reply = api.client.get(f"/api/v1{path}", headers={"Authorization": f"Bearer {api.token}"}, buffered=True)
        assert reply.status_code in (200, 404), path
        assert "expired_" not in reply.text
    for path in (f"/errors/{resolved['id']}", f"/events/{resolved['resolvedByEvent']}"):
        assert "may have expired" in api.request("GET", path).json["message"]


def test_workers_side_by_side_make_one_pass(api, monkeypatch):
    monkeypatch.setattr(sweeps, "PART", 20)
    api.send(*(event(key, at) for key in range(50) for at, event in enumerate((error, error, success))))
    api.ctx.clock.advance(100 * DAY)

    def work(_):
        while retention.advance(api.ctx):
            pass

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert stored_types(api) == ["expired_error"] * 50 + ["expired_success"] * 50
    assert not retention.advance(api.ctx)
    assert_tallies_match(api.ctx)
