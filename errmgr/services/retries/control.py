"""Pauses, resumes and cancels batches, and ends retries that nothing came of."""

from collections.abc import Collection

from sqlalchemy import Connection

from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.retries import AWAITING, BRAKE_AFTER, CANCELLED, HELD, QUEUED, SENDING, SKIPPED, TIMED_OUT
from errmgr.services.bulk import PART, let_others_write
from errmgr.services.context import Context
from errmgr.store import actions, retries

COMMANDS = {"pause": "paused", "resume": "running", "cancel": "cancelled"}


def command(ctx: Context, action_id: int, verb: str, actor: str) -> None:
    """Errors that have not been sent are open again, until the batch is resumed."""
    with ctx.database.change() as conn:
        batch = retries.batch(conn, action_id)
        if batch is None:
            raise Missing("retry", action_id)
        if batch.state == "cancelled" and verb != "cancel":
            raise InvalidInput("retry", "has been cancelled. Retry its errors anew.")
        if batch.state != COMMANDS[verb]:
            reason = f"Paused by {actor}." if verb == "pause" else None
            # Whoever resumes after the brake has seen that most may fail.
            braked = batch.braked and not (verb == "resume" and _all_failing(conn, action_id))
            state = {"state": COMMANDS[verb], "unsettled": True, "started_at": ctx.clock(), "braked": braked}
            retries.change_batch(conn, action_id, pause_reason=reason, **state)
            started = actions.get(conn, action_id)
            actions.add(
                conn, f"{verb}_retry", actor, ctx.clock(), started.flow if started else None, {"actionId": action_id}
            )
    while settle_batches(ctx):
        let_others_write()
    ctx.wake()


def pause(conn: Connection, action_id: int, reason: str) -> None:
    retries.change_batch(conn, action_id, state="paused", pause_reason=reason, unsettled=True)


def _all_failing(conn: Connection, action_id: int) -> bool:
    succeeded, went_wrong, _ = retries.early_results(conn, action_id, BRAKE_AFTER)
    return not succeeded and went_wrong >= BRAKE_AFTER


def apply_brake(conn: Connection, action_ids: Collection[int]) -> None:
    """Call it after recording results for these batches."""
    for action_id in retries.braked_batches(conn, action_ids) if action_ids else ():
        succeeded, went_wrong, waiting = retries.early_results(conn, action_id, BRAKE_AFTER)
        if succeeded:
            retries.change_batch(conn, action_id, braked=False)
        elif went_wrong >= BRAKE_AFTER and waiting:
            pause(conn, action_id, f"The first {BRAKE_AFTER} all failed again.")


def settle_batches(ctx: Context) -> bool:
    """Brings some waiting retries into line with their batch's new state. Returns whether there may be more."""
    with ctx.database.read() as conn:
        if retries.unsettled_batch(conn) is None:
            return False
    with ctx.database.change() as conn:
        if (batch := retries.unsettled_batch(conn)) is None:
            return False
        source = {"running": [HELD], "paused": [QUEUED], "cancelled": [QUEUED, HELD]}[batch.state]
        keys = retries.in_state(conn, batch.action_id, source, PART)
        if batch.state == "running":
            rows = retries.candidates(conn, [error_id for _, error_id in keys])
            retries.move(
                conn, [(batch.action_id, r.id) for r in rows if r.status == "open" and not r.state], source, QUEUED
            )
            detail = "It was resolved or retried while this retry was paused."
            retries.move(conn, keys, source, SKIPPED, finished_at=ctx.clock(), detail=detail)
        elif batch.state == "paused":
            retries.move(conn, keys, source, HELD)
        else:
            retries.move(conn, keys, source, CANCELLED, finished_at=ctx.clock())
        if len(keys) < PART:
            retries.change_batch(conn, batch.action_id, unsettled=False)
    return True


def expire(ctx: Context) -> bool:
    with ctx.database.read() as conn:
        if not retries.overdue(conn, ctx.clock(), 1):
            return False
    with ctx.database.change() as conn:
        now = ctx.clock()
        keys = retries.overdue(conn, now, PART)
        retries.move(conn, keys, [SENDING, AWAITING], TIMED_OUT, finished_at=now, detail="No outcome came in time.")
        apply_brake(conn, {action_id for action_id, _ in keys})
    return True
