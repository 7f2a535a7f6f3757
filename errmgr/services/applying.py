"""The worker's job: takes requests from the inbox, and stores their events exactly once."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, exc

from errmgr.domain.events import named_place
from errmgr.domain.times import SECOND
from errmgr.services.context import Context, system_clock
from errmgr.services.intake import wait_until_applied
from errmgr.services.preparing import prepare, reject_for
from errmgr.services.settling import store_arrivals
from errmgr.services.tracing import composing, item_log
from errmgr.store import checkpoints, claims, inbox, rejects
from errmgr.store.arrivals import Arrival

log = logging.getLogger(__name__)

# Large enough to spread the cost of a commit, and small enough to keep the memory low and other writers' wait short.
BATCH_BYTES = 5 * 1024 * 1024
_POLL_SECONDS = 0.004
_MOST_NOTES = 200
_SECONDS_IN_A_ROW = 2.0
_SMALL_BYTES = 200_000
_LONGEST_REST_SECONDS = 0.25


class _Prepared(NamedTuple):
    request_ids: list[int]
    arrivals: list[Arrival]
    failed: list[rejects.Reject]


class _Batch(NamedTuple):
    claim: claims.Claim
    prepared: Callable[[], _Prepared]


def apply_batch(ctx: Context) -> bool:
    """Applies the next few batches of requests, each in one transaction with its removal.

    Returns whether more may be waiting. Workers prepare their batches side by side, and commit them in order of
    arrival. So any number of them give the same result as one.
    """
    with ctx.database.read() as conn:
        if inbox.oldest_id(conn) is None:
            return False
    with _alone_in_process(ctx), ThreadPoolExecutor(1, "errmgr-prepare") as helper:
        with ctx.database.write() as conn:
            batch = _take(ctx, conn)
            if batch and batch.claim.more:
                checkpoints.allow_long_log(conn)
        until, more = time.monotonic() + _SECONDS_IN_A_ROW, False
        while batch:
            claim, began = batch.claim, time.monotonic()
            try:
                more, batch = (
                    claim.more,
                    _apply(ctx, batch, helper if claim.more and time.monotonic() < until else None),
                )
            except BaseException as error:
                with ctx.database.write() as conn:
                    claims.release(conn, claim.holder)
                if isinstance(error, _Overtaken):
                    return True
                raise
            ctx.rest_until = time.monotonic() + _rest(claim, time.monotonic() - began)
    return more


def _rest(claim: claims.Claim, seconds_taken: float) -> float:
    """Senders wait while a batch is stored. With no rest few of them get in, so the next batch is as small again."""
    if claim.size > _SMALL_BYTES:
        return 0
    return min((len(claim.ids) - 1) * seconds_taken / 3, _LONGEST_REST_SECONDS)


@contextmanager
def _alone_in_process(ctx: Context) -> Iterator[None]:
    """Two threads would only take the GIL from each other. One that hangs is not waited for past its claim."""
    alone = ctx.applying.acquire(timeout=claims.HOLD / SECOND)
    try:
        yield
    finally:
        if alone:
            ctx.applying.release()


def _take(ctx: Context, conn: Connection, helper: Executor | None = None) -> _Batch | None:
    """With a `helper`, the preparing begins at once, while this transaction waits for the disk."""
    claim = claims.take(conn, BATCH_BYTES, system_clock())
    if claim is None:
        return None
    if claim.fatal:
        _reject_fatal(conn, *claim.fatal)
    if helper is None or claim.abandoned:
        return _Batch(claim, partial(_prepare, ctx, claim))
    return _Batch(claim, helper.submit(_prepare, ctx, claim).result)


def apply_up_to(ctx: Context, ingest_id: int) -> None:
    """Works, beside any other workers, until this request has been applied."""
    while not wait_until_applied(ctx, ingest_id, 0):
        if not apply_batch(ctx):
            time.sleep(_POLL_SECONDS)


def _apply(ctx: Context, batch: _Batch, helper: Executor | None) -> _Batch | None:
    """With a `helper`, returns the next batch."""
    prepared = batch.prepared()
    _wait_for_turn(ctx, prepared.request_ids[0])
    try:
        return _commit(ctx, batch.claim, prepared, helper, carefully=False)
    except _Unstorable:
        log.exception("A batch could not be stored. Looking for the events at fault.")
        return _commit(ctx, batch.claim, _prepare(ctx, batch.claim), helper, carefully=True)


def _prepare(ctx: Context, claim: claims.Claim) -> _Prepared:
    with ctx.database.read() as conn:
        requests = inbox.read(conn, claim.ids)
    if not requests:
        raise _Overtaken
    if claim.abandoned:
        # One of these events may be what killed the last worker. Notes along the way tell which.
        noted = _spots_to_note(requests, claim.suspect)
        prepared = prepare(ctx, requests, lambda spot: _note_progress(ctx, claim, spot) if spot in noted else None)
        _note_progress(ctx, claim, None)
    else:
        prepared = prepare(ctx, requests)
    return _Prepared([request.id for request in requests], *prepared)


def _spots_to_note(requests: Sequence[inbox.Request], suspect: claims.Spot | None) -> set[claims.Spot]:
    """A note costs a commit. So a large batch gets one now and then, and one for each event where a worker stopped."""
    spots = [(request.id, index) for request in requests for index in range(len(request.events))]
    stride = len(spots) // _MOST_NOTES + 1
    near = [spot for spot in spots if spot >= suspect][: stride + 1] if suspect else []
    return {*spots[::stride], *near}


def _note_progress(ctx: Context, claim: claims.Claim, spot: claims.Spot | None) -> None:
    with ctx.database.write() as conn:
        claims.note_progress(conn, claim.holder, spot, system_clock())


def _reject_fatal(conn: Connection, request_id: int, index: int) -> None:
    for request in inbox.read(conn, [request_id]):
        raw = request.events.pop(index)
        reason = "event: could not be applied: two workers in a row died or hung while they worked on it"
        rejects.add(conn, [rejects.Reject(request.received_at, *named_place(raw), reason, raw)])
        inbox.replace(conn, request_id, request.events)


def _wait_for_turn(ctx: Context, first_id: int) -> None:
    while True:
        with ctx.database.read() as conn:
            oldest = inbox.oldest_id(conn)
            if oldest is None or oldest >= first_id:
                return
            if not claims.is_held(conn, oldest, system_clock()):
                raise _Overtaken
        time.sleep(_POLL_SECONDS)


class _Overtaken(Exception):
    """Another worker has applied some of these requests, or has left an earlier one that must go first."""


class _Unstorable(Exception):
    pass


def _commit(
    ctx: Context, claim: claims.Claim, prepared: _Prepared, helper: Executor | None, *, carefully: bool
) -> _Batch | None:
    request_ids, arrivals, failed = prepared
    with ctx.database.change() as conn:
        if inbox.remove(conn, request_ids) < len(request_ids):
            raise _Overtaken
        if carefully:
            lines = _store_by_halves(conn, composing.composition_units(arrivals), ctx.clock(), failed)
        else:
            lines = _store(conn, arrivals, ctx.clock())
        rejects.add(conn, failed)
        arrivals.clear()  # Their memory is for the next batch.
        claims.release(conn, claim.holder)
        following = None
        if helper and not ctx.stopping.is_set():
            # After a death this commit goes first, or a fatal event in the next batch would undo it time after time.
            following = _take(ctx, conn, None if claim.abandoned else helper)
    item_log.write(lines)
    return following


def _store(conn: Connection, arrivals: list[Arrival], now: int) -> list[str]:
    try:
        return store_arrivals(conn, arrivals, now)
    except (exc.OperationalError, exc.InterfaceError):
        raise  # The database is at fault and not the events, so they stay in the inbox.
    except Exception as error:
        raise _Unstorable from error


def _store_by_halves(conn: Connection, units: list[list[Arrival]], now: int, failed: list[rejects.Reject]) -> list[str]:
    """Adds the events at fault to `failed`. What is stored of one unit is stored together."""
    try:
        with conn.begin_nested():
            return _store(conn, [arrival.copy() for unit in units for arrival in unit], now)
    except _Unstorable as error:
        cause = error.__cause__
    if half := len(units) // 2:
        return _store_by_halves(conn, units[:half], now, failed) + _store_by_halves(conn, units[half:], now, failed)
    sound = [arrival for arrival in units[0] if len(units[0]) > 1 and _could_store(conn, arrival, now)]
    if len(sound) == len(units[0]):
        sound = []  # They fail only together, so none is more at fault than another.
    kept = set(map(id, sound))
    failed += [reject_for(arrival.body, arrival.received_at, cause) for arrival in units[0] if id(arrival) not in kept]
    return _store_by_halves(conn, [sound], now, failed) if sound else []


def _could_store(conn: Connection, arrival: Arrival, now: int) -> bool:
    with suppress(_Unstorable), conn.begin_nested() as trial:
        _store(conn, [arrival.copy()], now)
        trial.rollback()
        return True
    return False
