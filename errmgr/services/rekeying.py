"""Gives standing errors the keys that their flow's settings now give: starts, runs, shows and undoes the jobs."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Connection

from errmgr.domain.key_settings import same_keys, with_keys_of
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.bulk import let_others_write
from errmgr.services.context import Context
from errmgr.services.flow_rules import store_settings, stored_settings
from errmgr.services.rekey_phases import take_turn
from errmgr.store import actions, flows, rekeys
from errmgr.store.errors import AnyRow

LISTED = 20


class Rekeying(Shape):
    id: int
    flow: str
    started_by: str
    started_at: datetime
    state: Literal["waiting", "running", "done", "undoing", "undone"]
    """`waiting` means that events accepted before the change are still being applied."""
    percent: int
    total: int
    """At most this many errors are looked at."""
    checked: int
    rekeyed: int
    resolved: int
    action_id: int | None


class Rekeyings(Shape):
    rekeys: list[Rekeying]


def advance(ctx: Context) -> bool:
    """One piece of each flow's oldest job."""
    with ctx.database.read() as conn:
        jobs = {job.flow_id: job for job in reversed(rekeys.running(conn))}
    worked = False
    for job in jobs.values():
        worked |= take_turn(ctx, job)
        let_others_write()
    return worked


def follow_settings(conn: Connection, flow: str, earlier: str | None, actor: str, now: int, *, rekey: bool) -> None:
    """Call it in the transaction that has changed how the flow's keys are derived."""
    target = _target(conn, flow)
    newest = next(iter(rekeys.of_flow(conn, flow, 1)), None)
    if newest and newest.phase != "done" and newest.purpose != "undo":
        # The settings that it was applying may have been a mistake, so nothing that it did under them may last.
        rekeys.change(conn, newest.id, **target, phase="restoring", purpose="rekey" if rekey else "stop")
    elif rekey:
        total, _ = rekeys.standing_errors(conn, flow)
        if total or rekeys.inbox_holds_older(conn, rekeys.settings_version(conn, flow)):
            begun = {"flow_id": flows.flow_id(conn, flow), "actor": actor, "started_at": now, "total": total}
            rekeys.add(conn, **begun, **target, earlier_settings=earlier or "{}", purpose="rekey", phase="waiting")


def _target(conn: Connection, flow: str) -> dict[str, object]:
    return {"settings": flows.settings_at(conn, flow) or "{}", "settings_version": rekeys.settings_version(conn, flow)}


def start(ctx: Context, flow: str, actor: str) -> Rekeyings:
    """Re-keys under the present settings, for a flow whose settings were saved without it."""
    with ctx.database.change() as conn:
        _require(conn, flow)
        if not any(job.phase != "done" and job.purpose == "rekey" for job in rekeys.of_flow(conn, flow, 1)):
            follow_settings(conn, flow, flows.settings_at(conn, flow), actor, ctx.clock(), rekey=True)
    ctx.wake()
    return list_jobs(ctx, flow)


def list_jobs(ctx: Context, flow: str) -> Rekeyings:
    """Newest first. A job that finds nothing to change leaves the list when it ends."""
    with ctx.database.read() as conn:
        _require(conn, flow)
        return Rekeyings([_shown(job) for job in rekeys.of_flow(conn, flow, LISTED)])


def _require(conn: Connection, flow: str) -> None:
    if flows.flow_id(conn, flow) is None:
        raise NotFound(f"There is no flow named {flow!r}.")


def _shown(job: AnyRow) -> Rekeying:
    state: Literal["waiting", "running", "done", "undoing", "undone"]
    if job.purpose == "undo":
        state = "undone" if job.phase == "done" else "undoing"
    else:
        state = job.phase if job.phase in ("waiting", "done") else "running"
    keyed = (min(job.checked / max(job.total, 1), 1) * 3 + job.after_id / max(job.last_id, 1)) / 4
    settled = min(job.settled / max(job.total, 1), 1)
    percent = {"keying": 55 * keyed, "settling": 55 + 44 * settled, "done": 100}.get(job.phase, 0)
    counts = job.total, job.checked, job.rekeyed, job.resolved
    return Rekeying(
        job.id, job.flow, job.actor, to_datetime(job.started_at), state, int(percent), *counts, job.action_id
    )


def undo(ctx: Context, action: AnyRow, actor: str) -> tuple[int, int]:
    """Returns how many of the action's errors stand as they did, and how many the table has caught up with since."""
    with ctx.database.change() as conn:
        job_id = _turn_back(ctx, conn, action, actor)
    # Workers go on with it if this process dies, or if it has to wait for the inbox.
    while not ctx.stopping.is_set():
        with ctx.database.read() as conn:
            job = next((job for job in rekeys.running(conn) if job.flow == action.flow), None)
        if job is None or job.id > job_id or not take_turn(ctx, job):
            break
        let_others_write()
    ctx.wake()
    with ctx.database.read() as conn:
        skipped = rekeys.caught_of_action(conn, action.id)
        changed = (actions.get(conn, action.id) or action).changed
    return changed - skipped, skipped


def _turn_back(ctx: Context, conn: Connection, action: AnyRow, actor: str) -> int:
    jobs = rekeys.of_flow(conn, action.flow)
    job = next((job for job in jobs if job.action_id == action.id), None)
    if job is None:
        raise InvalidInput("action", "cannot be undone, because its flow has been deleted")
    if job.purpose == "undo":
        return int(job.id)
    for later in (other for other in jobs if other.id > job.id):
        if later.phase != "done":
            raise InvalidInput("action", "the flow is being re-keyed again. Wait for that to end, and undo it first.")
        if later.purpose == "rekey":
            raise InvalidInput("action", f"the flow was re-keyed again since. Undo action {later.action_id} first.")
    present = stored_settings(flows.settings_at(conn, job.flow))
    # Left in place, the new settings would strand the restored keys. Key settings saved since are not ours to revert.
    if job.purpose == "rekey" and same_keys(present, stored_settings(job.settings)):
        earlier = stored_settings(job.earlier_settings)
        if not same_keys(present, earlier):
            store_settings(conn, job.flow, with_keys_of(present, earlier), actor, ctx.clock)
    rekeys.change(conn, job.id, **_target(conn, job.flow), phase="restoring", purpose="undo")
    actions.mark_undone(conn, action.id, actor, ctx.clock())
    return int(job.id)
