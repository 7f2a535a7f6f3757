"""The log line of each canonical item, for flows with `itemLogging`."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from errmgr.domain.items import LOGGED_SOURCES, Item, log_line
from errmgr.domain.settings import FlowSettings
from errmgr.store.tracing import items
from errmgr.store.tracing.items import Key


class ItemLog:
    """Follows some records through one batch of events. Make it before the events are stored."""

    def __init__(self, conn: Connection, logged: Mapping[Key, FlowSettings], live: Mapping[Key, Item]) -> None:
        self._conn, self._logged = conn, logged
        self._before = {key: live[key] for key in logged if key in live}
        self._statuses = items.statuses(conn, self._before)
        self._made: Sequence[Item] = ()
        self._after = self._before

    def note(self, made: Sequence[Item], live: Mapping[Key, Item]) -> None:
        self._made, self._after = made, {key: live[key] for key in self._logged if key in live}

    def lines(self) -> list[str]:
        """Once the events are stored: a line for each item that is new, or whose status they have changed."""
        if not self._after:
            return []
        statuses = items.statuses(self._conn, self._after)
        keys = {item.key_id: key for key, item in self._after.items()}
        changed = [
            item
            for key, item in self._before.items()
            if item is not self._after[key] or statuses[key] != self._statuses[key]
        ]
        lines = []
        for item in (*changed, *self._made):
            if key := keys.get(item.key_id):
                status = statuses[key] if item is self._after[key] else "ARCHIVED"
                sources = items.last_sources(self._conn, item, LOGGED_SOURCES)
                lines.append(log_line(item, self._logged[key].export.record_type, key[1], status, sources))
        return lines


def write(lines: Iterable[str]) -> None:
    # The process's own stream: a Celery worker swaps sys.stderr for a logger, which would put a prefix on each line.
    if stream := sys.__stderr__:
        with suppress(OSError, ValueError):  # A closed pipe must not stop events from being applied.
            for line in lines:
                # One write for each line, so that the lines of two workers do not run into each other.
                stream.write(line + "\n")
                stream.flush()
