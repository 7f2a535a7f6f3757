"""Accepted requests that wait to be applied."""

from typing import NamedTuple

import zstandard
from sqlalchemy import Connection, delete, func, select, update

from errmgr.store.sql import among, insert_one
from errmgr.store.tables import inbox

# JSON cannot hold this byte.
_SEPARATOR = b"\0"
_PACK_ABOVE = 16_000

_ADD = """
    INSERT INTO inbox (received_at, size, events, settings_version)
    SELECT ?, ?, ?, coalesce(max(id), 0) FROM flow_settings
"""
_OLDEST = select(func.min(inbox.c.id))


class Request(NamedTuple):
    id: int
    received_at: int
    settings_version: int
    events: list[bytes]


class Packed(NamedTuple):
    size: int
    events: bytes


def pack(events: list[bytes]) -> Packed:
    """Call it before the transaction. Events are much alike, and writing them takes longer than compressing them."""
    joined = _SEPARATOR.join(events)
    return Packed(len(joined), zstandard.compress(joined, 1) if len(joined) > _PACK_ABOVE else joined)


def _unpack(stored: bytes) -> list[bytes]:
    return (zstandard.decompress(stored) if stored.startswith(zstandard.FRAME_HEADER) else stored).split(_SEPARATOR)


def add(conn: Connection, packed: Packed, received_at: int) -> int:
    return insert_one(conn, _ADD, (received_at, *packed))


def read(conn: Connection, ids: list[int]) -> list[Request]:
    """In order of arrival."""
    columns = inbox.c["id", "received_at", "settings_version", "events"]
    rows = conn.execute(select(*columns).where(among(conn, inbox.c.id, ids)).order_by(inbox.c.id))
    return [Request(id_, at, version, _unpack(body)) for id_, at, version, body in rows]


def replace(conn: Connection, request_id: int, events: list[bytes]) -> None:
    if events:
        conn.execute(update(inbox).where(inbox.c.id == request_id).values(pack(events)._asdict()))
    else:
        remove(conn, [request_id])


def remove(conn: Connection, ids: list[int]) -> int:
    return conn.execute(delete(inbox).where(among(conn, inbox.c.id, ids))).rowcount


def oldest_id(conn: Connection) -> int | None:
    return conn.execute(_OLDEST).scalar()


def newest_id(conn: Connection) -> int | None:
    return conn.execute(select(func.max(inbox.c.id))).scalar()


def waiting_since(conn: Connection) -> int | None:
    return conn.execute(select(inbox.c.received_at).order_by(inbox.c.id).limit(1)).scalar()
