"""Finds the events behind an error, a batch or an origin."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, func, select, text

from errmgr.domain.text import digest
from errmgr.domain.trace_keys import SHOWN
from errmgr.store.conditions import IS_ERROR
from errmgr.store.errors import AnyRow
from errmgr.store.sql import among, fetch_ids, unindexed
from errmgr.store.tables import errors, events, flows, steps
from errmgr.store.tables.core import WITH_ORIGIN
from errmgr.store.tables.tracing import batch_steps, item_keys, items
from errmgr.store.tracing.items import SUCCESSES

_PLACES = flows.c.name.label("flow"), steps.c.name.label("step")
_MOST_BATCH_EVENTS = 20_000


def last_success(conn: Connection, error: AnyRow) -> int | None:
    """At the error's step, about its child or its whole record."""
    about = events.c.child == error.child if error.child else events.c.child.is_(None)
    if error.record_key is not None:
        about = (events.c.record_key == error.record_key) & (about | events.c.child.is_(None))
    query = select(events.c.id).where(
        events.c.lookup_key == error.lookup_key, events.c.step_id == error.step_id, events.c.type.in_(SUCCESSES), about
    )
    return conn.execute(query.order_by(events.c.occurred_at.desc(), events.c.id.desc()).limit(1)).scalar()


def raw_events(conn: Connection, ids: Collection[int]) -> dict[int, AnyRow]:
    query = select(*events.c["id", "occurred_at", "batch_id", "trace_id"]).where(among(conn, events.c.id, ids))
    return {row.id: row for row in conn.execute(query)}


def steps_of_batch(conn: Connection, name: str) -> Sequence[AnyRow]:
    """In each flow's order of steps."""
    query = select(batch_steps, steps.c.flow_id, *_PLACES).select_from(batch_steps.join(steps).join(flows))
    query = query.where(batch_steps.c.name_digest == digest(name))
    return conn.execute(query.order_by(flows.c.name, batch_steps.c.exported == 0, steps.c.id)).all()


def recent_batches(conn: Connection, flow: str | None, limit: int) -> Sequence[AnyRow]:
    """The batches that began last, each with its flow and its totals."""
    newest = select(batch_steps.c.name_digest).order_by(batch_steps.c.id.desc()).limit(limit * 10)
    of_flow = (
        [] if flow is None else [steps.c.flow_id.in_(select(flows.c.id).where(flows.c.name == flow).correlate(None))]
    )
    if of_flow:
        newest = newest.where(batch_steps.c.step_id.in_(select(steps.c.id).where(*of_flow).correlate(None)))
    sums = [func.sum(batch_steps.c[name]).label(name) for name in ("exported", "successes", "errors")]
    query = select(batch_steps.c.name, _PLACES[0], *sums, func.max(batch_steps.c.last_at).label("last_at"))
    query = query.select_from(batch_steps.join(steps).join(flows))
    query = query.where(batch_steps.c.name_digest.in_(newest.correlate(None)), *of_flow)
    query = query.group_by(batch_steps.c.name, flows.c.name)
    return conn.execute(query.order_by(func.min(batch_steps.c.id).desc()).limit(limit)).all()


def exported_keys(conn: Connection, flow_id: int, batch: str, after: int, limit: int) -> Sequence[AnyRow]:
    """The composed items of a batch in order, each as its id and its record's key."""
    composed = items.c.batch_id == batch, items.c.earlier_id.is_(None), unindexed(conn, items.c.flow_id) == flow_id
    ids = select(items.c.id).where(*composed, items.c.id > after).order_by(items.c.id).limit(limit)
    query = select(items.c.id, item_keys.c.record_key).join_from(items, item_keys, item_keys.c.id == items.c.key_id)
    return conn.execute(query.where(among(conn, items.c.id, conn.scalars(ids).all())).order_by(items.c.id)).all()


def _errors_of_batch(conn: Connection, batch: str, places: Sequence[AnyRow]) -> Select[*tuple[Any, ...]]:
    at_steps = among(conn, unindexed(conn, events.c.step_id), [place.step_id for place in places])
    source = events.join(errors, errors.c.id == events.c.id)
    return select().select_from(source).where(events.c.batch_id == batch, IS_ERROR, at_steps)


def error_counts(conn: Connection, batch: str, places: Sequence[AnyRow]) -> Counter[tuple[int, str]]:
    """By step id and status. `places` come from `steps_of_batch`."""
    group = errors.c.step_id, errors.c.status
    query = _errors_of_batch(conn, batch, places).add_columns(*group, func.count()).group_by(*group)
    return Counter({(step_id, status): count for step_id, status, count in conn.execute(query)})


def failing_keys(conn: Connection, batch: str, places: Sequence[AnyRow], limit: int) -> list[str]:
    """The records of the batch's newest unresolved errors."""
    query = _errors_of_batch(conn, batch, places).add_columns(events.c.record_key)
    query = query.where(errors.c.resolved_at.is_(None), events.c.record_key.is_not(None))
    return list(dict.fromkeys(conn.scalars(query.order_by(events.c.id.desc()).limit(limit))))


def events_in_batch(conn: Connection, batch: str, places: Sequence[AnyRow], keys: Collection[str]) -> Sequence[AnyRow]:
    """What the batch did with these records."""
    query = select(*events.c["id", "step_id", "record_key", "type"], errors.c.status)
    query = query.outerjoin_from(events, errors, errors.c.id == events.c.id).where(
        events.c.lookup_key.is_not(None),
        among(conn, events.c.lookup_key, {key[:SHOWN] for key in keys}),
        events.c.step_id.in_([place.step_id for place in places]),
        events.c.occurred_at.between(min(p.first_at for p in places), max(p.last_at for p in places)),
        unindexed(conn, events.c.batch_id) == batch,
    )
    return conn.execute(query.limit(_MOST_BATCH_EVENTS)).all()


def newest_with_origin(conn: Connection, limit: int) -> list[int]:
    """The errors that name an origin store or row, whatever their status, in no order."""
    query = select(events.c.id).where(text(f"({WITH_ORIGIN})"), IS_ERROR)
    return fetch_ids(conn, query.order_by(events.c.id.desc()).limit(limit))


def origin_groups(conn: Connection, ids: Collection[int]) -> Sequence[AnyRow]:
    """These errors by origin store, row and column: how many, and the id of the newest."""
    cell = events.c["origin_id", "origin_row_identity", "origin_column_id"]
    query = select(*cell, func.count().label("errors"), func.max(events.c.id).label("newest"))
    query = query.where(among(conn, events.c.id, ids), text(f"({WITH_ORIGIN})"))
    return conn.execute(query.group_by(*cell)).all()


def errors_with(conn: Connection, values: Mapping[str, str]) -> list[str]:
    """The columns of `values` in which some error has that value."""
    found = [select(1).where(events.c[name] == value, IS_ERROR).exists() for name, value in values.items()]
    return [name for name, present in zip(values, conn.execute(select(*found)).one(), strict=True) if present]
