"""Gives imported errors the status, assignee and tags that their file records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from errmgr.domain.resolution import Labels
from errmgr.domain.text import MAX_NAME, printable
from errmgr.services import actions
from errmgr.services.bulk import Change, Selection, act, carry_out
from errmgr.services.context import Context
from errmgr.store import errors

_Wish = tuple[str, tuple[str, ...]]
"""The kind of action, and its names."""


class States:
    """Each change is one action for the whole file, so it shows in the log and can be undone."""

    def __init__(self, ctx: Context, actor: str) -> None:
        self._ctx = ctx
        self._actor = actor
        self._actions: dict[_Wish, int] = {}
        self.resolved = 0

    def restore(self, states: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        wanted: defaultdict[_Wish, list[int]] = defaultdict(list)
        for error_id, state in states:
            for wish in _wishes(state):
                wanted[wish].append(error_id)
        for wish, ids in wanted.items():
            change, detail = self._change(*wish)
            if wish in self._actions:
                outcome = carry_out(self._ctx, self._actions[wish], ids, change)
            else:
                outcome = act(self._ctx, wish[0], self._actor, Selection(ids=list(ids)), change, detail)
                self._actions[wish] = outcome.action_id
            self.resolved += len(ids) if wish[0] == "resolve" else 0

    def _change(self, kind: str, names: tuple[str, ...]) -> tuple[Change, dict[str, object]]:
        if kind == "resolve":
            return actions.resolving(self._ctx, "manual"), {}
        added = Labels(names[0]) if kind == "assign" else Labels(None, names)
        detail: dict[str, object] = {"assignee": names[0]} if kind == "assign" else {"add": names, "remove": []}
        return (
            lambda conn, ids, _: actions.relabel(conn, errors.cohorts_of(conn, ids), lambda _, had: added.joined(had)),
            detail,
        )


def _wishes(state: Mapping[str, Any]) -> Iterator[_Wish]:
    if state.get("status") == "resolved" or state.get("resolvedAt"):
        yield "resolve", ()
    if (assignee := state.get("assignee")) and (names := _names([assignee])):
        yield "assign", names
    if (tags := state.get("tags")) and (names := _names(tags if isinstance(tags, list) else str(tags).split("\n"))):
        yield "tag", names[: actions.MAX_TAGS]


def _names(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted({printable(" ".join(str(value).split()))[:MAX_NAME] for value in values} - {""}))
