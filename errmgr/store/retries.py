"""Retries and their batches. An error is `retrying` exactly while one of its retries is under way."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, func, insert, literal_column, select, update

from errmgr.domain.retries import QUEUED, SENDING, SUCCEEDED, UNDER_WAY, WENT_WRONG
from errmgr.store import errors as error_store
from errmgr.store import tables as t
from errmgr.store.database import take_marks
from errmgr.store.errors import AnyRow
from errmgr.store.sql import Condition, among, insert_rows, refresh_statistics, unindexed, upsert
from errmgr.store.tables.retries import batches, edits, lanes, retries

Key = tuple[int, int]
"""A retry's action id and error id."""

# Written out and not bound, or the databases could not tell that their partial indexes apply.
IS_QUEUED = retries.c.state == literal_column(f"'{QUEUED}'")
IS_SENDING = retries.c.state == literal_column(f"'{SENDING}'")
_MANY = 200
_KEY = retries.c.action_id, retries.c.error_id


def add_batch(conn: Connection, action_id: int, token: str, now: int, *, braked: bool) -> None:
    values = {"token": token, "state": "running", "started_at": now, "braked": braked, "skipped_reasons": "{}"}
    conn.execute(insert(batches).values(action_id=action_id, unsettled=False, **values))


def change_batch(conn: Connection, action_id: int, **values: object) -> None:
    conn.execute(update(batches).where(batches.c.action_id == action_id).values(values))


def batch(conn: Connection, action_id: int) -> AnyRow | None:
    return conn.execute(select(batches).where(batches.c.action_id == action_id)).first()


def candidates(conn: Connection, ids: Collection[int]) -> Sequence[AnyRow]:
    """Each error's id, step_id, status and lookup_key, and the action and state of its retry if one is under way."""
    under_way = (retries.c.error_id == t.errors.c.id) & retries.c.state.in_(UNDER_WAY)
    query = select(*t.errors.c["id", "step_id", "status", "lookup_key"], retries.c.action_id, retries.c.state)
    return conn.execute(query.outerjoin_from(t.errors, retries, under_way).where(among(conn, t.errors.c.id, ids))).all()


def add(conn: Connection, action_id: int, step_by_error: Mapping[int, int], state: str, rank: int) -> None:
    count = len(step_by_error)
    columns = {"action_id": [action_id] * count, "error_id": list(step_by_error), "rank": [rank] * count}
    insert_rows(conn, retries, {**columns, "step_id": list(step_by_error.values()), "state": [state] * count})
    for step_id in set(step_by_error.values()):
        conn.execute(upsert(conn, lanes).values(step_id=step_id).on_conflict_do_nothing())
    if count >= _MANY:
        refresh_statistics(conn, [retries])
    if state == QUEUED:
        error_store.change(conn, step_by_error, status="retrying")


def move(conn: Connection, keys: Iterable[Key], source: Collection[str], state: str, **values: object) -> list[Key]:
    """Moves those of the retries that are in a `source` state, and brings their errors' status into line."""
    by_action: defaultdict[int, list[int]] = defaultdict(list)
    for action_id, error_id in keys:
        by_action[action_id].append(error_id)
    moved: list[Key] = []
    for action_id, ids in by_action.items():
        which = retries.c.action_id == action_id, among(conn, retries.c.error_id, ids)
        change = update(retries).where(*which, unindexed(conn, retries.c.state).in_(source))
        change = change.values({"state": state, "deadline": None, **values}).returning(retries.c.error_id)
        moved += [(action_id, error_id) for error_id in conn.scalars(change)]
    if moved and any((earlier in UNDER_WAY) != (state in UNDER_WAY) for earlier in source):
        _align(conn, [error_id for _, error_id in moved])
    return moved


def _align(conn: Connection, ids: list[int]) -> None:
    rows = candidates(conn, ids)
    error_store.change(conn, [row.id for row in rows if row.status == "open" and row.state], status="retrying")
    if stopped := [row.id for row in rows if row.status == "retrying" and not row.state]:
        error_store.change(conn, stopped, status="open", reopened_mark=take_marks(conn))


def in_state(conn: Connection, action_id: int, states: Collection[str], limit: int) -> list[Key]:
    return _keys(conn, retries.c.action_id == action_id, retries.c.state.in_(states), limit=limit)


def overdue(conn: Connection, now: int, limit: int) -> list[Key]:
    return _keys(conn, retries.c.deadline <= now, limit=limit)


def being_sent(conn: Connection, step_id: int) -> list[Key]:
    return _keys(conn, IS_SENDING, retries.c.step_id == step_id, limit=None)


def _keys(conn: Connection, *conditions: Condition, limit: int | None) -> list[Key]:
    return [(action, error) for action, error in conn.execute(select(*_KEY).where(*conditions).limit(limit))]


def next_in_line(conn: Connection, step_id: int, limit: int) -> Sequence[AnyRow]:
    """Each has its action_id, error_id and deferrals, its error's status, and its batch's token and state."""
    line = retries.c.rank, *_KEY
    first = select(*line, retries.c.deferrals).where(IS_QUEUED, retries.c.step_id == step_id).order_by(*line)
    head = first.limit(limit).subquery()
    query = (
        select(head, t.errors.c.status, batches.c.token, batches.c.state)
        .join_from(head, t.errors, t.errors.c.id == head.c.error_id)
        .join(batches, batches.c.action_id == head.c.action_id)
    )
    return sorted(conn.execute(query), key=lambda row: row[:3])


def sources(conn: Connection, ids: Collection[int]) -> dict[int, AnyRow]:
    """What is needed to send each error again, or to settle it: its event, its state, and its edit if it has one."""
    query = (
        select(
            *t.events.c["id", "step_id", "occurred_at", "run_id", "attempt_id", "body"],
            *t.events.c["trace_key", "record_key", "child", "key_explanation", "key_rule"],
            *t.errors.c["status", "resolved_reason", "caught_by", "cohort_id", "failures", "failing_since"],
            edits.c.record.label("edited_record"),
            edits.c.action_id.label("edit_action_id"),
        )
        .join_from(t.errors, t.events, t.events.c.id == t.errors.c.id)
        .outerjoin(edits, edits.c.error_id == t.errors.c.id)
    )
    return {row.id: row for row in conn.execute(query.where(among(conn, t.errors.c.id, ids)))}


def by_token(conn: Connection, wanted: Collection[tuple[str, int]]) -> dict[tuple[str, int], AnyRow]:
    """The retries with these batch tokens and error ids."""
    query = select(*_KEY, retries.c.state, retries.c.step_id, batches.c.token).join_from(
        retries, batches, batches.c.action_id == retries.c.action_id
    )
    rows = conn.execute(query.where(among(conn, retries.c.error_id, {error_id for _, error_id in wanted})))
    return {(row.token, row.error_id): row for row in rows}


def finish(conn: Connection, outcomes: Sequence[Mapping[str, Any]]) -> None:
    """Records outcomes, each with its key, step_id, state, finished_at, outcome_event_id and detail."""
    if outcomes:
        add_or_set = upsert(conn, retries)
        names = "state", "finished_at", "outcome_event_id", "detail"
        changes = {"deadline": None, **{name: add_or_set.excluded[name] for name in names}}
        rows = [{"rank": 0, **outcome} for outcome in outcomes]
        conn.execute(add_or_set.on_conflict_do_update(index_elements=retries.primary_key, set_=changes), rows)
        _align(conn, [outcome["error_id"] for outcome in outcomes])


def braked_batches(conn: Connection, action_ids: Collection[int]) -> list[int]:
    running = batches.c.braked, batches.c.state == "running", among(conn, batches.c.action_id, action_ids)
    return list(conn.scalars(select(batches.c.action_id).where(*running)))


def early_results(conn: Connection, action_id: int, enough: int) -> tuple[bool, int, bool]:
    """Whether one has succeeded, how many went wrong (counted up to `enough`), and whether any still waits."""
    return (
        bool(in_state(conn, action_id, [SUCCEEDED], 1)),
        len(in_state(conn, action_id, WENT_WRONG, enough)),
        bool(in_state(conn, action_id, [QUEUED], 1)),
    )


def unsettled_batch(conn: Connection) -> AnyRow | None:
    """A batch that was paused, resumed or cancelled, and whose waiting retries have yet to follow."""
    return conn.execute(select(batches).where(literal_column("unsettled")).limit(1)).first()


def counts(conn: Connection, action_ids: Collection[int]) -> dict[int, dict[str, int]]:
    group = retries.c.action_id, retries.c.state
    found: dict[int, dict[str, int]] = {action_id: {} for action_id in action_ids}
    query = select(*group, func.count()).where(among(conn, retries.c.action_id, action_ids)).group_by(*group)
    for action_id, state, count in conn.execute(query):
        found[action_id][state] = count
    return found


def batch_page(conn: Connection, flow: str | None, before: int | None, limit: int) -> Sequence[AnyRow]:
    query = select(batches, *t.actions.c["actor", "at", "flow"]).join(t.actions, t.actions.c.id == batches.c.action_id)
    if flow is not None:
        query = query.where(t.actions.c.flow == flow)
    if before is not None:
        query = query.where(batches.c.action_id < before)
    return conn.execute(query.order_by(batches.c.action_id.desc()).limit(limit)).all()


def page(conn: Connection, limit: int, **wanted: object) -> Sequence[AnyRow]:
    """Retries with these column values. `before` pages them by error id."""
    query = (
        select(retries, batches.c.token, t.events.c.trace_key, t.actions.c.actor, t.actions.c.at)
        .join_from(retries, batches, batches.c.action_id == retries.c.action_id)
        .join(t.events, t.events.c.id == retries.c.error_id)
        .join(t.actions, t.actions.c.id == retries.c.action_id)
    )
    for name, value in wanted.items():
        if value is not None:
            query = query.where(retries.c.error_id < value if name == "before" else retries.c[name] == value)
    return conn.execute(query.order_by(retries.c.error_id.desc(), retries.c.action_id.desc()).limit(limit)).all()
