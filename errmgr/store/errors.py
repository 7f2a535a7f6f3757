"""Reads errors for showing, and changes their status and labels."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from errmgr.domain.text import digest
from errmgr.store import runs
from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION, WITH_PLACES
from errmgr.store.database import take_marks
from errmgr.store.remnants import IS_WHOLE
from errmgr.store.sql import IDS_AT_ONCE, Condition, among, fetch_by_digest, fetch_ids, unindexed, update_rows
from errmgr.store.tables import errors, events
from errmgr.store.tables.retries import scheduled
from errmgr.store.tallies import recounting

AnyRow = Row[*tuple[Any, ...]]

_LISTED = select(
    *errors.c["id", "status", "occurred_at", "resolved_reason", "resolved_at", "action_id", "caught_by"],
    *errors.c["failures", "failing_since", "step_id"],
    *events.c["event_id", "trace_key", "key_explanation", "message", "batch_id", "trace_id", *t.ORIGIN_COLUMNS],
    *t.cohorts.c["cause_id", "source", "assignee", "tags"],
    t.causes.c.code,
    CLASSIFICATION.label("classification"),
    t.flows.c.name.label("flow"),
    t.steps.c.name.label("step"),
    t.runs.c.name.label("run"),
    t.actions.c.actor,
    scheduled.c.due_at,
).select_from(
    WITH_PLACES.join(errors, errors.c.cohort_id == t.cohorts.c.id)
    .join(events, events.c.id == errors.c.id)
    .outerjoin(t.runs, t.runs.c.id == errors.c.run_id)
    .outerjoin(t.actions, t.actions.c.id == errors.c.action_id)
    .outerjoin(scheduled, scheduled.c.error_id == errors.c.id)
)


def listed(conn: Connection, ids: Sequence[int]) -> list[AnyRow]:
    """In the order of `ids`."""
    rows = {row.id: row for row in conn.execute(_LISTED.where(among(conn, errors.c.id, ids)))}
    return [rows[error_id] for error_id in ids if error_id in rows]


def event(conn: Connection, event_id: int) -> AnyRow | None:
    """The event's row, with the names of its flow, step and run."""
    names = t.flows.c.name.label("flow"), t.steps.c.name.label("step"), t.runs.c.name.label("run")
    source = t.steps.join(t.flows).join(events, events.c.step_id == t.steps.c.id)
    source = source.outerjoin(t.runs, t.runs.c.id == events.c.run_id)
    return conn.execute(select(events, *names).select_from(source).where(events.c.id == event_id, IS_WHOLE)).first()


def having(conn: Connection, ids: Collection[int], *conditions: Condition) -> list[int]:
    return fetch_ids(conn, select(errors.c.id).where(among(conn, errors.c.id, ids), *conditions))


def unresolved(conn: Connection, ids: Collection[int]) -> list[int]:
    return having(conn, ids, unindexed(conn, errors.c.status) != "resolved")


def change(conn: Connection, ids: Collection[int], **values: object) -> None:
    if ids:
        with recounting(conn, ids):
            conn.execute(update(errors).where(among(conn, errors.c.id, ids)).values(values))


def resolve(conn: Connection, ids: Collection[int], reason: str, action_id: int, now: int) -> list[int]:
    """Returns the errors that were not resolved already."""
    changed = unresolved(conn, ids)
    change(conn, changed, status="resolved", resolved_reason=reason, resolved_at=now, action_id=action_id)
    return changed


def reopen(conn: Connection, ids: Collection[int], action_id: int) -> list[int]:
    """Returns the errors that this action resolved, and that the auto-resolve table has not caught up with since."""
    changed = having(conn, ids, errors.c.action_id == action_id, errors.c.caught_by.is_(None))
    mark = take_marks(conn)
    change(conn, changed, status="open", resolved_reason=None, resolved_at=None, action_id=None, reopened_mark=mark)
    return changed


def cohorts_of(conn: Connection, ids: Collection[int]) -> dict[int, int]:
    rows = conn.execute(select(errors.c.id, errors.c.cohort_id).where(among(conn, errors.c.id, ids)))
    return {error_id: cohort_id for error_id, cohort_id in rows}  # noqa: C416


def successors(conn: Connection, ids: Collection[int]) -> dict[int, int]:
    """For each superseded error, the newer error that took over its labels."""
    superseded = among(conn, errors.c.id, ids), errors.c.resolved_reason == "superseded"
    return {id_: newer for id_, newer in conn.execute(select(errors.c.id, errors.c.caught_by).where(*superseded))}  # noqa: C416


def move(conn: Connection, cohort_by_error: Mapping[int, int]) -> None:
    """Changes the errors' labels, which their cohort holds."""
    if cohort_by_error:
        mark = take_marks(conn)
        with recounting(conn, cohort_by_error):
            rows = [(error_id, cohort_id, mark) for error_id, cohort_id in cohort_by_error.items()]
            update_rows(conn, errors, ("cohort_id", "labelled_mark"), rows)


def of_other_runs(conn: Connection, ids: Collection[int], run: str) -> list[int]:
    elsewhere = errors.c.run_id.is_(None) | errors.c.run_id.not_in(runs.named(run))
    return having(conn, ids, elsewhere, errors.c.repeated_in.is_distinct_from(digest(run)))


def note_repeats(conn: Connection, run_by_fingerprint: Mapping[bytes, str]) -> None:
    """Takes errors that were sent again, each with the run that sent it."""
    source = events.join(errors, errors.c.id == events.c.id).outerjoin(t.runs, t.runs.c.id == errors.c.run_id)
    query = select(errors.c.id, events.c.fingerprint, t.runs.c.name).select_from(source)
    found = fetch_by_digest(conn, query, events.c.fingerprint, run_by_fingerprint)
    rows = [(id_, digest(run)) for id_, key, own_run in found if (run := run_by_fingerprint[key]) != own_run]
    update_rows(conn, errors, ("repeated_in",), rows)


def only_flow(conn: Connection, ids: Sequence[int]) -> str | None:
    """The flow of these errors, if they all have the same."""
    found: set[str] = set()
    names = select(t.flows.c.name).join_from(t.steps, t.flows).distinct().limit(2)
    for start in range(0, len(ids), IDS_AT_ONCE):
        # In one query, PostgreSQL may go through the ids again for each step.
        steps = select(errors.c.step_id).where(among(conn, errors.c.id, ids[start : start + IDS_AT_ONCE])).distinct()
        found.update(conn.scalars(names.where(among(conn, t.steps.c.id, fetch_ids(conn, steps)))))
        if len(found) > 1:
            return None
    return min(found, default=None)


def catch(conn: Connection, caught: Mapping[int, tuple[int, str, int | None]], now: int) -> None:
    """Takes errors, each with the event that settles it, the reason and the action. A resolved one keeps its reason."""
    standing = set(unresolved(conn, caught))
    resolved = [(id_, *caught[id_], "resolved", now) for id_ in standing]
    with recounting(conn, standing):
        update_rows(conn, errors, ("caught_by", "resolved_reason", "action_id", "status", "resolved_at"), resolved)
    update_rows(conn, errors, ("caught_by",), [(id_, by[0]) for id_, by in caught.items() if id_ not in standing])
