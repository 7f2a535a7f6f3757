"""Reads stored events back, a bounded number at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import Connection, func, select

from errmgr.store.database import current_mark
from errmgr.store.errors import AnyRow
from errmgr.store.remnants import IS_WHOLE
from errmgr.store.sql import among
from errmgr.store.tables import errors, events, runs

BODY_SIZE = func.length(events.c.body)

_BODIES_AT_ONCE = 500
# Events have no index by step, so only this many of the newest are looked through.
_RECENT_EVENTS = 5_000


def bodies(conn: Connection, ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    for start in range(0, len(ids), _BODIES_AT_ONCE):
        wanted = among(conn, events.c.id, ids[start : start + _BODIES_AT_ONCE])
        yield from conn.execute(select(events.c.id, events.c.body).where(wanted, IS_WHOLE)).all()


def within(sizes: Iterable[tuple[int, int]], budget: int) -> list[int]:
    """Takes ids with their sizes. Returns the first ones that fit the budget, one at the least."""
    ids: list[int] = []
    for id_, size in sizes:
        budget -= size
        if ids and budget < 0:
            break
        ids.append(id_)
    return ids


def read(conn: Connection, ids: Sequence[int], most_bytes: int | None = None) -> list[AnyRow]:
    """The events in the order of `ids`, as far as they fit."""
    if most_bytes is not None:
        rows = conn.execute(select(events.c.id, BODY_SIZE).where(among(conn, events.c.id, ids))).all()
        sizes = {id_: size for id_, size in rows}  # noqa: C416
        ids = within(((id_, sizes[id_]) for id_ in ids if id_ in sizes), most_bytes)
    columns = *events.c["id", "occurred_at", "trace_key", "body"], *errors.c["status", "caught_by"]
    query = select(*columns).outerjoin_from(events, errors, errors.c.id == events.c.id)
    found = {row[0]: row for row in conn.execute(query.where(among(conn, events.c.id, ids))).all()}
    return [found[id_] for id_ in ids if id_ in found]


def recent_events(conn: Connection, step_ids: Collection[int], limit: int) -> list[int]:
    """The newest events that are not errors."""
    recent = events.c.id > current_mark(conn) - _RECENT_EVENTS
    query = select(events.c.id).where(recent, among(conn, events.c.step_id, step_ids), events.c.type != "error")
    return list(conn.scalars(query.where(IS_WHOLE).order_by(events.c.id.desc()).limit(limit)))


def run_ends(conn: Connection, step_id: int, limit: int) -> list[int]:
    """When each of the step's latest runs with errors ended."""
    query = select(runs.c.last_at).where(runs.c.step_id == step_id, runs.c.errors > 0)
    return list(conn.scalars(query.order_by(runs.c.last_at.desc()).limit(limit)))
