"""Writes and reads canonical items and their raw items."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, delete, select, tuple_

from errmgr.domain.items import Archival, Item, shape
from errmgr.domain.text import digest
from errmgr.domain.trace_keys import SHOWN
from errmgr.store import remnants
from errmgr.store.errors import AnyRow
from errmgr.store.event_bodies import BODY_SIZE
from errmgr.store.sql import Condition, among, insert_rows, unindexed, update_rows, upsert
from errmgr.store.tables import errors, events, flows, steps
from errmgr.store.tables.tracing import item_counters, item_events, item_keys, items, raw_items

SUCCESSES = ("success", "retry_success")

Key = tuple[int, str]
"""A flow's id and a record's key."""

_ITEM = items.c[Item.__struct_fields__]
_FOUND = select(*_ITEM, flows.c.name, item_keys.c.record_key, item_keys.c.live_id).select_from(
    items.join(item_keys, item_keys.c.id == items.c.key_id).join(flows, flows.c.id == items.c.flow_id)
)


class Found(NamedTuple):
    item: Item
    flow: str
    key: str
    live: bool


class Source(NamedTuple):
    id: int
    occurred_at: int
    shape: bytes


def flows_by_step(conn: Connection, step_ids: Collection[int]) -> dict[int, tuple[int, bool]]:
    """Each step's flow, and whether that has any item."""
    has_items = select(1).where(items.c.flow_id == steps.c.flow_id).exists()
    rows = conn.execute(select(steps.c.id, steps.c.flow_id, has_items).where(among(conn, steps.c.id, step_ids)))
    return {step_id: (flow_id, bool(has)) for step_id, flow_id, has in rows}


def live(conn: Connection, keys: Collection[Key]) -> dict[Key, Item]:
    found: dict[Key, Item] = {}
    for flow_id, names in _by_flow(keys).items():
        query = select(item_keys.c.record_key, *_ITEM).join_from(item_keys, items, items.c.id == item_keys.c.live_id)
        query = query.where(
            among(conn, item_keys.c.lookup_key, {name[:SHOWN] for name in names}),
            item_keys.c.flow_id == flow_id,
            among(conn, unindexed(conn, item_keys.c.tail), {_tail(name) for name in names}),
        )
        found |= {(flow_id, row[0]): Item(*row[1:]) for row in conn.execute(query).all() if row[0] in names}
    return found


def _by_flow(keys: Collection[Key]) -> dict[int, set[str]]:
    names = defaultdict(set)
    for flow_id, name in keys:
        names[flow_id].add(name)
    return names


def _tail(key: str) -> str:
    return digest(key).hex() if len(key) > SHOWN else ""


def counters(conn: Connection) -> tuple[int, int, int]:
    """The last numbers given to an item, a composition and an item event."""
    row = conn.execute(select(*item_counters.c["item", "action", "item_event"])).first()
    return (row[0], row[1], row[2]) if row else (0, 0, 0)


def add(
    conn: Connection,
    made: Sequence[Item],
    raws: Sequence[tuple[int, int, int, bytes]],
    archivals: Sequence[Archival],
    last_event: int,
    now: int,
) -> None:
    """`raws` are rows of raw_items."""
    insert_rows(conn, items, _columns(Item.__struct_fields__, [msgspec.structs.astuple(item) for item in made]))
    insert_rows(conn, raw_items, _columns(raw_items.c.keys(), raws))
    fired = [(id_, now, *msgspec.structs.astuple(event)) for id_, event in enumerate(archivals, last_event + 1)]
    insert_rows(conn, item_events, _columns(("id", "at", *Archival.__struct_fields__), fired))
    last = {"item": made[-1].id, "action": made[-1].action, "item_event": last_event + len(fired)}
    conn.execute(
        upsert(conn, item_counters).values(id=1, **last).on_conflict_do_update(index_elements=["id"], set_=last)
    )


def set_live(conn: Connection, before: Mapping[Key, Item], after: Mapping[Key, Item]) -> None:
    moved = [(item.key_id, item.id) for key, item in after.items() if before.get(key, item) is not item]
    update_rows(conn, item_keys, ("live_id",), moved)
    new = [
        (item.key_id, flow_id, item.id, name[:SHOWN], _tail(name), name)
        for (flow_id, name), item in after.items()
        if (flow_id, name) not in before
    ]
    insert_rows(conn, item_keys, _columns(item_keys.c.keys(), new))


def _columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Sequence[Any]]:
    return dict(zip(names, zip(*rows, strict=True), strict=True)) if rows else {}


def statuses(conn: Connection, keys: Collection[Key]) -> dict[Key, str]:
    """What each record's live item says. It is derived, so no action on an error can leave it stale."""
    found = dict.fromkeys(keys, "PENDING")
    for flow_id, names in _by_flow(keys).items():
        step_ids = list(conn.scalars(select(steps.c.id).where(steps.c.flow_id == flow_id)))
        lookups = {name[:SHOWN] for name in names}
        # One probe for each key, which ends at its first success however long the history is.
        succeeded = select(1).where(
            events.c.lookup_key == item_keys.c.lookup_key,
            events.c.step_id.in_(step_ids),
            events.c.type.in_((*SUCCESSES, remnants.SUCCESS, remnants.RETRY_SUCCESS)),
            events.c.record_key == item_keys.c.record_key,
        )
        passed = select(item_keys.c.record_key).where(
            among(conn, item_keys.c.lookup_key, lookups),
            item_keys.c.flow_id == flow_id,
            succeeded.limit(1).scalar_subquery().is_not(None),
        )
        failing = select(events.c.record_key).join_from(errors, events, events.c.id == errors.c.id)
        failing = failing.distinct().where(
            errors.c.caught_by.is_(None),
            errors.c.lookup_key.is_not(None),
            among(conn, errors.c.lookup_key, lookups),
            errors.c.step_id.in_(step_ids),
            errors.c.resolved_at.is_(None),
        )
        for status, query in (("SUCCESS", passed), ("ERROR", failing)):
            found |= {(flow_id, name): status for name in conn.scalars(query).all() if name in names}
    return found


def find(conn: Connection, wanted: Mapping[str, str], before: int | None, limit: int) -> list[Found]:
    """Newest first. `wanted` may hold uuid, trace_key, trace_id, batch_id and flow."""
    conditions: list[Condition] = [] if before is None else [items.c.id < before]
    # Only the narrowest may use its index.
    leader = next((name for name in ("uuid", "trace_key", "trace_id", "batch_id") if name in wanted), "flow")
    for name, value in wanted.items():
        column = items.c[{"trace_key": "key_id", "flow": "flow_id"}.get(name, name)]
        target = column if name == leader else unindexed(conn, column)
        if name == "flow":
            conditions.append(
                target == select(flows.c.id).where(flows.c.name == value).correlate(None).scalar_subquery()
            )
        elif name == "trace_key":
            conditions.append(target.in_(_keys_named(value)))
        else:
            conditions.append(target == value if value else target.is_(None))
    ids = select(items.c.id).where(*conditions).order_by(items.c.id.desc()).limit(limit)
    return by_id(conn, conn.scalars(ids).all())


def _keys_named(key: str) -> Select[int]:
    query = select(item_keys.c.id).where(item_keys.c.lookup_key == key[:SHOWN])
    return query.where(item_keys.c.tail == _tail(key)) if len(key) > SHOWN else query


def by_id(conn: Connection, ids: Collection[int]) -> list[Found]:
    rows = conn.execute(_FOUND.where(among(conn, items.c.id, ids)).order_by(items.c.id.desc())).all()
    return [Found(Item(*row[:-3]), row[-3], row[-2], row[-1] == row[0]) for row in rows]


def newest_of_key(conn: Connection, key_id: int, limit: int) -> list[Item]:
    query = select(*_ITEM).where(items.c.key_id == key_id).order_by(items.c.id.desc()).limit(limit)
    return [Item(*row) for row in conn.execute(query)]


def sources(conn: Connection, wanted: Collection[Item]) -> dict[int, list[Source]]:
    """By key id and in order of arrival, the raw items of these items, and perhaps some between them."""
    found = defaultdict(list)
    if wanted:
        span = min(item.first_raw_id for item in wanted), max(item.last_raw_id for item in wanted)
        query = select(raw_items).where(
            among(conn, raw_items.c.key_id, {item.key_id for item in wanted}), raw_items.c.event_id.between(*span)
        )
        for key_id, *source in conn.execute(query.order_by(*raw_items.primary_key)).all():
            found[key_id].append(Source(*source))
    return found


def body_sizes(conn: Connection, ids: Collection[int]) -> dict[int, int]:
    rows = conn.execute(select(events.c.id, BODY_SIZE).where(among(conn, events.c.id, ids))).all()
    return {id_: size for id_, size in rows}  # noqa: C416


def last_sources(conn: Connection, item: Item, limit: int) -> list[int]:
    """Oldest first."""
    if item.raw_count == 1:
        return [item.last_raw_id]
    its_own = raw_items.c.key_id == item.key_id, raw_items.c.event_id.between(item.first_raw_id, item.last_raw_id)
    query = select(raw_items.c.event_id).where(*its_own).order_by(raw_items.c.event_id.desc()).limit(limit)
    return sorted(conn.scalars(query))


def last_export(conn: Connection, key_id: int, upto: tuple[int, int] | None = None) -> int | None:
    """The key's latest raw item that has a record, by time and then arrival. `upto` is such a time and id."""
    position = raw_items.c.occurred_at, raw_items.c.event_id
    query = select(raw_items.c.event_id).where(raw_items.c.key_id == key_id, raw_items.c.shape != shape(None))
    if upto:
        query = query.where(tuple_(*position) <= upto)
    return conn.execute(query.order_by(*(part.desc() for part in position)).limit(1)).scalar()


def key_has_trace(conn: Connection, key_id: int, trace_id: str) -> bool:
    query = select(items.c.id).where(items.c.key_id == key_id, unindexed(conn, items.c.trace_id) == trace_id)
    return conn.scalar(query.order_by(items.c.id.desc()).limit(1)) is not None


def feed(conn: Connection, flow_id: int | None, after: int, limit: int, upto: int | None = None) -> Sequence[AnyRow]:
    query = select(item_events, flows.c.name.label("flow")).join(flows, flows.c.id == item_events.c.flow_id)
    query = query.where(item_events.c.id > after)
    if flow_id is not None:
        query = query.where(item_events.c.flow_id == flow_id)
    if upto is not None:
        query = query.where(item_events.c.id <= upto)
    return conn.execute(query.order_by(item_events.c.id).limit(limit)).all()


def remove_flow(conn: Connection, flow_id: int) -> None:
    keys = select(items.c.key_id).where(items.c.flow_id == flow_id)
    conn.execute(delete(raw_items).where(raw_items.c.key_id.in_(keys)))
    conn.execute(delete(item_keys).where(item_keys.c.id.in_(keys)))
    for table in (items, item_events):
        conn.execute(delete(table).where(table.c.flow_id == flow_id))
