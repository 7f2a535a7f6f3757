"""Totals, read from the tallies, the trends and the runs."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, literal_column, select

from errmgr.domain.resolution import REASONS
from errmgr.store.errors import AnyRow
from errmgr.store.sql import Condition, among, fetch_by_digest, unindexed
from errmgr.store.tables import flows, runs, steps, tallies, trends


def _sum_where(condition: Condition) -> ColumnElement[Any]:
    return func.sum(case((condition, tallies.c["count"]), else_=0))


def _steps_of(flow: str) -> Select[int]:
    return select(steps.c.id).join_from(steps, flows).where(flows.c.name == flow)


def by_step(conn: Connection, flow: str | None, statuses: Sequence[str]) -> dict[tuple[int | None, str], int]:
    """By step id and status."""
    sums = (_sum_where(tallies.c.status == status) for status in statuses)
    query = select(tallies.c.step_id, *sums).group_by(tallies.c.step_id)
    query = query.where(unindexed(conn, tallies.c.status).in_(statuses), tallies.c["count"] > 0)
    if flow is not None:
        query = query.where(tallies.c.step_id.in_(_steps_of(flow)))
    return {
        (step_id, status): int(count)
        for step_id, *counts in conn.execute(query)
        for status, count in zip(statuses, counts, strict=True)
    }


def by_reason(conn: Connection, flow: str | None) -> dict[str, int]:
    """The resolved errors."""
    query = select(*(_sum_where(tallies.c.reason == reason) for reason in REASONS))
    if flow is not None:
        query = query.where(tallies.c.step_id.in_(_steps_of(flow)))
    counts = conn.execute(query.where(tallies.c.status == "resolved")).one()
    return {reason: int(count or 0) for reason, count in zip(REASONS, counts, strict=True)}


def by_hour(conn: Connection, hours: range, flow: str | None, cause_id: int | None) -> Sequence[AnyRow]:
    """Rows of hour, occurred and resolved."""
    query = select(trends.c.hour, func.sum(trends.c.occurred), func.sum(trends.c.resolved)).group_by(trends.c.hour)
    if cause_id is not None:
        query = query.where(trends.c.cause_id == cause_id)
    elif flow is not None:
        query = query.where(trends.c.step_id.in_(_steps_of(flow)))
    return conn.execute(query.where(trends.c.hour >= hours.start, trends.c.hour < hours.stop)).all()


def by_cause_and_part(conn: Connection, cause_ids: Collection[int], hours: range) -> Sequence[AnyRow]:
    """Rows of cause id, the number of a step of `hours`, and how many errors occurred in it."""
    part = (trends.c.hour - literal_column(str(hours.start))).self_group().op("/")(literal_column(str(hours.step)))
    query = select(trends.c.cause_id, part, func.sum(trends.c.occurred)).group_by(trends.c.cause_id, part)
    within = trends.c.hour >= hours.start, trends.c.hour < hours.stop
    return conn.execute(query.where(among(conn, trends.c.cause_id, cause_ids), *within)).all()


def newest_runs(conn: Connection, flow: str, limit: int) -> Sequence[AnyRow]:
    """A row for each step of the flow's runs that reported last, up to `limit` runs."""
    of_flow = runs.c.step_id.in_(_steps_of(flow))
    # A flow may have a run a minute for years. Each step's index tells how far back its newest ones reach.
    own = runs.alias()
    reach = select(own.c.last_at).where(own.c.step_id == steps.c.id).order_by(own.c.last_at.desc())
    since = conn.scalar(_steps_of(flow).with_only_columns(func.max(reach.offset(limit - 1).limit(1).scalar_subquery())))
    recent = select(runs.c.name_digest).where(of_flow, *([] if since is None else [runs.c.last_at >= since]))
    newest = recent.group_by(runs.c.name_digest).order_by(func.max(runs.c.last_at).desc(), func.max(runs.c.id).desc())
    rows = select(runs, steps.c.name.label("step")).join_from(runs, steps).where(of_flow)
    return fetch_by_digest(conn, rows, runs.c.name_digest, conn.scalars(newest.limit(limit)).all())
