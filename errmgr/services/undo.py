"""Takes an action back."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.filters import MAX_ID
from errmgr.domain.problems import InvalidInput, Missing, NotAllowed
from errmgr.domain.resolution import Labels
from errmgr.domain.shapes import Shape
from errmgr.services import rekeying
from errmgr.services.actions import relabel
from errmgr.services.bulk import PART, let_others_write
from errmgr.services.context import Context
from errmgr.store import actions, causes, cohorts, errors, progress
from errmgr.store.progress import Progress

Detail = Mapping[str, Any]
Reverse = Callable[[Connection, int, Detail, dict[int, int]], int]
"""Takes the action's id and detail, and some of its errors with their earlier cohorts. Returns how many it changed."""


class Undone(Shape):
    changed: int
    skipped: int


def undo(ctx: Context, action_id: int, actor: str, *, is_admin: bool = False) -> Undone:
    with ctx.database.change() as conn:
        action = actions.get(conn, action_id) if action_id <= MAX_ID else None
        if action is None:
            raise Missing("action", action_id)
        if action.kind not in UNDOABLE:
            raise InvalidInput("action", f"an action of the kind {action.kind!r} cannot be undone")
        if action.kind == "rekey" and not is_admin:
            raise NotAllowed("Undoing a re-keying changes the flow's settings, so it takes the role admin.")
        if action.undone_at is not None:
            return Undone(0, action.changed)
        causes.end_mute(conn, action_id)
    if action.kind == "rekey":
        return Undone(*rekeying.undo(ctx, action, actor))
    detail = jsontext.loads(action.detail.encode())
    changed = seen = after = 0
    while True:
        with ctx.database.change() as conn:
            part = actions.linked(conn, action_id, after, PART)
            changed += _REVERSES[action.kind](conn, action_id, detail, part)
            seen += len(part)
            total = seen if len(part) < PART else action.changed
            progress.note(conn, action_id, Progress(seen, total, undoing=True), ctx.clock())
            if len(part) < PART:
                # Only now, so that an undo that was cut short can be run again.
                actions.mark_undone(conn, action_id, actor, ctx.clock())
                return Undone(changed, seen - changed)
        after = max(part)
        let_others_write()


def _reopen(conn: Connection, action_id: int, _: Detail, part: dict[int, int]) -> int:
    return len(errors.reopen(conn, part, action_id))


def _restoring(restore: Callable[[Detail, Labels, Labels], Labels]) -> Reverse:
    def reverse(conn: Connection, _: int, detail: Detail, part: dict[int, int]) -> int:
        earlier = cohorts.by_id(conn, set(part.values()))
        # Labels follow a record to its newer error, so their undoing follows too.
        reached, newest = dict(part), part
        while newest:
            successors = errors.successors(conn, newest)
            newest = {newer: reached[older] for older, newer in successors.items() if newer not in reached}
            reached.update(newest)
        current = errors.cohorts_of(conn, reached)
        changed = relabel(conn, current, lambda id_, now: restore(detail, earlier[reached[id_]].labels, now))
        return len(changed.keys() & part.keys())

    return reverse


def _unassign(detail: Detail, before: Labels, now: Labels) -> Labels:
    return Labels(before.assignee, now.tags) if now.assignee == detail["assignee"] else now


def _untag(detail: Detail, before: Labels, now: Labels) -> Labels:
    touched = {*detail["add"], *detail["remove"]}
    return Labels(now.assignee, tuple(sorted((set(now.tags) - touched) | (set(before.tags) & touched))))


_REVERSES: dict[str, Reverse] = {
    "resolve": _reopen,
    "complete_run": _reopen,
    "mute": _reopen,
    "assign": _restoring(_unassign),
    "tag": _restoring(_untag),
    # A note is the action itself, and no longer shows once that is undone.
    "note": lambda _conn, _id, _detail, part: len(part),
}
UNDOABLE = frozenset({*_REVERSES, "rekey"})
