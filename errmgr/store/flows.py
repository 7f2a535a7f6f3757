"""Flows, their steps and the versions of their settings."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, func, insert, select

from errmgr.store import tables as t
from errmgr.store.sql import among, fetch_plain, insert_rows
from errmgr.store.tables.retries import batches
from errmgr.store.tracing import items

Place = tuple[str, str]
"""A flow's name and a step's name."""


def flow_id(conn: Connection, name: str) -> int | None:
    return conn.execute(select(t.flows.c.id).where(t.flows.c.name == name)).scalar()


def names(conn: Connection) -> list[str]:
    return sorted(conn.scalars(select(t.flows.c.name)), key=str.casefold)


def step_ids(conn: Connection, flow_names: Collection[str] | None = None) -> dict[Place, int]:
    """In the order in which the steps were first seen."""
    query = select(t.flows.c.name, t.steps.c.name, t.steps.c.id).join_from(t.steps, t.flows).order_by(t.steps.c.id)
    if flow_names is not None:
        query = query.where(among(conn, t.flows.c.name, flow_names))
    return {(flow, step): step_id for flow, step, step_id in conn.execute(query)}


def ensure_flows(conn: Connection, flow_names: Collection[str]) -> dict[str, int]:
    query = select(t.flows.c.name, t.flows.c.id).where(among(conn, t.flows.c.name, flow_names))
    known = set(conn.scalars(query))
    insert_rows(conn, t.flows, {"name": [name for name in flow_names if name not in known]})
    return {name: id_ for name, id_ in conn.execute(query)}  # noqa: C416


def ensure_steps(conn: Connection, places: Iterable[Place]) -> dict[Place, int]:
    wanted = dict.fromkeys(places)
    flow_names = dict.fromkeys(flow for flow, _ in wanted)
    known = step_ids(conn, flow_names)
    if missing := [place for place in wanted if place not in known]:
        flow_ids = ensure_flows(conn, flow_names)
        owners = [flow_ids[flow] for flow, _ in missing]
        insert_rows(conn, t.steps, {"flow_id": owners, "name": [step for _, step in missing]})
        known = step_ids(conn, flow_names)
    return known


def add_settings(conn: Connection, flow: str, settings: str) -> None:
    conn.execute(insert(t.flow_settings).values(flow_id=ensure_flows(conn, [flow])[flow], settings=settings))


def settings_at(conn: Connection, flow: str, version: int | None = None) -> str | None:
    """The flow's settings as they were when `version` was the newest of any flow. By default, as they are now."""
    query = select(t.flow_settings.c.settings).join_from(t.flow_settings, t.flows).where(t.flows.c.name == flow)
    if version is not None:
        query = query.where(t.flow_settings.c.id <= version)
    return conn.execute(query.order_by(t.flow_settings.c.id.desc()).limit(1)).scalar()


def all_settings_at(conn: Connection, version: int) -> dict[str, str]:
    """By flow."""
    versions = t.flow_settings.alias()
    newest = select(func.max(versions.c.id)).where(versions.c.flow_id == t.flows.c.id, versions.c.id <= version)
    query = select(t.flows.c.name, t.flow_settings.c.settings)
    query = query.join_from(t.flows, t.flow_settings, t.flow_settings.c.id == newest.scalar_subquery())
    return {name: settings for name, settings in fetch_plain(conn, query)}  # noqa: C416


def remove(conn: Connection, flow: str) -> None:
    items.remove_flow(conn, flow_id(conn, flow) or 0)
    steps = select(t.steps.c.id).join_from(t.steps, t.flows).where(t.flows.c.name == flow)
    causes = select(t.causes.c.id).where(t.causes.c.step_id.in_(steps))
    cohorts = select(t.cohorts.c.id).where(t.cohorts.c.cause_id.in_(causes))
    errors = select(t.errors.c.id).where(t.errors.c.cohort_id.in_(cohorts))
    for table, condition in (
        (t.action_errors, t.action_errors.c.error_id.in_(errors)),
        (t.errors, t.errors.c.cohort_id.in_(cohorts)),
        (t.events, t.events.c.step_id.in_(steps)),
        (t.tallies, t.tallies.c.cohort_id.in_(cohorts)),
        (t.trends, t.trends.c.cause_id.in_(causes)),
        (batches, batches.c.action_id.in_(select(t.actions.c.id).where(t.actions.c.flow == flow))),
        (t.rejects, t.rejects.c.flow == flow),
        (t.flows, t.flows.c.name == flow),
    ):
        conn.execute(delete(table).where(condition))
