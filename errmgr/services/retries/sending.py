"""Sends retries. Each busy step has threads of its own, so a slow endpoint holds up nothing else.

After a crash, what was being sent goes back in the queue and is sent again, under the same retryId.
"""

import logging
import os
import secrets
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import SimpleQueue

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.retries import AWAITING, MOST_DEFERRALS, QUEUED, SENDING, UNDELIVERED, deferral
from errmgr.domain.settings import RetrySettings
from errmgr.domain.text import printable
from errmgr.domain.times import SECOND
from errmgr.services.context import Context
from errmgr.services.intake import check_events
from errmgr.services.retries import control
from errmgr.services.retries.claiming import Claim, Result, Send, claim
from errmgr.services.retries.starting import obstacle, retry_settings
from errmgr.store import inbox, retries, retry_lanes
from errmgr.store.errors import AnyRow

log = logging.getLogger(__name__)

HOLD = 10 * SECOND
_BURST_SECONDS = 0.1
_IDLE_SECONDS = 0.5
_OUTCOME_FIELDS = ("type", "message", "code", "source", "classification", "timeTaken", "importDataURI")


def start_lanes(ctx: Context) -> bool:
    """Starts a sender for each step that has retries waiting and no sender."""
    now = ctx.clock()
    with ctx.database.read() as conn:
        idle = [
            (lane, retry_settings(conn, lane.flow, lane.step))
            for lane in retry_lanes.busy(conn)
            if lane.held_until <= now
        ]
        stuck = [found for lane, settings in idle if (found := _stuck(ctx, conn, lane, settings, now))]
    for action_id, reason in stuck:
        with ctx.database.change() as conn:
            control.pause(conn, action_id, reason)
    for lane, settings in idle:
        if settings and not settings.pull and not obstacle(ctx, settings):
            _Sender(ctx, lane.step_id, settings).start()
    return bool(stuck)


def _stuck(
    ctx: Context, conn: Connection, lane: AnyRow, settings: RetrySettings | None, now: int
) -> tuple[int, str] | None:
    """A batch that cannot go on, and why. Pausing it puts its errors back on the open list."""
    reason = obstacle(ctx, settings)
    if not (reason or (settings and settings.pull)):
        return None
    batch = retry_lanes.first_batch(conn, lane.step_id)
    if batch is None or batch.state != "running":
        return None
    if settings and not reason and now - max(lane.pulled_at, batch.started_at) > settings.timeout_seconds * SECOND:
        reason = f"Nothing has pulled the retries of the step {lane.step}."
    return (batch.action_id, reason) if reason else None


class _Sender:
    def __init__(self, ctx: Context, step_id: int, settings: RetrySettings) -> None:
        self._ctx = ctx
        self._step_id = step_id
        self._settings = settings
        self._name = f"{os.getpid()}-{secrets.token_hex(8)}"
        self._calls: SimpleQueue[tuple[Future[Result], Claim] | None] = SimpleQueue()
        self._under_way: dict[Future[Result], Claim] = {}
        self._callers = 0

    def start(self) -> None:
        with self._ctx.database.change() as conn:
            lane, now = retry_lanes.get(conn, self._step_id), self._ctx.clock()
            if lane is None or lane.held_until > now:
                return
            retry_lanes.change(conn, self._step_id, holder=self._name, held_until=now + HOLD)
            retries.move(conn, retries.being_sent(conn, self._step_id), [SENDING], QUEUED)
        threading.Thread(target=self._run, name=f"errmgr-retries-{self._step_id}", daemon=True).start()

    def _run(self) -> None:
        # Imported here, because HTTP and signing libraries would slow every start.
        from errmgr.services.retries.transports import transport

        try:
            with transport(self._ctx, self._settings) as send:
                while (pause := self._turn(send)) is not None:
                    if self._under_way:
                        wait(self._under_way, pause, FIRST_COMPLETED)
                    else:
                        time.sleep(pause)
        except Exception:
            log.exception("Sending retries stopped, and will start again.")
        finally:
            for _ in range(self._callers):
                self._calls.put(None)
            self._ctx.wake()

    def _turn(self, send: Send) -> float | None:
        """Records what has come back, and sends what is due. Returns how long to wait, or None when done."""
        ctx, settings = self._ctx, self._settings
        done = [(self._under_way.pop(call), call.result()) for call in list(self._under_way) if call.done()]
        with ctx.database.change() as conn:
            now = ctx.clock()
            self._record(conn, done, now)
            lane = retry_lanes.get(conn, self._step_id)
            if lane is None or lane.holder != self._name:
                return None
            going_on = not ctx.stopping.is_set() and retry_settings(conn, lane.flow, lane.step) == settings
            room = settings.concurrency - len(self._under_way) if going_on else 0
            claims = claim(conn, lane, settings, room, SENDING, now, _BURST_SECONDS)
            if not (claims or self._under_way or (going_on and retry_lanes.first_batch(conn, self._step_id))):
                retry_lanes.change(conn, self._step_id, holder=None, held_until=0)
                return None
            if lane.held_until - now < HOLD * 0.9:
                retry_lanes.change(conn, self._step_id, held_until=now + HOLD)
        if done:
            ctx.wake()
        for found in claims:
            self._submit(send, found)
        if len(claims) == room:
            return _IDLE_SECONDS
        return min(max((lane.next_at - now) / SECOND, _BURST_SECONDS / 4), _IDLE_SECONDS)

    def _submit(self, send: Send, found: Claim) -> None:
        call: Future[Result] = Future()
        self._under_way[call] = found
        self._calls.put((call, found))
        # Daemon threads and not an executor, whose threads would make a stopping process wait for a dead endpoint.
        if self._callers < len(self._under_way):
            self._callers += 1
            threading.Thread(target=self._call, args=[send], daemon=True).start()

    def _call(self, send: Send) -> None:
        for call, found in iter(self._calls.get, None):
            try:
                call.set_result(send(found.delivery))
            except Exception as error:
                log.exception("A retry could not be sent.")
                call.set_result(Result(problem=f"It could not be sent: {type(error).__name__}"))

    def _record(self, conn: Connection, done: list[tuple[Claim, Result]], now: int) -> None:
        handed_over, outcomes, given_up = [], [], set()
        for found, result in done:
            if result.deferred and found.deferrals < MOST_DEFERRALS:
                retries.move(conn, [found.key], [SENDING], QUEUED, deferrals=found.deferrals + 1)
                # In a batch that was paused or cancelled meanwhile, it must follow the others.
                retries.change_batch(conn, found.key[0], unsettled=True)
                retry_lanes.defer(conn, self._step_id, now + deferral(result.retry_after, found.deferrals, now))
            elif result.problem:
                retries.move(
                    conn, [found.key], [SENDING], UNDELIVERED, finished_at=now, detail=printable(result.problem)
                )
                given_up.add(found.key[0])
            else:
                handed_over.append(found.key)
                if result.outcome:
                    outcomes.append(_outcome_event(found, result.outcome))
        retries.move(conn, handed_over, [SENDING], AWAITING, deadline=now + self._settings.timeout_seconds * SECOND)
        if outcomes:
            inbox.add(conn, inbox.pack(outcomes), now)
        control.apply_brake(conn, given_up)


def _outcome_event(found: Claim, outcome: dict[str, object]) -> bytes:
    """A reply takes the same way as an outcome that comes as an event."""
    delivery = found.delivery
    event = {"flow": delivery.flow, "step": delivery.step, "retryId": delivery.retry_id, "type": outcome["type"]}
    whole = jsontext.dumps(
        {"message": "", **{k: outcome[k] for k in _OUTCOME_FIELDS if k in outcome}, **event}
    ).encode()
    if check_events([whole])[0]:
        return whole
    return jsontext.dumps({**event, "message": jsontext.dumps(outcome)}).encode()
