"""Finds the events of one trace key, across all steps."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, select, true, tuple_

from errmgr.domain.trace_keys import lookup_keys
from errmgr.store.conditions import with_trace_key
from errmgr.store.errors import AnyRow
from errmgr.store.matches import Position
from errmgr.store.remnants import IS_WHOLE
from errmgr.store.sql import among, is_sqlite
from errmgr.store.tables import causes, cohorts, errors, events, flows, runs, steps


def positions(conn: Connection, key: str, flow: str | None, before: Position | None, limit: int) -> list[Position]:
    """Newest first. The index is in order of time only within a step, so each step gives its own newest."""
    position = events.c.occurred_at, events.c.id
    found: list[Position] = []
    for lookup_key in lookup_keys(key):
        newest = select(*position).where(events.c.lookup_key == lookup_key, events.c.step_id == steps.c.id)
        newest = (
            newest.where(IS_WHOLE, *with_trace_key(key)[1:]).order_by(*(part.desc() for part in position)).limit(limit)
        )
        if before:
            newest = newest.where(events.c.occurred_at <= before[0], tuple_(*position) < before)
        if is_sqlite(conn):
            each = events.alias()
            source = steps.join(each, each.c.id.in_(newest.with_only_columns(events.c.id).correlate(steps)))
        else:
            each = newest.lateral()  # type: ignore[assignment]
            source = steps.join(each, true())
        query = select(each.c.occurred_at, each.c.id).select_from(source)
        if flow is not None:
            query = query.where(steps.c.flow_id.in_(select(flows.c.id).where(flows.c.name == flow)))
        found += map(tuple, conn.execute(query.order_by(each.c.occurred_at.desc(), each.c.id.desc()).limit(limit)))
    return sorted(found, reverse=True)[:limit]


def listed(conn: Connection, ids: Collection[int], message_length: int) -> Sequence[AnyRow]:
    source = (
        steps.join(flows)
        .join(events, events.c.step_id == steps.c.id)
        .outerjoin(runs, runs.c.id == events.c.run_id)
        .outerjoin(errors, errors.c.id == events.c.id)
        .outerjoin(cohorts, cohorts.c.id == errors.c.cohort_id)
        .outerjoin(causes, causes.c.id == cohorts.c.cause_id)
    )
    query = select(
        *events.c["id", "type", "occurred_at", "trace_key", "record_key"],
        func.substr(events.c.message, 1, message_length).label("message"),
        *errors.c["status", "resolved_reason", "failures"],
        cohorts.c.cause_id,
        causes.c.code,
        flows.c.name.label("flow"),
        steps.c.name.label("step"),
        runs.c.name.label("run"),
    )
    return conn.execute(query.select_from(source).where(among(conn, events.c.id, ids))).all()


def standing(conn: Connection, key: str, flow: str | None, limit: int) -> list[str]:
    """The status of each of the key's unresolved errors, up to `limit`."""
    its_key = select(1).where(events.c.id == errors.c.id, *with_trace_key(key)[1:]).exists()
    query = select(errors.c.status).where(
        errors.c.caught_by.is_(None),
        errors.c.lookup_key.is_not(None),
        errors.c.lookup_key.in_(lookup_keys(key)),
        errors.c.resolved_at.is_(None),
        its_key,
    )
    if flow is not None:
        query = query.where(errors.c.step_id.in_(select(steps.c.id).join(flows).where(flows.c.name == flow)))
    return list(conn.scalars(query.limit(limit)))
