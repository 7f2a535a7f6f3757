"""A stream of single events is applied in batches, however slow the machine."""

import json
import time
from queue import SimpleQueue

import pytest

from errmgr.services import applying, intake
from errmgr.tasks.waker import Waker
from tests.support.api import error


@pytest.mark.parametrize(("requests", "length", "rests"), [(1, 10, False), (8, 10, True), (8, 50_000, False)])
def test_worker_rests_only_after_a_small_batch_of_several_requests(ctx, monkeypatch, requests, length, rests):
    for key in range(requests):
        intake.accept(ctx, [json.dumps(error(key, note="x" * length)).encode()])
    ticks = iter(range(100))
    monkeypatch.setattr(applying, "time", type("Clock", (), {"monotonic": lambda: next(ticks) / 100}))
    applying.apply_batch(ctx)
    assert (ctx.rest_until >= next(ticks) / 100) == rests


def test_wake_up_that_comes_too_early_is_sent_once_the_rest_is_over():
    sent, due = SimpleQueue(), time.monotonic() + 0.1
    waker = Waker(lambda: sent.put(time.monotonic()), lambda: max(due - time.monotonic(), 0))
    waker.wake()
    assert sent.get(timeout=30) >= due
