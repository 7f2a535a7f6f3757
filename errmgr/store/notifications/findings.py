"""Finds what has happened, from the tallies and from bounded ranges of ids. Ingest knows nothing of this."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, exists, func, insert, or_, select

from errmgr.domain.filters import STATUSES
from errmgr.domain.notifications.wording import CauseCount
from errmgr.store.cohorts import WITH_PLACES
from errmgr.store.errors import AnyRow
from errmgr.store.sql import Condition, among, unindexed
from errmgr.store.tables import actions, causes, cohorts, errors, events, steps, tallies, trends
from errmgr.store.tables.notifications import standing_causes

_UNRESOLVED = STATUSES["unresolved"]
_COUNT = tallies.c["count"]
_STANDING_TALLY = tallies.c.status.in_(_UNRESOLVED), _COUNT > 0
_TALLIED = WITH_PLACES.join(tallies, tallies.c.cohort_id == cohorts.c.id)
_STANDS = exists().where(cohorts.c.cause_id == causes.c.id, tallies.c.cohort_id == cohorts.c.id, *_STANDING_TALLY)
_TRENDS = steps.join(causes).join(trends, trends.c.cause_id == causes.c.id)


def _unmuted(now: int) -> Condition:
    return func.coalesce(causes.c.muted_until, 0) <= now


def _pairs(conn: Connection, query: Select[*tuple[Any, ...]]) -> dict[Any, int]:
    return {key: int(value) for key, value in conn.execute(query)}


def _newly_fails(after_mark: int) -> Condition:
    """The error's record was not failing at `after_mark`: it had no error then, or only a resolved one."""
    own, before, its_error = events.alias("own"), events.alias("before"), errors.alias("its_error")
    child = select(own.c.child).where(own.c.id == errors.c.id).correlate(errors).scalar_subquery()
    fate_of_last = (
        select(func.coalesce(its_error.c.resolved_reason, "superseded"))
        .join_from(before, its_error, its_error.c.id == before.c.id)
        .where(
            before.c.lookup_key.is_not(None),
            before.c.lookup_key == errors.c.lookup_key,
            before.c.step_id == errors.c.step_id,
            before.c.occurred_at >= errors.c.failing_since,
            before.c.id + 0 <= after_mark,  # The sum keeps both planners on the index of the record's history.
            before.c.child.is_not_distinct_from(child),
        )
        .order_by(before.c.occurred_at.desc(), before.c.id.desc())
        .limit(1)
        .correlate(errors)
        .scalar_subquery()
    )
    return or_(errors.c.failures == 1, func.coalesce(fate_of_last, "") != "superseded")


def _by_flow(conn: Connection, by_step: dict[int, int]) -> list[tuple[int, int]]:
    if not by_step:
        return []
    flow_of = _pairs(conn, select(steps.c.id, steps.c.flow_id).where(among(conn, steps.c.id, by_step)))
    return [(flow_of[step_id], value) for step_id, value in by_step.items()]


def _steps_of(conn: Connection, flow_ids: Collection[int]) -> Select[int]:
    return select(steps.c.id).where(among(conn, steps.c.flow_id, flow_ids))


def first_failures(conn: Connection, flow_ids: Collection[int], after: int, until: int) -> list[tuple[int, int]]:
    """For each step with new failures between these marks: its flow, and when the first of them occurred."""
    query = select(errors.c.step_id, func.min(errors.c.occurred_at)).where(
        errors.c.id.between(after + 1, until),
        errors.c.step_id.in_(_steps_of(conn, flow_ids)),
        # An error whose successor lies past these marks counts here, because the successor will not look new.
        or_(unindexed(conn, errors.c.status) != "resolved", errors.c.caught_by > until),
        _newly_fails(after),
    )
    return _by_flow(conn, _pairs(conn, query.group_by(errors.c.step_id)))


def last_heard(conn: Connection, after: int, until: int) -> list[tuple[int, int]]:
    """For each step with events between these marks: its flow, and when the last of them was received."""
    query = select(events.c.step_id, func.max(events.c.received_at)).where(events.c.id.between(after + 1, until))
    return _by_flow(conn, _pairs(conn, query.group_by(events.c.step_id)))


def flows_with_causes(conn: Connection, after: int, until: int) -> Sequence[int]:
    query = select(steps.c.flow_id).join_from(causes, steps).where(causes.c.id.between(after + 1, until))
    return conn.scalars(query.distinct()).all()


def actions_between(conn: Connection, kinds: Collection[str], after: int, until: int) -> Sequence[AnyRow]:
    return conn.execute(select(actions).where(actions.c.id.between(after + 1, until), actions.c.kind.in_(kinds))).all()


def actions_in_force(conn: Connection, ids: Collection[int]) -> Sequence[AnyRow]:
    query = select(actions).where(among(conn, actions.c.id, ids), actions.c.undone_at.is_(None), actions.c.changed > 0)
    return conn.execute(query.order_by(actions.c.id)).all()


def has_unresolved(conn: Connection, assignee: str) -> bool:
    theirs = exists().where(tallies.c.cohort_id == cohorts.c.id, cohorts.c.assignee == assignee, *_STANDING_TALLY)
    return bool(conn.scalar(select(theirs)))


def new_failures(conn: Connection, flow_id: int, after_mark: int, earliest: int, now: int) -> dict[str, int]:
    """By step. It reads only the flow's own unresolved errors from `earliest` on."""
    wanted = select(cohorts.c.id).select_from(_TALLIED).where(steps.c.flow_id == flow_id, _unmuted(now))
    query = select(errors.c.step_id, func.count()).where(
        errors.c.cohort_id.in_(wanted.where(*_STANDING_TALLY, tallies.c.last_at >= earliest)),
        errors.c.status.in_(_UNRESOLVED),
        errors.c.occurred_at >= earliest,
        unindexed(conn, errors.c.id) > after_mark,
        _newly_fails(after_mark),
    )
    counts = _pairs(conn, query.group_by(errors.c.step_id))
    names = conn.execute(select(steps.c.id, steps.c.name).where(among(conn, steps.c.id, counts)))
    return {name: counts[step_id] for step_id, name in names}


def new_causes(conn: Connection, flow_id: int, after: int, until: int, now: int) -> list[CauseCount]:
    query = (
        select(causes.c.id, steps.c.name, func.sum(_COUNT))
        .select_from(_TALLIED)
        .where(steps.c.flow_id == flow_id, causes.c.id.between(after + 1, until), _unmuted(now), *_STANDING_TALLY)
        .group_by(causes.c.id, steps.c.name)
    )
    return [CauseCount(cause_id, step, int(count)) for cause_id, step, count in conn.execute(query)]


def newly_standing(conn: Connection, flow_ids: Collection[int]) -> Sequence[int]:
    noted = exists().where(standing_causes.c.cause_id == causes.c.id)
    query = select(causes.c.id).where(causes.c.step_id.in_(_steps_of(conn, flow_ids)), ~noted, _STANDS)
    return conn.scalars(query).all()


def no_longer_standing(conn: Connection) -> dict[int, int]:
    """Each cause with its flow."""
    source = standing_causes.join(causes).join(steps)
    return _pairs(conn, select(causes.c.id, steps.c.flow_id).select_from(source).where(~_STANDS))


def note_standing(conn: Connection, added: Collection[int], gone: Collection[int]) -> None:
    if gone:
        conn.execute(delete(standing_causes).where(among(conn, standing_causes.c.cause_id, gone)))
    if added:
        surviving = select(causes.c.id).where(among(conn, causes.c.id, added))
        conn.execute(insert(standing_causes).from_select(["cause_id"], surviving))


def still_clear(conn: Connection, cause_ids: Collection[int], now: int) -> dict[int, str]:
    """Each cause with the name of its step."""
    query = select(causes.c.id, steps.c.name).join_from(causes, steps).where(among(conn, causes.c.id, cause_ids))
    return {cause_id: step for cause_id, step in conn.execute(query.where(_unmuted(now), ~_STANDS))}  # noqa: C416


def _within(hours: range, now: int) -> tuple[Condition, ...]:
    return trends.c.hour.between(hours[0], hours[-1]), _unmuted(now)


def errors_by_flow(conn: Connection, hours: range, now: int) -> dict[int, int]:
    query = select(steps.c.flow_id, func.sum(trends.c.occurred)).select_from(_TRENDS).where(*_within(hours, now))
    return _pairs(conn, query.group_by(steps.c.flow_id))


def by_hour(conn: Connection, flow_id: int, counter: str, hours: range, now: int) -> dict[int, int]:
    """`counter` is `occurred` or `resolved`."""
    query = select(trends.c.hour, func.sum(trends.c[counter])).select_from(_TRENDS)
    return _pairs(conn, query.where(steps.c.flow_id == flow_id, *_within(hours, now)).group_by(trends.c.hour))


def by_step(conn: Connection, flow_id: int, status: str) -> dict[str, int]:
    query = select(steps.c.name, func.sum(_COUNT)).select_from(_TALLIED).group_by(steps.c.name)
    return _pairs(conn, query.where(steps.c.flow_id == flow_id, tallies.c.status == status, _COUNT > 0))
