import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from errmgr.services import applying, preparing
from errmgr.store import claims
from tests.support.api import error, success


class Killed(BaseException):
    """Stands for the death of the process: nothing catches it."""


@pytest.fixture
def one_request_a_batch(monkeypatch):
    monkeypatch.setattr(applying, "BATCH_BYTES", 1)


def at_message(monkeypatch, message, happen):
    real = preparing.cause_title
    monkeypatch.setattr(
        preparing, "cause_title", lambda text, *rest: (text == message and happen(), real(text, *rest))[1]
    )


@pytest.mark.usefixtures("one_request_a_batch")
def test_workers_prepare_side_by_side_and_commit_in_order_of_arrival(api, monkeypatch):
    both_at_work, second_is_ready = threading.Barrier(2, timeout=20), threading.Event()
    at_message(
        monkeypatch, "first", lambda: (both_at_work.wait(), second_is_ready.wait(20), threading.Event().wait(0.2))
    )
    at_message(monkeypatch, "second", lambda: (both_at_work.wait(), second_is_ready.set()))
    for message in ("first", "second"):
        api.post("/events", error(1, at=5, message=message))
    with ThreadPoolExecutor(2) as workers:
        list(workers.map(applying.apply_batch, [api.ctx, dataclasses.replace(api.ctx, applying=threading.Lock())]))
    assert [found["message"] for found in api.errors()] == ["second"]


def test_work_of_a_frozen_worker_is_taken_over_and_not_done_twice(api, monkeypatch):
    frozen, thawed = threading.Event(), threading.Event()
    at_message(monkeypatch, "slow", lambda: frozen.is_set() or (frozen.set(), thawed.wait(20)))
    monkeypatch.setattr(claims, "HOLD", 0)
    api.post("/events", error(message="slow"))
    with ThreadPoolExecutor(1) as other:
        work = other.submit(applying.apply_batch, api.ctx)
        frozen.wait(20)
        api.work()
        assert len(api.errors()) == 1
        thawed.set()
        work.result()
    assert len(api.errors()) == 1


def test_event_that_kills_workers_becomes_a_reject_and_the_rest_are_applied(api, monkeypatch):
    def die():
        raise Killed

    at_message(monkeypatch, "fatal", die)
    monkeypatch.setattr(claims, "HOLD", 0)
    monkeypatch.setattr(claims, "release", lambda *_: None)
    api.post("/events", [error(1), error(2)])
    api.post("/events", [success(1), error(3, message="fatal"), error(4)])
    for _ in range(3):
        with pytest.raises(Killed):
            api.work()
    api.work()
    [reject] = api.get("/rejects")["rejects"]
    assert (api.open_keys(), "died" in reject["reason"], "fatal" in reject["body"]) == (["2", "4"], True, True)


@pytest.mark.usefixtures("one_request_a_batch")
def test_event_that_kills_while_the_batch_before_commits_does_not_undo_that_batch_for_ever(api, monkeypatch):
    take = applying._take

    def take_and_die_before_the_commit(ctx, conn, helper=None):
        batch = take(ctx, conn, helper)
        if batch and helper:
            batch.prepared()
        return batch

    def die():
        raise Killed

    at_message(monkeypatch, "fatal", die)
    monkeypatch.setattr(applying, "_take", take_and_die_before_the_commit)
    monkeypatch.setattr(claims, "HOLD", 0)
    monkeypatch.setattr(claims, "release", lambda *_: None)
    for event in (error(1), error(2, message="fatal"), error(3)):
        api.post("/events", event)
    for _ in range(6):
        with suppress(Killed):
            api.work()
    assert (api.open_keys(), len(api.get("/rejects")["rejects"])) == (["1", "3"], 1)


def test_fatal_event_in_a_large_batch_is_found_without_a_commit_for_each_event(api, monkeypatch):
    def die():
        raise Killed

    notes, note = [], claims.note_progress
    at_message(monkeypatch, "fatal", die)
    monkeypatch.setattr(claims, "HOLD", 0)
    monkeypatch.setattr(claims, "release", lambda *_: None)
    monkeypatch.setattr(claims, "note_progress", lambda *given: notes.append(note(*given)))
    api.post("/events", [error(key, message="fatal" if key == 1_234 else "sound") for key in range(3_000)])
    for _ in range(4):
        with pytest.raises(Killed):
            api.work()
    api.work()
    [reject] = api.get("/rejects")["rejects"]
    assert (api.get("/errors", limit=1)["total"], "fatal" in reject["body"], len(notes) < 600) == (2_999, True, True)


def test_producers_are_told_to_wait_while_the_backlog_is_too_large(api):
    api.ctx.config = dataclasses.replace(api.ctx.config, max_backlog_mb=1)
    api.post("/events", error(1, message="x" * 1_100_000))
    api.ctx.recent.clear()
    reply = api.request("POST", "/events", error(2))
    assert (reply.status_code, reply.headers["Retry-After"], "1 MB" in reply.json["message"]) == (429, "5", True)
    api.work()
    api.ctx.recent.clear()
    api.send(error(2))
    assert api.open_keys() == ["1", "2"]
