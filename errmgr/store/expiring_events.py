"""Decides what becomes of old events: which stay whole, which leave a remnant, and which go."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, and_, func, literal_column, or_, select, tuple_

from errmgr.store import remnants
from errmgr.store import tables as t
from errmgr.store.removal import exports_among
from errmgr.store.sql import Condition, among, fetch_ids, given, unindexed
from errmgr.store.tables import errors, events
from errmgr.store.tables.tracing import raw_items

KEPT_TRIES = 10

_LIVE_MUTES = select(t.causes.c.mute_action_id).where(t.causes.c.muted_until.is_not(None))


class Fates(NamedTuple):
    removed: set[int]
    leaving_remnants: set[int]


def _stands(error: FromClause) -> Condition:
    """Unresolved, or to be reopened when its mute ends."""
    muted = error.c.caught_by.is_(None) & error.c.action_id.is_not(None) & error.c.action_id.in_(_LIVE_MUTES)
    return error.c.resolved_at.is_(None) | muted


def is_spent(cutoff: int) -> Condition:
    """For a query on events. An error counts from when it was resolved."""
    wanted = select(1).where(errors.c.id == events.c.id, _stands(errors) | (errors.c.resolved_at >= cutoff))
    return and_(events.c.received_at < cutoff, remnants.IS_WHOLE, ~wanted.exists())


def fates(conn: Connection, spent: Collection[int]) -> Fates:
    outdone = _having(conn, {*spent, *_earlier_remnants(conn, spent)}, _is_outdone())
    last = _having(
        conn, set(spent) - outdone, events.c.type.in_(remnants.LEAVING_ONE), events.c.lookup_key.is_not(None)
    )
    history = _having(conn, spent, events.c.type == "error", _is_latest_history())
    # What a failing record looked like when it last got through, and as it was last exported.
    history |= _having(conn, last, events.c.type != "error", _record_fails())
    history |= _last_exports_of_failing(conn, spent)
    return Fates({*spent, *outdone} - history, last - history)


def _having(conn: Connection, ids: Collection[int], *conditions: Condition) -> set[int]:
    return set(fetch_ids(conn, select(events.c.id).where(among(conn, events.c.id, ids), *conditions)))


def _earlier_remnants(conn: Connection, ids: Collection[int]) -> list[int]:
    place = events.c.lookup_key, events.c.step_id
    latest = select(*place, func.max(events.c.occurred_at)).where(among(conn, events.c.id, ids)).group_by(*place)
    rows = [tuple(row) for row in conn.execute(latest) if row[0] is not None]
    if not rows:
        return []
    wanted = given(conn, (*place, events.c.occurred_at), rows)
    same = (events.c.lookup_key == wanted.c.lookup_key) & (events.c.step_id == wanted.c.step_id)
    query = select(events.c.id).join_from(wanted, events, same)
    return fetch_ids(conn, query.where(events.c.occurred_at <= wanted.c.occurred_at, ~remnants.IS_WHOLE))


def _is_outdone() -> Condition:
    """Later events of its kind resolve all that it would. One alone may not: it spares its own attempt's errors."""
    later, latest = events.alias(), events.alias()
    another_attempt = select(1).where(
        *_follows(latest, later), latest.c.attempt_id.is_distinct_from(later.c.attempt_id)
    )
    spares_no_more = or_(
        later.c.attempt_id.is_(None),
        later.c.attempt_id == events.c.attempt_id,
        another_attempt.correlate(later).exists(),
    )
    return select(1).where(*_follows(later, events), spares_no_more).limit(1).scalar_subquery().is_not(None)


def _follows(later: FromClause, earlier: FromClause) -> list[Condition]:
    def kind(event: FromClause) -> ColumnElement[Any]:
        return func.replace(event.c.type, literal_column(f"'{remnants.PREFIX}'"), literal_column("''"))

    return [
        later.c.lookup_key == earlier.c.lookup_key,
        later.c.step_id == earlier.c.step_id,
        later.c.occurred_at >= earlier.c.occurred_at,
        tuple_(later.c.occurred_at, later.c.id) > tuple_(earlier.c.occurred_at, earlier.c.id),
        kind(later) == kind(earlier),
        *(later.c[name].is_not_distinct_from(earlier.c[name]) for name in ("record_key", "child", "key_rule")),
    ]


_failing, _its_event = errors.alias(), events.alias()
_FAILING = (
    select(1)
    .join_from(_failing, _its_event, _its_event.c.id == _failing.c.id)
    .where(
        _failing.c.caught_by.is_(None),
        _failing.c.lookup_key == events.c.lookup_key,
        _stands(_failing),
        _its_event.c.record_key.is_not_distinct_from(events.c.record_key),
    )
    .correlate(events)
)


def _record_fails() -> Condition:
    return _FAILING.where(_failing.c.step_id == events.c.step_id).limit(1).scalar_subquery().is_not(None)


def _is_latest_history() -> Condition:
    """One of the last tries before an error that stands, or an earlier one with a note, which that error shows."""
    tries = select(errors.c.failures).where(errors.c.id == events.c.id).correlate(events).scalar_subquery()
    noted = select(1).join_from(t.action_errors, t.actions, t.actions.c.id == t.action_errors.c.action_id)
    noted = noted.where(t.action_errors.c.error_id == events.c.id, t.actions.c.kind == "note").correlate(events)
    same_run = _FAILING.where(
        _failing.c.step_id == events.c.step_id,
        _its_event.c.child.is_not_distinct_from(events.c.child),
        events.c.occurred_at.between(_failing.c.failing_since, _failing.c.occurred_at),
        (tries > _failing.c.failures - KEPT_TRIES) | noted.exists(),
    )
    return same_run.limit(1).scalar_subquery().is_not(None)


def _last_exports_of_failing(conn: Connection, ids: Collection[int]) -> set[int]:
    """The raw items that make up the live item of a record with an error that stands."""
    step = t.steps.alias()
    in_flow = select(1).where(step.c.id == _failing.c.step_id, step.c.flow_id == t.steps.c.flow_id)
    fails = _FAILING.where(in_flow.correlate(_failing, t.steps).exists()).limit(1).scalar_subquery().is_not(None)
    pairs = [tuple(row) for row in conn.execute(exports_among(conn, ids).where(fails))]
    if not pairs:
        return set()
    wanted, later = given(conn, (raw_items.c.key_id, raw_items.c.event_id), pairs), raw_items.alias()
    replaced = select(1).where(
        later.c.key_id == raw_items.c.key_id,
        later.c.shape == raw_items.c.shape,
        tuple_(later.c.occurred_at, unindexed(conn, later.c.event_id))
        > tuple_(raw_items.c.occurred_at, raw_items.c.event_id),
    )
    same = (raw_items.c.key_id == wanted.c.key_id) & (raw_items.c.event_id == wanted.c.event_id)
    query = select(raw_items.c.event_id).join_from(wanted, raw_items, same)
    return set(fetch_ids(conn, query.where(replaced.limit(1).scalar_subquery().is_(None))))
