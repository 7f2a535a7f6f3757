"""Reads canonical items, and the feed of item events."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.items import ARCHIVED_EVENT, Item, compose_record
from errmgr.domain.masking import mask_body
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.domain.trace_keys import SHOWN
from errmgr.services.context import Context
from errmgr.store import event_bodies, flows
from errmgr.store.errors import AnyRow
from errmgr.store.tracing import items
from errmgr.store.tracing.items import Found, Source

FILTERS = {"flow": "flow", "traceKey": "trace_key", "batchId": "batch_id", "traceId": "trace_id", "uuid": "uuid"}
MAX_PAGE_SIZE = 5_000

# A page ends early where its items have this many raw sources between them, or their records this many bytes.
_PAGE_SOURCES = 200_000
_PAGE_BYTES = 16 * 1024 * 1024


class CanonicalItem(Shape):
    uuid: str
    id: int
    action: int
    flow: str
    trace_key: str
    status: str
    batch_id: str | None
    trace_id: str | None
    occurred_at: datetime
    """When the latest of its raw items occurred."""
    merged_from: list[int]
    """The ids of the two originals, where it came of a merge."""
    raw_sources: list[int]
    """Its raw items, for `GET /events/{id}`."""
    record: Any


class ItemPage(Shape):
    items: list[CanonicalItem]
    next_cursor: str | None


class ItemEvent(Shape):
    id: int
    type: str
    flow: str
    fired_at: datetime
    uuid: str
    """The archived item's. A raw item has no other UUID than the one that it gets here."""
    batch_id: str | None
    trace_id: str | None
    into_uuid: str
    """The item that took its place."""
    raw_source: int | None
    """The raw item's event, where it is a raw item that was archived."""


class ItemEventPage(Shape):
    events: list[ItemEvent]
    next_cursor: str | None
    """Null on an empty page. To wait for more, ask again with the cursor that gave it."""


def list_items(
    ctx: Context, wanted: Mapping[str, str], limit: int = MAX_PAGE_SIZE, before: int | None = None
) -> ItemPage:
    """`wanted` has the names of FILTERS."""
    _check_limit(limit)
    given = {FILTERS[name]: value.strip().lower() if name == "uuid" else value for name, value in wanted.items()}
    with ctx.database.read() as conn:
        found = items.find(conn, given, before, limit + 1)
        fitting = event_bodies.within(((n, f.item.raw_count) for n, f in enumerate(found[:limit])), _PAGE_SOURCES)
        page = _whole(conn, found[: len(fitting)])
    return ItemPage(page, str(page[-1].id) if len(page) < len(found) else None)


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE_SIZE:
        raise InvalidInput("limit", f"must be from 1 to {MAX_PAGE_SIZE:,}, not {limit}")


def _whole(conn: Connection, found: Sequence[Found]) -> list[CanonicalItem]:
    by_key = items.sources(conn, [f.item for f in found])
    own = [_own(f.item, by_key[f.item.key_id]) for f in found]
    telling = [_telling(sources) for sources in own]
    sizes = items.body_sizes(conn, {id_ for ids in telling for id_ in ids})
    fitting = event_bodies.within(((n, sum(map(sizes.__getitem__, ids))) for n, ids in enumerate(telling)), _PAGE_BYTES)
    found = found[: len(fitting)]
    bodies = event_bodies.bodies(conn, sorted({id_ for ids in telling[: len(found)] for id_ in ids}))
    records = {id_: jsontext.loads_exact(mask_body(body)).get("record") for id_, body in bodies}
    statuses = items.statuses(conn, {(f.item.flow_id, f.key) for f in found if f.live})
    return [
        CanonicalItem(
            uuid=item.uuid,
            id=item.id,
            action=item.action,
            flow=flow,
            trace_key=key[:SHOWN],
            status=statuses[item.flow_id, key] if live else "ARCHIVED",
            batch_id=item.batch_id,
            trace_id=item.trace_id,
            occurred_at=to_datetime(item.occurred_at),
            merged_from=[item.earlier_id, item.id - 1] if item.earlier_id else [],
            raw_sources=[source.id for source in sources],
            record=compose_record(records[id_] for id_ in ids),
        )
        for (item, flow, key, live), sources, ids in zip(found, own, telling, strict=False)
    ]


def _own(item: Item, sources: list[Source]) -> list[Source]:
    start = bisect_left(sources, item.first_raw_id, key=lambda source: source.id)
    return sources[start : bisect_right(sources, item.last_raw_id, key=lambda source: source.id)]


def _telling(sources: list[Source]) -> list[int]:
    """The latest raw item of each shape, earliest first. Nothing of the others is left in the record."""
    latest: dict[bytes, int] = {}
    for source in sorted(sources, key=lambda source: source.occurred_at)[::-1]:
        latest.setdefault(source.shape, source.id)
    return list(latest.values())[::-1]


def list_events(ctx: Context, flow: str | None, limit: int = MAX_PAGE_SIZE, after: int = 0) -> ItemEventPage:
    _check_limit(limit)
    with ctx.database.read() as conn:
        flow_id = None if flow is None else flows.flow_id(conn, flow) or 0
        events = [item_event(row) for row in items.feed(conn, flow_id, after, limit)]
    return ItemEventPage(events, str(events[-1].id) if events else None)


def item_event(row: AnyRow) -> ItemEvent:
    ids = row.uuid, row.batch_id, row.trace_id, row.into_uuid, row.raw_id
    return ItemEvent(row.id, ARCHIVED_EVENT, row.flow, to_datetime(row.at), *ids)
