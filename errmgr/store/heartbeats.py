"""The processes that are running."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from errmgr.store.errors import AnyRow
from errmgr.store.sql import upsert
from errmgr.store.tables.operations import heartbeats


def save(conn: Connection, **values: object) -> None:
    add = upsert(conn, heartbeats).values(values)
    conn.execute(add.on_conflict_do_update(index_elements=heartbeats.primary_key, set_=values))


def forget_before(conn: Connection, moment: int) -> None:
    conn.execute(delete(heartbeats).where(heartbeats.c.seen_at < moment))


def since(conn: Connection, moment: int) -> Sequence[AnyRow]:
    query = select(heartbeats).where(heartbeats.c.seen_at >= moment)
    return conn.execute(query.order_by(*heartbeats.primary_key)).all()
