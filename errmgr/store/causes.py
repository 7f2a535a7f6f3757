"""Reads causes, and changes what people have decided about them."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, ScalarSelect, Subquery, case, func, select, tuple_, update

from errmgr.store.cohorts import CLASSIFICATION
from errmgr.store.errors import AnyRow
from errmgr.store.sql import among, fetch_plain
from errmgr.store.tables import causes, cohorts, errors, flows, steps, tallies

_PLACED = select(causes, flows.c.name.label("flow"), steps.c.name.label("step")).select_from(
    causes.join(steps).join(flows)
)
_TALLIED = cohorts.join(tallies, tallies.c.cohort_id == cohorts.c.id)


class Named(NamedTuple):
    id: int
    flow: str
    step: str
    code: str | None
    title: str
    chosen_class: str | None
    derived_class: str | None
    muted_until: int | None


class Part(NamedTuple):
    """Some of a cause's errors."""

    cause_id: int
    status: str
    reason: str
    classification: str | None
    size: int
    first_at: int
    last_at: int


def _sum(values: ColumnElement[int]) -> ColumnElement[int]:
    return func.sum(values).cast(BigInteger)  # PostgreSQL would give a Decimal.


def get(conn: Connection, cause_id: int) -> AnyRow | None:
    return conn.execute(_PLACED.where(causes.c.id == cause_id)).first()


def by_id(conn: Connection, ids: Collection[int]) -> dict[int, Named]:
    query = _PLACED.with_only_columns(*_PLACED.selected_columns[Named._fields]).where(among(conn, causes.c.id, ids))
    return {row[0]: Named._make(row) for row in fetch_plain(conn, query)}


def ranked(
    conn: Connection, counts: Subquery, *, newest_first: bool, limit: int | None, after: tuple[int, int] | None
) -> Sequence[AnyRow]:
    """Sums `Matches.counts` by cause. Rows of id, size, open and retrying. `after` is a row's size and id."""
    cause_id, size = counts.c.cause_id, _sum(counts.c["count"])
    by_status = (
        _sum(case((counts.c.status == status, counts.c["count"]), else_=0)).label(status)
        for status in ("open", "retrying")
    )
    query = select(cause_id.label("id"), size.label("size"), *by_status).group_by(cause_id)
    if after:
        query = query.where(cause_id < after[1]) if newest_first else query.having(tuple_(size, cause_id) < after)
    order = [cause_id.desc()] if newest_first else [size.desc(), cause_id.desc()]
    return conn.execute(query.order_by(*order).limit(limit)).all()


def newest_unresolved(conn: Connection, limit: int) -> list[int]:
    """Walks back from the newest cause and stops early, where `ranked` would sum them all."""
    standing = select(1).select_from(_TALLIED).where(cohorts.c.cause_id == causes.c.id, tallies.c["count"] > 0)
    query = select(causes.c.id).where(standing.where(tallies.c.status.in_(("open", "retrying"))).exists())
    return list(conn.scalars(query.order_by(causes.c.id.desc()).limit(limit)))


def _edge_of_tally(aggregate: Any) -> ScalarSelect[Any]:
    """The exact first or last time of a tally's errors, by one look in an index. Its own bounds may be wider."""
    alike = errors.c.cohort_id == tallies.c.cohort_id, errors.c.status == tallies.c.status
    return select(aggregate(errors.c.occurred_at)).where(*alike).scalar_subquery()


def parts(conn: Connection, ids: Collection[int]) -> list[Part]:
    """Everything counted for these causes."""
    group = cohorts.c.cause_id, tallies.c.status, tallies.c.reason, CLASSIFICATION.label("classification")
    query = select(
        *group,
        _sum(tallies.c["count"]).label("size"),
        func.min(_edge_of_tally(func.min)).label("first_at"),
        func.max(_edge_of_tally(func.max)).label("last_at"),
    )
    query = query.select_from(_TALLIED.join(causes)).where(among(conn, causes.c.id, ids), tallies.c["count"] > 0)
    return list(map(Part._make, fetch_plain(conn, query.group_by(*group))))


def labels(conn: Connection, cause_id: int) -> Sequence[AnyRow]:
    """The cause's unresolved errors by assignee and packed tags."""
    group = cohorts.c.assignee, cohorts.c.tags
    query = select(*group, func.sum(tallies.c["count"]).label("size")).select_from(_TALLIED).group_by(*group)
    standing = tallies.c.status != "resolved", tallies.c["count"] > 0
    return conn.execute(query.where(cohorts.c.cause_id == cause_id, *standing)).all()


def choose_class(conn: Connection, cause_id: int, classification: str | None) -> None:
    conn.execute(update(causes).where(causes.c.id == cause_id).values(chosen_class=classification))


def muted(conn: Connection, flow: str | None = None) -> list[int]:
    """Those whose mute ends soonest come first."""
    query = _PLACED.with_only_columns(causes.c.id).where(causes.c.muted_until.is_not(None))
    if flow is not None:
        query = query.where(flows.c.name == flow)
    return list(conn.scalars(query.order_by(causes.c.muted_until)))


def with_spent_mute(conn: Connection, now: int) -> int | None:
    cause_id: int | None = conn.scalar(select(causes.c.id).where(causes.c.muted_until <= now).limit(1))
    return cause_id


def set_mute(conn: Connection, cause_id: int, until: int, action_id: int) -> None:
    conn.execute(update(causes).where(causes.c.id == cause_id).values(muted_until=until, mute_action_id=action_id))


def end_mute(conn: Connection, action_id: int) -> None:
    its_cause = causes.c.muted_until.is_not(None), causes.c.mute_action_id == action_id
    conn.execute(update(causes).where(*its_cause).values(muted_until=None, mute_action_id=None))
