"""Goes through the tables that grow, a few rows at a time. Each piece is planned without the lock, and then done."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection, Table, delete, func, select, true, update

from errmgr.store import expiring_events, rekeys, removal
from errmgr.store import tables as t
from errmgr.store.conditions import IS_ERROR
from errmgr.store.database import current_mark
from errmgr.store.sql import Condition, among, fetch_ids, greatest, prefer_indexes, upsert
from errmgr.store.tables import errors, events
from errmgr.store.tables.notifications import outbox
from errmgr.store.tables.rekeying import rekeys as rekey_jobs
from errmgr.store.tables.retention import retention
from errmgr.store.tables.retries import batches, edits, retries
from errmgr.store.tables.tracing import batch_steps, item_events, item_outlets, items

PART = 500
_IDS_READ = 20_000

Write = Callable[[Connection], object]


class Position(NamedTuple):
    turn: int
    due_at: int
    sweep: int
    after_id: int


class Sweep(NamedTuple):
    table: Table
    is_spent: Callable[[int], Condition]
    """Takes the time before which things are old."""
    plan: Callable[[Connection, list[int], int], Write] | None = None
    """Takes some spent rows and that time. Without it they are deleted, if they are still spent."""
    time: str | None = None
    """A column that rises with the id, so that the sweep can end where the young rows begin."""


def position(conn: Connection, keep: int) -> Position | None:
    """None in a store that has never held anything."""
    if row := conn.execute(select(*retention.c[Position._fields])).first():
        return Position(*row)
    firsts = [conn.scalar(select(at).order_by(at.table.c.id).limit(1)) for at in (events.c.received_at, t.actions.c.at)]
    times = [at for at in firsts if at is not None]
    return Position(0, min(times) + keep, 0, 0) if times else None


def move(conn: Connection, start: Position, to: Position) -> bool:
    """False where another worker has done this piece."""
    conn.execute(upsert(conn, retention).values(id=1).on_conflict_do_nothing())
    return conn.execute(update(retention).where(retention.c.turn == start.turn).values(to._asdict())).rowcount > 0


def next_piece(conn: Connection, sweep: Sweep, after: int, cutoff: int) -> tuple[Write | None, int | None]:
    """What is to be done, and the id after which to go on. That is None at the sweep's end."""
    id_ = sweep.table.c.id
    first = conn.scalar(select(func.min(id_)).where(id_ > after))
    if first is None:
        return None, None
    last = first + _IDS_READ
    near = select(id_).where(id_.between(first, last)).order_by(id_)
    if sweep.time and conn.scalar(near.where(sweep.table.c[sweep.time] < cutoff).limit(1)) is None:
        return None, None
    ids = sorted(fetch_ids(conn, near.where(sweep.is_spent(cutoff)).limit(PART)))
    if not ids:
        return None, last

    def remove(conn: Connection) -> None:
        conn.execute(delete(sweep.table).where(among(conn, id_, ids), sweep.is_spent(cutoff)))

    return sweep.plan(conn, ids, cutoff) if sweep.plan else remove, ids[-1] if len(ids) == PART else last


def _plan_events(conn: Connection, ids: list[int], cutoff: int) -> Write:
    prefer_indexes(conn)
    removed, leaving_remnants = expiring_events.fates(conn, ids)

    def write(conn: Connection) -> None:
        prefer_indexes(conn)
        theirs = among(conn, events.c.id, ids)
        # Someone may have reopened an error since. The next pass then decides anew.
        if len(fetch_ids(conn, select(events.c.id).where(theirs, expiring_events.is_spent(cutoff)))) == len(ids):
            run_id = conn.scalar(select(func.max(events.c.run_id)).where(theirs)) or 0
            conn.execute(update(retention).values(run_id=greatest(conn, retention.c.run_id, run_id)))
            removal.remove_events(conn, removed, leaving_remnants)

    return write


def _run_is_spent(cutoff: int) -> Condition:
    return (t.runs.c.last_at < cutoff) & (t.runs.c.id <= select(retention.c.run_id).scalar_subquery())


def _plan_runs(conn: Connection, ids: list[int], cutoff: int) -> Write:
    # No index leads from a run to its errors. So all are read without the lock, and with it only the newer ones.
    named = select(errors.c.run_id).where(among(conn, errors.c.run_id, ids)).distinct()
    unused, mark = set(ids) - set(conn.scalars(named)), current_mark(conn)

    def write(conn: Connection) -> None:
        still = unused - set(conn.scalars(named.where(errors.c.id > mark)))
        conn.execute(delete(t.runs).where(among(conn, t.runs.c.id, still), _run_is_spent(cutoff)))

    return write


def _batch_is_spent(cutoff: int) -> Condition:
    with_error = select(1).where(events.c.batch_id == batch_steps.c.name, IS_ERROR).exists()
    with_item = select(1).where(items.c.batch_id == batch_steps.c.name).exists()
    return (batch_steps.c.last_at < cutoff) & ~with_error & ~with_item


def _item_event_is_spent(cutoff: int) -> Condition:
    unsent = item_outlets.c.flow_id == item_events.c.flow_id, item_outlets.c.sent_id < item_events.c.id
    return (item_events.c.at < cutoff) & ~select(1).where(*unsent).exists()


def _action_is_spent(cutoff: int) -> Condition:
    """An action stays for as long as any of its errors does."""
    id_ = t.actions.c.id
    spent = t.actions.c.at < cutoff
    for indexed in (t.action_errors.c.action_id, retries.c.action_id):
        spent &= ~select(1).where(indexed == id_).exists()
    for column in (t.causes.c.mute_action_id, edits.c.action_id):
        spent &= id_.not_in(select(column).where(column.is_not(None)))
    return spent


def _plan_actions(_: Connection, ids: list[int], cutoff: int) -> Write:
    def write(conn: Connection) -> None:
        still = delete(t.actions).where(among(conn, t.actions.c.id, ids), _action_is_spent(cutoff))
        gone = conn.scalars(still.returning(t.actions.c.id)).all()
        conn.execute(delete(batches).where(among(conn, batches.c.action_id, gone)))
        for job_id in conn.scalars(select(rekey_jobs.c.id).where(among(conn, rekey_jobs.c.action_id, gone))).all():
            rekeys.remove(conn, job_id)

    return write


# Each comes after those that point to it.
SWEEPS = (
    Sweep(events, expiring_events.is_spent, _plan_events, "received_at"),
    Sweep(item_events, _item_event_is_spent, time="at"),
    Sweep(t.runs, _run_is_spent, _plan_runs),
    Sweep(batch_steps, _batch_is_spent),
    Sweep(t.actions, _action_is_spent, _plan_actions, "at"),
    Sweep(t.causes, lambda _: true(), lambda _, ids, __: lambda conn: removal.remove_empty_causes(conn, ids)),
    Sweep(outbox, lambda cutoff: (outbox.c.created_at < cutoff) & outbox.c.due_at.is_(None), time="created_at"),
)
