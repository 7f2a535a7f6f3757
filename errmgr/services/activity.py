"""The log of actions and settings changes, in plain words."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.action_words import Difference, differences, summary
from errmgr.domain.filters import MAX_ID, parse_id
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.services.undo import UNDOABLE
from errmgr.store import activity, causes, progress
from errmgr.store.errors import AnyRow
from errmgr.store.progress import Progress

PAGE_SIZE = 50
MAX_PAGE_SIZE = 1_000


class Action(Shape):
    id: int
    kind: str
    actor: str
    at: datetime
    flow: str | None
    summary: str
    """What was done, worded to follow the actor's name."""
    changed: int
    skipped: int
    has_errors: bool
    """Whether the filter `actionId` finds any."""
    cause_id: int | None
    cause_title: str | None
    differences: list[Difference]
    detail: dict[str, Any]
    can_undo: bool
    undone_at: datetime | None
    undone_by: str | None
    progress: Progress | None
    """Set while an action on many errors, or its undoing, is under way."""


class ActionPage(Shape):
    actions: list[Action]
    next_cursor: str | None


def list_actions(
    ctx: Context,
    *,
    with_accounts: bool,
    flow: str | None = None,
    actor: str | None = None,
    running: bool = False,
    limit: int = PAGE_SIZE,
    cursor: str | None = None,
) -> ActionPage:
    """Newest first. `with_accounts` adds what was done to users and tokens, which is for admins alone."""
    before, wanted = parse_id("cursor", cursor) if cursor else None, checked_limit(limit) + 1
    with ctx.database.read() as conn:
        ids = progress.running(conn, ctx.clock()) if running else None
        if running and not ids:
            return ActionPage([], None)
        rows = activity.entries(
            conn, with_accounts=with_accounts, ids=ids, flow=flow, actor=actor, before=before, limit=wanted
        )
        listed = described(conn, rows[:limit], ctx.clock())
    return ActionPage(listed, str(rows[limit - 1].id) if len(rows) > limit else None)


def get_action(ctx: Context, action_id: int, *, with_accounts: bool) -> Action:
    with ctx.database.read() as conn:
        rows = activity.entries(conn, with_accounts=with_accounts, ids=[action_id]) if action_id <= MAX_ID else []
        if not rows:
            raise Missing("action", action_id)
        return described(conn, rows, ctx.clock())[0]


def checked_limit(limit: int, field: str = "limit") -> int:
    if not 1 <= limit <= MAX_PAGE_SIZE:
        raise InvalidInput(field, f"must be from 1 to {MAX_PAGE_SIZE:,}, not {limit}")
    return limit


def described(conn: Connection, rows: Sequence[AnyRow], now: int) -> list[Action]:
    running = progress.running(conn, now)
    details = [jsontext.loads(row.detail.encode()) for row in rows]
    known = causes.by_id(conn, {cause_id for detail in details if (cause_id := _cause_id(detail))})
    return [
        _action(row, detail, known.get(_cause_id(detail)), running.get(row.id))
        for row, detail in zip(rows, details, strict=True)
    ]


def _cause_id(detail: Mapping[str, Any]) -> int:
    """The cause that the action or its filter names, or 0."""
    return int(detail.get("causeId") or (detail.get("filter") or {}).get("causeId") or 0)


def _action(row: AnyRow, detail: dict[str, Any], cause: causes.Named | None, under_way: Progress | None) -> Action:
    # A mute that has no errors yet is still worth undoing, and one that has run out no longer is.
    live = cause is not None and "endedBy" not in detail if row.kind == "mute" else row.has_errors
    return Action(
        id=row.id,
        kind=row.kind,
        actor=row.actor,
        at=to_datetime(row.at),
        flow=row.flow,
        summary=summary(row.kind, row.changed, detail),
        changed=row.changed,
        skipped=row.skipped,
        has_errors=bool(row.has_errors),
        cause_id=cause.id if cause else None,
        cause_title=cause.title if cause else None,
        differences=differences(detail["before"], detail["after"]) if {"before", "after"} <= detail.keys() else [],
        detail=detail,
        can_undo=bool(row.kind in UNDOABLE and row.undone_at is None and live and not under_way),
        undone_at=None if row.undone_at is None else to_datetime(row.undone_at),
        undone_by=row.undone_by,
        progress=under_way,
    )
