"""Reads events and errors for a download, in parts of a bounded size."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from errmgr.domain.masking import mask_body
from errmgr.store import runs
from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION
from errmgr.store.conditions import with_trace_key
from errmgr.store.event_bodies import BODY_SIZE, within
from errmgr.store.remnants import IS_WHOLE
from errmgr.store.sql import Condition, among, fetch_ids, unindexed
from errmgr.store.tables import errors, events

PART_ROWS = 2_000
PART_BYTES = 4 * 1024 * 1024
# Events have no index by step or time. One read looks through this many, so that no snapshot is held for long.
_WINDOW = 200_000
_RECENT = 50_000

Columns = dict[str, Sequence[Any]]

_EVENT = (
    *events.c["id", "step_id", "run_id", "type", "occurred_at", "trace_key", "record_key", "event_id", "attempt_id"],
    *events.c["batch_id", "trace_id", *t.ORIGIN_COLUMNS, "message", "body"],
)
_ERROR = errors.c["cohort_id", "status", "resolved_reason", "resolved_at", "action_id", "failures"]
_ROWS = select(*_EVENT, *_ERROR).outerjoin_from(events, errors, errors.c.id == events.c.id)
# What many rows share is read once for each part, by the column that points to it.
_SHARED = {
    "step_id": select(t.steps.c.id, t.flows.c.name.label("flow"), t.steps.c.name.label("step")).join(t.flows),
    "run_id": select(t.runs.c.id, t.runs.c.name.label("run")),
    "action_id": select(t.actions.c.id, t.actions.c.actor),
    "cohort_id": select(
        *t.cohorts.c["id", "cause_id", "assignee", "tags"], CLASSIFICATION.label("classification")
    ).join(t.causes),
}


class EventFilter(NamedTuple):
    """An empty run or key matches the events that have none."""

    flow: str | None = None
    step: str | None = None
    run_id: str | None = None
    trace_key: str | None = None
    type: str | None = None
    occurred_from: int | None = None
    occurred_to: int | None = None


def next_events(conn: Connection, wanted: EventFilter, after: int, mark: int) -> tuple[list[int], int]:
    """The next matches, which may be none, and the id up to which the events have been looked through."""
    conditions = _conditions(conn, wanted)
    if conditions is None:
        return [], mark
    position = unindexed(conn, events.c.id) if wanted.trace_key else events.c.id
    end = mark if wanted.trace_key else min(mark, after + _WINDOW)
    query = select(events.c.id).where(position > after, position <= end, *conditions)
    if wanted.trace_key:
        # A key's events are not indexed in order of arrival, so each further read would go through them all again.
        return sorted(fetch_ids(conn, query)), end
    ids = sorted(fetch_ids(conn, query.order_by(position).limit(PART_ROWS)))
    return ids, end if len(ids) < PART_ROWS else ids[-1]


def newest_events(conn: Connection, wanted: EventFilter, mark: int, limit: int) -> tuple[list[int], bool]:
    """The last matches among the recent events, and whether no older event was left out of the search."""
    conditions = _conditions(conn, wanted)
    if conditions is None:
        return [], True
    position = unindexed(conn, events.c.id) if wanted.trace_key else events.c.id
    after = 0 if wanted.trace_key else max(mark - _RECENT, 0)
    query = select(events.c.id, BODY_SIZE).where(position > after, *conditions).order_by(position.desc())
    return within(conn.execute(query.limit(limit)).all(), PART_BYTES), after == 0


def _conditions(conn: Connection, wanted: EventFilter) -> list[Condition] | None:
    """None where the steps and the runs show that nothing matches."""
    conditions: list[Condition] = [IS_WHOLE]
    names = (t.flows.c.name, wanted.flow), (t.steps.c.name, wanted.step)
    if places := [column == name for column, name in names if name is not None]:
        step_ids = conn.scalars(select(t.steps.c.id).join(t.flows).where(*places)).all()
        if not step_ids:
            return None
        conditions.append(among(conn, unindexed(conn, events.c.step_id), step_ids))
    if wanted.run_id:
        if not (run_ids := conn.scalars(runs.named(wanted.run_id)).all()):
            return None
        conditions.append(among(conn, events.c.run_id, run_ids))
    elif wanted.run_id is not None:
        conditions.append(events.c.run_id.is_(None))
    if wanted.trace_key is not None:
        conditions += with_trace_key(wanted.trace_key) if wanted.trace_key else [events.c.lookup_key.is_(None)]
    if wanted.type:
        conditions.append(events.c.type.in_((wanted.type, f"retry_{wanted.type}")))
    if wanted.occurred_from is not None:
        conditions.append(events.c.occurred_at >= wanted.occurred_from)
    if wanted.occurred_to is not None:
        conditions.append(events.c.occurred_at < wanted.occurred_to)
    return conditions


def that_fit(conn: Connection, ids: Sequence[int]) -> list[int]:
    """The first of these ids that make one part. Those of events that have been deleted are left out."""
    query = select(events.c.id, BODY_SIZE).where(among(conn, events.c.id, ids), IS_WHOLE).order_by(events.c.id)
    return within(conn.execute(query).all(), PART_BYTES)


def read(conn: Connection, ids: Sequence[int]) -> Columns:
    """The events, of which there must be some, column by column. An error's columns are null for other events."""
    result = conn.execute(_ROWS.where(among(conn, events.c.id, ids)).order_by(events.c.id))
    columns: Columns = dict(zip(result.keys(), zip(*result.all(), strict=True), strict=True))
    columns["body"] = list(map(mask_body, columns["body"]))
    for pointer, query in _SHARED.items():
        key, *wanted = query.selected_columns
        pointers = set(columns[pointer]) - {None}
        rows = conn.execute(query.where(among(conn, key, pointers))).all() if pointers else []
        for place, column in enumerate(wanted, 1):
            columns[column.name] = list(map({row[0]: row[place] for row in rows}.get, columns[pointer]))
    return columns
