"""Events that were invalid or could not be applied."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, select

from errmgr.store.sql import Condition, among, insert_rows
from errmgr.store.tables import rejects


class Reject(NamedTuple):
    received_at: int
    flow: str | None
    step: str | None
    reason: str
    body: bytes


def add(conn: Connection, new: Sequence[Reject]) -> None:
    if new:
        insert_rows(conn, rejects, dict(zip(Reject._fields, zip(*new, strict=True), strict=True)))


def counts(conn: Connection) -> dict[tuple[str | None, str | None], int]:
    query = select(rejects.c.flow, rejects.c.step, func.count()).group_by(rejects.c.flow, rejects.c.step)
    return {(flow, step): count for flow, step, count in conn.execute(query)}


def _of(flow: str | None, step: str | None) -> list[Condition]:
    """An empty name stands for the rejects that name none."""
    names = (rejects.c.flow, flow), (rejects.c.step, step)
    return [column == (name or None) for column, name in names if name is not None]


def total(conn: Connection, flow: str | None, step: str | None, at_most: int | None = None) -> int:
    found = select(rejects.c.id).where(*_of(flow, step)).limit(at_most).subquery()
    return conn.execute(select(func.count()).select_from(found)).scalar_one()


def page(
    conn: Connection, flow: str | None, step: str | None, before: int | None, limit: int, preview_bytes: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    columns = [column for column in rejects.c if column is not rejects.c.body]
    query = select(*columns, func.substr(rejects.c.body, 1, preview_bytes).label("body")).where(*_of(flow, step))
    if before is not None:
        query = query.where(rejects.c.id < before)
    return conn.execute(query.order_by(rejects.c.id.desc()).limit(limit)).all()


def ids(conn: Connection, flow: str | None, step: str | None, up_to: int) -> list[int]:
    return list(
        conn.scalars(select(rejects.c.id).where(rejects.c.id <= up_to, *_of(flow, step)).order_by(rejects.c.id))
    )


def get(conn: Connection, reject_id: int) -> Row[*tuple[Any, ...]] | None:
    return conn.execute(select(rejects).where(rejects.c.id == reject_id)).first()


def remove(conn: Connection, reject_ids: Collection[int]) -> int:
    return conn.execute(delete(rejects).where(among(conn, rejects.c.id, reject_ids))).rowcount
