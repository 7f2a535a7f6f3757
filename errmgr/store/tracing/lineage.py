"""Finds the events behind an error, a batch or an origin."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, Subquery, func, select, text

from errmgr.domain.text import digest
from errmgr.domain.trace_keys import SHOWN
from errmgr.store import tables as t
from errmgr.store.errors import AnyRow
from errmgr.store.matches import IS_ERROR
from errmgr.store.sql import among, unindexed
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
    return conn.scalar(query.order_by(events.c.occurred_at.desc(), events.c.id.desc()).limit(1))


def raw_events(conn: Connection, ids: Collection[int]) -> dict[int, AnyRow]:
    query = select(*events.c["id", "occurred_at", "batch_id", "trace_id"]).where(among(conn, events.c.id, ids))
    return {row.id: row for row in conn.execute(query)}


def steps_of_batch(conn: Connection, name: str, flow: str | None = None) -> Sequence[AnyRow]:
    """In each flow's order of steps."""
    query = select(batch_steps, steps.c.flow_id, *_PLACES).select_from(batch_steps.join(steps).join(flows))
    query = query.where(batch_steps.c.name_digest == digest(name))
    if flow is not None:
        query = query.where(flows.c.name == flow)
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


def record_keys(conn: Connection, ids: Sequence[int]) -> list[str]:
    """Of these events, in their order and each once."""
    rows = conn.execute(select(events.c.id, events.c.record_key).where(among(conn, events.c.id, ids)))
    keys = {id_: key for id_, key in rows}  # noqa: C416
    return list(dict.fromkeys(key for id_ in ids if (key := keys[id_])))


def events_in_batch(conn: Connection, batch: str, places: Sequence[AnyRow], keys: Collection[str]) -> Sequence[AnyRow]:
    """What the batch did with these records. `places` come from `steps_of_batch`."""
    query = select(*events.c["id", "step_id", "record_key", "type"], errors.c.status)
    query = query.outerjoin_from(events, errors, errors.c.id == events.c.id).where(
        events.c.lookup_key.is_not(None),
        among(conn, events.c.lookup_key, {key[:SHOWN] for key in keys}),
        events.c.step_id.in_([place.step_id for place in places]),
        events.c.occurred_at.between(min(p.first_at for p in places), max(p.last_at for p in places)),
        unindexed(conn, events.c.batch_id) == batch,
    )
    return conn.execute(query.limit(_MOST_BATCH_EVENTS)).all()


def errors_by_step(conn: Connection, counts: Subquery) -> Sequence[AnyRow]:
    """Takes `Matches.counts`. Returns rows of step id, status and count."""
    source = counts.join(t.cohorts, t.cohorts.c.id == counts.c.cohort_id).join(t.causes)
    query = select(t.causes.c.step_id, counts.c.status, func.sum(counts.c["count"])).select_from(source)
    return conn.execute(query.group_by(t.causes.c.step_id, counts.c.status)).all()


def newest_with_origin(conn: Connection, limit: int) -> list[int]:
    """The errors that name an origin store or row, whatever their status."""
    query = select(events.c.id).where(text(f"({WITH_ORIGIN})"), IS_ERROR)
    return list(conn.scalars(query.order_by(events.c.id.desc()).limit(limit)))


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
