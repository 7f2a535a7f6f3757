"""Canonical items: how the raw items of one key compose and merge, and the line that logs an item."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import msgspec
from uuid_utils import uuid7

from errmgr.domain.text import digest

ARCHIVED_EVENT = "ArchivedCanonicalItemEvent"
LOGGED_SOURCES = 100

_BARE = re.compile(r"[^\s'\\]+")


class Raw(msgspec.Struct, gc=False):
    """An `exported` event."""

    occurred_at: int
    id: int
    batch_id: str | None
    trace_id: str | None


class Item(msgspec.Struct, gc=False):
    """It never changes. Its raw items are those of its key from `first_raw_id` to `last_raw_id`."""

    id: int
    uuid: str
    action: int
    key_id: int
    flow_id: int
    earlier_id: int | None
    """The live item that was merged into this one. The other original is the item just before this one."""
    first_raw_id: int
    last_raw_id: int
    raw_count: int
    occurred_at: int
    batch_id: str | None
    trace_id: str | None


class Archival(msgspec.Struct, gc=False):
    flow_id: int
    uuid: str
    into_uuid: str
    raw_id: int | None
    batch_id: str | None
    trace_id: str | None


def new_uuid() -> str:
    # Version 7 rises with time, which keeps an index's new entries together. The rest is random, so no store is asked.
    return str(uuid7())


class Composer:
    """Makes items, numbered on from the given ones."""

    def __init__(self, last_item: int, last_action: int) -> None:
        self._ids, self._actions = count(last_item + 1), count(last_action + 1)
        self.items: list[Item] = []
        self.archivals: list[Archival] = []

    def compose(self, flow_id: int, group: Sequence[Raw], live: Item | None, *, with_events: bool) -> Item:
        """Takes one request's raw items of a key, in order, and the key's live item. Returns its next live item."""
        last = group[0] if len(group) == 1 else max(group, key=lambda raw: (raw.occurred_at, raw.id))
        action, key_id = next(self._actions), live.key_id if live else group[0].id
        sources = group[0].id, group[-1].id, len(group)
        ids = last.occurred_at, last.batch_id, last.trace_id
        composed = Item(next(self._ids), new_uuid(), action, key_id, flow_id, None, *sources, *ids)
        self.items.append(composed)
        if with_events and any(raw.batch_id != last.batch_id for raw in group):
            self.archivals += [
                Archival(flow_id, new_uuid(), composed.uuid, r.id, r.batch_id, r.trace_id) for r in group
            ]
        if live is None:
            return composed

        if live.occurred_at > composed.occurred_at:
            ids = live.occurred_at, live.batch_id, live.trace_id
        sources = live.first_raw_id, composed.last_raw_id, live.raw_count + composed.raw_count
        merged = Item(next(self._ids), new_uuid(), action, key_id, flow_id, live.id, *sources, *ids)
        self.items.append(merged)
        if with_events:
            for original in (live, composed):
                self.archivals.append(
                    Archival(flow_id, original.uuid, merged.uuid, None, original.batch_id, original.trace_id)
                )
        return merged


def shape(record: object) -> bytes:
    """Equal for records of which the later leaves nothing of the earlier, so only the later needs to be read."""
    return digest(sorted(record))[:8] if isinstance(record, dict) else b"none" if record is None else b"array"


def compose_record(records: Iterable[Any]) -> Any:
    """Later top-level fields win. An array has no fields, so it replaces what came before, and is replaced whole."""
    composed: Any = None
    for record in records:
        if isinstance(record, dict) and isinstance(composed, dict):
            composed.update(record)
        elif record is not None:
            composed = dict(record) if isinstance(record, dict) else record
    return composed


def log_line(item: Item, record_type: str | None, key: str, status: str, sources: Sequence[int]) -> str:
    kind = "".join(_escaped(record_type or "Item").split())
    return (
        f"GLOBAL Canonical{kind} uuid={item.uuid} id={item.id} action={item.action} status={status} "
        f"integrationKey='{_escaped(key)}' rawSources=[{','.join(map(str, sources))}] "
        f"traceId={_word(item.trace_id)} batchId={_word(item.batch_id)}"
    )


def _word(text: str | None) -> str:
    if text is None:
        return "null"
    return text if text.isprintable() and _BARE.fullmatch(text) and text != "null" else f"'{_escaped(text)}'"


def _escaped(text: str) -> str:
    """Keeps a producer's text from ending the line or its quotes."""
    text = text.replace("\\", "\\\\").replace("'", "\\'")
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
