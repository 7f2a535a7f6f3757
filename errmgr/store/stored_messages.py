"""Which of the broker's messages have been stored."""

from sqlalchemy import Connection, delete, select

from errmgr.store.sql import upsert
from errmgr.store.tables.core import stored_messages

_FORGET_AT_ONCE = 5_000


def add(conn: Connection, digest: bytes, now: int) -> bool:
    """False where it is there already."""
    new = upsert(conn, stored_messages).values(digest=digest, stored_at=now).on_conflict_do_nothing()
    return conn.execute(new.returning(stored_messages.c.stored_at)).first() is not None


def any_before(conn: Connection, time: int) -> bool:
    return conn.scalar(select(stored_messages.c.digest).where(stored_messages.c.stored_at < time).limit(1)) is not None


def forget_some_before(conn: Connection, time: int) -> None:
    old = select(stored_messages.c.digest).where(stored_messages.c.stored_at < time).limit(_FORGET_AT_ONCE)
    conn.execute(delete(stored_messages).where(stored_messages.c.digest.in_(old)))
