"""What is kept for a retry that is yet to come: an edited record, or the time of an automatic try."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, select

from errmgr.store.sql import among, insert_rows
from errmgr.store.tables import errors, events
from errmgr.store.tables.retries import edits, scheduled


def set_edits(conn: Connection, rows: Sequence[tuple[int, int, int, str]]) -> None:
    """Each row is an error's id, its step's id, the action that made the edit, and the record."""
    if rows:
        remove_edits(conn, [row[0] for row in rows])
        insert_rows(conn, edits, dict(zip(edits.c.keys(), zip(*rows, strict=True), strict=True)))


def remove_edits(conn: Connection, ids: Collection[int]) -> None:
    conn.execute(delete(edits).where(among(conn, edits.c.error_id, ids)))


def schedule(conn: Connection, rows: Sequence[tuple[int, int, int]]) -> None:
    """Each row is an error's id, its step's id, and when its try is due."""
    if rows:
        insert_rows(conn, scheduled, dict(zip(scheduled.c.keys(), zip(*rows, strict=True), strict=True)))


def due(conn: Connection, now: int, limit: int) -> dict[int, int]:
    """The errors whose try is due, each with its step's id."""
    query = select(scheduled.c.error_id, scheduled.c.step_id).where(scheduled.c.due_at <= now).limit(limit)
    return {error_id: step_id for error_id, step_id in conn.execute(query)}  # noqa: C416


def unschedule(conn: Connection, ids: Collection[int]) -> None:
    conn.execute(delete(scheduled).where(among(conn, scheduled.c.error_id, ids)))


def first_for_their_thing(conn: Connection, ids: Collection[int]) -> list[int]:
    """The open errors among these, without those that only add a complaint to an earlier one that still stands."""
    other, other_event = errors.alias(), events.alias()
    earlier = select(other.c.id).join_from(other, other_event, other_event.c.id == other.c.id)
    earlier = earlier.where(
        other.c.caught_by.is_(None),
        other.c.lookup_key == errors.c.lookup_key,
        other.c.step_id == errors.c.step_id,
        other.c.id < errors.c.id,
        other_event.c.record_key.is_not_distinct_from(events.c.record_key),
        other_event.c.child.is_not_distinct_from(events.c.child),
    )
    query = select(errors.c.id).join_from(errors, events, events.c.id == errors.c.id)
    unresolved = errors.c.resolved_at.is_(None)
    return list(conn.scalars(query.where(among(conn, errors.c.id, ids), unresolved, ~earlier.exists())))
