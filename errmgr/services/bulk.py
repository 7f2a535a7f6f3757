"""What all bulk actions share: the selection, the log entry, and working in parts so that ingest goes on."""

import time
from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection

from errmgr.domain.filters import parse_filter, parse_id
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.services.context import Context
from errmgr.store import actions, errors, progress
from errmgr.store.database import current_mark
from errmgr.store.matches import Matches
from errmgr.store.progress import Progress

PART = 10_000

Change = Callable[[Connection, Sequence[int], int], Collection[int]]
"""Takes some of the selected errors and the action's id. Returns the errors that it changed."""


class Selection(Shape, kw_only=True):
    """Either `ids`, or a `filter` with the `asOf` of the list that was shown."""

    ids: list[int | str] | None = None
    filter: dict[str, Any] | None = None
    as_of: str | int | None = None
    excepted: list[int | str] | None = msgspec.field(default=None, name="except")


class Outcome(Shape):
    action_id: int
    changed: int
    skipped: int


def selected_ids(ctx: Context, selection: Selection) -> Sequence[int]:
    if (selection.ids is None) == (selection.filter is None):
        raise InvalidInput("ids", "give either ids or a filter, to say which errors are meant")
    excepted = {parse_id("except", value) for value in selection.excepted or ()}
    if selection.filter is None:
        return sorted({parse_id("ids", value) for value in selection.ids or ()} - excepted)
    wanted = parse_filter(selection.filter)
    with ctx.database.read() as conn:
        ids = Matches(conn, wanted, _mark(selection.as_of, current_mark(conn))).ids()
    return array("q", (error_id for error_id in ids if error_id not in excepted)) if excepted else ids


def _mark(as_of: str | int | None, newest: int) -> int | None:
    if as_of is None:
        return None
    try:
        if (mark := parse_id("asOf", as_of)) <= newest:
            return mark
    except InvalidInput:
        pass
    raise InvalidInput("asOf", "is not a mark that a list gave")


def act(
    ctx: Context, kind: str, actor: str, selection: Selection, change: Change, detail: Mapping[str, object] = {}
) -> Outcome:
    ids = selected_ids(ctx, selection)
    flow = flow_of(ctx, ids)
    with ctx.database.change() as conn:
        action_id = actions.add(conn, kind, actor, ctx.clock(), flow, {**detail, "filter": selection.filter})
    return carry_out(ctx, action_id, ids, change)


def flow_of(ctx: Context, ids: Sequence[int]) -> str | None:
    """It may take a look at every error, so it is not done while others wait to write."""
    with ctx.database.read() as conn:
        return errors.only_flow(conn, ids)


def carry_out(ctx: Context, action_id: int, ids: Sequence[int], change: Change) -> Outcome:
    """Each part commits with its own entries in the log. A crash leaves a smaller action, which can be undone."""
    total = 0
    for start in range(0, len(ids), PART):
        if start:
            let_others_write()
        part = list(ids[start : start + PART])
        with ctx.database.change() as conn:
            changed = change(conn, part, action_id)
            actions.link(conn, action_id, changed)
            actions.count(conn, action_id, len(changed), len(part) - len(changed))
            if len(ids) > PART:
                progress.note(conn, action_id, Progress(start + len(part), len(ids)), ctx.clock())
        total += len(changed)
    return Outcome(action_id, total, len(ids) - total)


def let_others_write() -> None:
    # The lock is not fair: without a pause, the thread that has just let go of it takes it again.
    time.sleep(0.002)
