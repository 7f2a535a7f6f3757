"""Which worker is preparing which requests of the inbox.

A claim only saves work. It may run out while its worker is still busy, and then whoever removes the requests from the
inbox first is the one who applies them.
"""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from errmgr.domain.times import SECOND
from errmgr.store.database import lock_until_commit
from errmgr.store.tables import inbox
from errmgr.store.tables.core import claims

HOLD = 5 * SECOND
_MOST_REQUESTS = 5_000

Spot = tuple[int, int]
"""A request's id, and an event's index in it."""


class Claim(NamedTuple):
    holder: str
    ids: list[int]
    size: int
    """Of the requests' events, in bytes."""
    more: bool
    """Whether other requests are waiting."""
    abandoned: bool
    """Whether a worker had these requests before, and never came back."""
    fatal: Spot | None
    """The event at which two workers in a row never came back."""
    suspect: Spot | None
    """The last event that the worker before took note of."""


_ALL = select(claims)
_WAITING = select(inbox.c.id, inbox.c.size).order_by(inbox.c.id).limit(_MOST_REQUESTS + 1)


def take(conn: Connection, most_bytes: int, now: int) -> Claim | None:
    """The oldest requests that no worker has, one at the least, with no other worker's in between."""
    lock_until_commit(conn, "inbox")
    known = conn.execute(_ALL).all()
    held = [(row.first_id, row.last_id) for row in known if row.until > now]
    query = _WAITING.where(*(~inbox.c.id.between(*span) for span in held)) if held else _WAITING
    waiting = conn.execute(query).all()
    if not waiting:
        return None
    end = min((first for first, _ in held if first > waiting[0].id), default=None)
    ids: list[int] = []
    for request_id, size in waiting[:_MOST_REQUESTS]:
        most_bytes -= size
        if ids and (most_bytes < 0 or (end is not None and request_id > end)):
            break
        ids.append(request_id)

    spent = [row for row in known if row.until <= now and row.first_id <= ids[-1]]
    last = next((row for row in spent if row.last_id >= ids[0]), None)
    stop = last.working_on if last else None
    if spent:
        conn.execute(delete(claims).where(claims.c.holder.in_([row.holder for row in spent])))
    holder = secrets.token_hex(8)
    conn.execute(
        insert(claims), {"holder": holder, "first_id": ids[0], "last_id": ids[-1], "until": now + HOLD, "suspect": stop}
    )
    fatal = _spot(stop) if last and stop and stop == last.suspect else None
    taken = sum(size for _, size in waiting[: len(ids)])
    return Claim(holder, ids, taken, len(waiting) > len(ids), last is not None, fatal, _spot(stop) if stop else None)


def _spot(text: str) -> Spot:
    request_id, index = map(int, text.split())
    return request_id, index


def note_progress(conn: Connection, holder: str, spot: Spot | None, now: int) -> None:
    values = {"working_on": spot and "{} {}".format(*spot), "until": now + HOLD}
    conn.execute(update(claims).where(claims.c.holder == holder).values(values))


def release(conn: Connection, holder: str) -> None:
    conn.execute(delete(claims).where(claims.c.holder == holder))


def is_held(conn: Connection, request_id: int, now: int) -> bool:
    covering = claims.c.first_id <= request_id, claims.c.last_id >= request_id, claims.c.until > now
    return bool(conn.scalar(select(func.count()).select_from(claims).where(*covering)))
