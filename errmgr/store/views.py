"""Each user's saved filters."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from errmgr.store.errors import AnyRow
from errmgr.store.sql import upsert
from errmgr.store.tables import saved_views


def of_user(conn: Connection, user_id: int) -> Sequence[AnyRow]:
    return conn.execute(select(saved_views).where(saved_views.c.user_id == user_id)).all()


def put(conn: Connection, user_id: int, name: str, query: str) -> AnyRow:
    add = upsert(conn, saved_views).values(user_id=user_id, name=name, query=query)
    replace = add.on_conflict_do_update(index_elements=["user_id", "name"], set_={"query": query})
    return conn.execute(replace.returning(saved_views)).one()


def remove(conn: Connection, user_id: int, view_id: int) -> AnyRow | None:
    owned = saved_views.c.user_id == user_id, saved_views.c.id == view_id
    return conn.execute(delete(saved_views).where(*owned).returning(saved_views)).first()
