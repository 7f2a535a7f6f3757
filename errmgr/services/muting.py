"""Mutes a cause until a date, and brings its errors back when that date comes.

However often a mute is prolonged, one action holds all its errors. So one undo, or its end, finds every one of them.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.filters import Filter
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.times import iso, parse_time
from errmgr.services import undo
from errmgr.services.bulk import PART, Outcome, carry_out, let_others_write
from errmgr.services.causes import existing
from errmgr.services.context import Context
from errmgr.store import actions, activity, causes, errors
from errmgr.store.errors import AnyRow
from errmgr.store.matches import Matches


class Muting(Shape):
    until: str | float


def mute(ctx: Context, cause_id: int, request: Muting, actor: str) -> Outcome:
    until = parse_time("until", request.until)
    if until <= ctx.clock():
        raise InvalidInput("until", f"{iso(until)} is not in the future")
    while (action_id := _begin(ctx, cause_id, until, actor)) is None:
        let_others_write()
    # Ingest mutes whatever arrives from here on, so no error falls between the two.
    with ctx.database.read() as conn:
        standing = Matches(conn, Filter(cause_id=cause_id, status="unresolved")).ids()

    def change(conn: Connection, ids: Sequence[int], action_id: int) -> list[int]:
        cause, now = causes.get(conn, cause_id), ctx.clock()
        if cause is None or cause.mute_action_id != action_id or cause.muted_until <= now:
            return []  # The mute has ended meanwhile, and nothing would bring these back.
        changed = errors.resolve(conn, ids, "muted", action_id, now)
        actions.count(conn, action_id, -activity.unlink(conn, action_id, changed))
        return changed

    return carry_out(ctx, action_id, standing, change)


def unmute(ctx: Context, cause_id: int, actor: str) -> undo.Undone:
    with ctx.database.read() as conn:
        action_id = existing(conn, cause_id).mute_action_id
    return undo.Undone(0, 0) if action_id is None else undo.undo(ctx, action_id, actor)


def end_spent_mutes(ctx: Context) -> bool:
    """The worker's job. Returns whether more may be waiting."""
    with ctx.database.read() as conn:
        if causes.with_spent_mute(conn, ctx.clock()) is None:
            return False
    with ctx.database.change() as conn:
        if (cause_id := causes.with_spent_mute(conn, ctx.clock())) is not None:
            _reopen_some(conn, existing(conn, cause_id), ctx.clock())
    return True


def _begin(ctx: Context, cause_id: int, until: int, actor: str) -> int | None:
    """Returns the mute's action, or None while an earlier mute that has run out is still being wound up."""
    with ctx.database.change() as conn:
        cause, now = existing(conn, cause_id), ctx.clock()
        detail = {"causeId": cause_id, "until": iso(until)}
        if cause.muted_until is None:
            action_id = actions.add(conn, "mute", actor, now, cause.flow, detail)
        elif cause.muted_until > now and "endedBy" not in _mute_detail(conn, cause):
            action_id = cause.mute_action_id
            actions.add(conn, "change_mute", actor, now, cause.flow, detail)
        else:
            _reopen_some(conn, cause, now)
            return None
        causes.set_mute(conn, cause_id, until, action_id)
        return action_id


def _reopen_some(conn: Connection, cause: AnyRow, now: int) -> None:
    """The cause stays marked until the last part, and the mute notes the progress, so a crash loses nothing."""
    mute_id, detail = cause.mute_action_id, _mute_detail(conn, cause)
    ending = detail.get("endedBy") or actions.add(conn, "end_mute", "auto", now, cause.flow, {"causeId": cause.id})
    part = actions.linked(conn, mute_id, detail.get("reached", 0), PART)
    reopened = errors.reopen(conn, part, mute_id)
    actions.link(conn, ending, reopened)
    actions.count(conn, ending, len(reopened), len(part) - len(reopened))
    activity.set_detail(conn, mute_id, detail | {"endedBy": ending, "reached": max(part, default=0)})
    if len(part) < PART:
        causes.end_mute(conn, mute_id)


def _mute_detail(conn: Connection, cause: AnyRow) -> dict[str, int]:
    action = actions.get(conn, cause.mute_action_id)
    return jsontext.loads(action.detail.encode()) if action else {}
