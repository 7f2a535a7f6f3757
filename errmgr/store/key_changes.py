"""Rewrites the keys of stored events, keeps the old ones, and puts them back."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, literal, or_, select

from errmgr.domain.filters import search_text
from errmgr.domain.resolution import AUTO_REASONS
from errmgr.store import tables as t
from errmgr.store.database import take_marks
from errmgr.store.errors import AnyRow, change, move
from errmgr.store.event_bodies import BODY_SIZE
from errmgr.store.sql import among, insert_rows, unindexed, update_rows, upsert
from errmgr.store.tables import errors, events
from errmgr.store.tables.base import Int
from errmgr.store.tables.rekeying import KEY_COLUMNS, old_keys, old_states


class NewKey(NamedTuple):
    """The fields from `lookup_key` to `key_rule` are the KEY_COLUMNS."""

    id: int
    lookup_key: str | None
    record_key: str | None
    child: str | None
    trace_key: str | None
    key_explanation: str
    key_rule: int | None
    search_text: str | None
    """None on a success."""


class OldState(NamedTuple):
    error_id: int
    caught: bool
    failures: int
    failing_since: int
    cohort_id: int
    new_cohort_id: int


def stale_events(
    conn: Connection, rules: Mapping[int, int | None], after: int, upto: int, successes_from: int, limit: int
) -> Sequence[AnyRow]:
    """The standing errors and the successes, in a range of ids, that were not keyed by their step's rule."""
    steps_by_rule = defaultdict(list)
    for step_id, signature in rules.items():
        steps_by_rule[signature].append(step_id)
    stale = [
        among(conn, events.c.step_id, step_ids) & events.c.key_rule.is_distinct_from(signature)
        for signature, step_ids in steps_by_rule.items()
    ]
    standing = (events.c.type == "error") & (
        select(errors.c.caught_by).where(errors.c.id == events.c.id).scalar_subquery().is_(None)
    )
    success = (events.c.type == "success") & (events.c.occurred_at >= successes_from)
    query = select(events.c.id, BODY_SIZE, *events.c["step_id", "record_key", "child", "trace_key"])
    query = query.where(events.c.id > after, events.c.id <= upto, or_(literal(False), *stale), standing | success)
    return conn.execute(query.order_by(events.c.id).limit(limit)).all()


def messages(conn: Connection, ids: Collection[int]) -> dict[int, str | None]:
    """As they are shown and searched, with their credentials masked."""
    rows = conn.execute(select(events.c.id, events.c.message).where(among(conn, events.c.id, ids)))
    return {id_: message for id_, message in rows}  # noqa: C416


def keep_old_keys(conn: Connection, job_id: int, ids: Collection[int]) -> None:
    present = select(literal(job_id, Int), *events.c["id", *KEY_COLUMNS]).where(among(conn, events.c.id, ids))
    conn.execute(upsert(conn, old_keys).from_select(old_keys.c.keys(), present).on_conflict_do_nothing())


def write(conn: Connection, keys: Sequence[NewKey]) -> None:
    update_rows(conn, events, KEY_COLUMNS, [key[:-1] for key in keys])
    of_errors = [(key.id, key.lookup_key, key.search_text) for key in keys if key.search_text is not None]
    update_rows(conn, errors, ("lookup_key", "search_text"), of_errors)


def standing_keys(conn: Connection, step_ids: Collection[int], after: str, limit: int) -> Sequence[AnyRow]:
    """The next lookup keys that have standing errors, each with its step, their number and their earliest time."""
    place = errors.c.lookup_key, errors.c.step_id
    standing = errors.c.caught_by.is_(None), errors.c.lookup_key.is_not(None), errors.c.lookup_key > after
    query = select(*place, func.count(), func.min(errors.c.occurred_at))
    query = query.where(*standing, among(conn, unindexed(conn, errors.c.step_id), step_ids))
    return conn.execute(query.group_by(*place).order_by(*place).limit(limit)).all()


def keep_old_states(conn: Connection, job_id: int, states: Sequence[OldState]) -> None:
    keep_old_keys(conn, job_id, [state.error_id for state in states])
    columns: dict[str, Sequence[Any]] = dict(zip(OldState._fields, zip(*states, strict=True), strict=True))
    insert_rows(conn, old_states, {"rekey_id": [job_id] * len(states), **columns})


def link(conn: Connection, action_id: int, ids: Collection[int]) -> int:
    """Adds errors to an action. Returns how many were not in it yet."""
    linked = select(t.action_errors.c.error_id).where(t.action_errors.c.action_id == action_id)
    new = sorted(set(ids) - set(conn.scalars(linked.where(among(conn, t.action_errors.c.error_id, ids))).all()))
    insert_rows(conn, t.action_errors, {"action_id": [action_id] * len(new), "error_id": new})
    return len(new)


def kept(conn: Connection, job_id: int, limit: int) -> Sequence[AnyRow]:
    """The first events whose old keys the job holds, with how they stood then and how they stand now."""
    source = (
        old_keys.join(events, events.c.id == old_keys.c.event_id)
        .outerjoin(errors, errors.c.id == events.c.id)
        .outerjoin(old_states, (old_states.c.rekey_id == job_id) & (old_states.c.error_id == events.c.id))
    )
    code = select(t.causes.c.code).join_from(t.cohorts, t.causes).where(t.cohorts.c.id == errors.c.cohort_id)
    query = select(
        *old_keys.c["event_id", *KEY_COLUMNS],
        *events.c["step_id", "message"],
        code.scalar_subquery().label("code"),
        *errors.c["status", "resolved_reason", "caught_by"],
        errors.c.cohort_id.label("present_cohort_id"),
        *old_states.c["caught", "failures", "failing_since", "cohort_id", "new_cohort_id"],
    )
    query = query.select_from(source).where(old_keys.c.rekey_id == job_id)
    return conn.execute(query.order_by(old_keys.c.event_id).limit(limit)).all()


def restore(conn: Connection, job_id: int, rows: Sequence[AnyRow], released: Sequence[AnyRow]) -> None:
    """Puts back `rows`, which came from `kept`. The `released` among them no longer count as caught up with."""
    texts = [search_text(row.trace_key, row.code, row.message) if row.status else None for row in rows]
    write(conn, [NewKey._make((*row[: 1 + len(KEY_COLUMNS)], text)) for row, text in zip(rows, texts, strict=True)])
    settled = [row for row in rows if row.caught is not None]
    update_rows(
        conn, errors, ("failures", "failing_since"), [(r.event_id, r.failures, r.failing_since) for r in settled]
    )
    # Labels that a person has changed since are theirs to keep.
    move(conn, {r.event_id: r.cohort_id for r in settled if r.cohort_id != r.new_cohort_id == r.present_cohort_id})
    change(conn, [row.event_id for row in released if row.resolved_reason not in AUTO_REASONS], caught_by=None)
    change(
        conn,
        [row.event_id for row in released if row.resolved_reason in AUTO_REASONS],
        caught_by=None,
        status="open",
        resolved_reason=None,
        resolved_at=None,
        reopened_mark=take_marks(conn),
    )
    for table, id_ in ((old_keys, old_keys.c.event_id), (old_states, old_states.c.error_id)):
        conn.execute(delete(table).where(table.c.rekey_id == job_id, id_ <= rows[-1].event_id))
