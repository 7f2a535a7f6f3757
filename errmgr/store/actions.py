"""The log of who did what, and to which errors."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, func, insert, select, update

from errmgr.domain import jsontext
from errmgr.store.errors import AnyRow
from errmgr.store.sql import insert_rows
from errmgr.store.tables import action_errors, actions


def add(conn: Connection, kind: str, actor: str, at: int, flow: str | None, detail: Mapping[str, object]) -> int:
    values = {"kind": kind, "actor": actor, "at": at, "flow": flow, "detail": jsontext.dumps(detail)}
    return int(conn.execute(insert(actions).values(values).returning(actions.c.id)).scalar_one())


def get(conn: Connection, action_id: int) -> AnyRow | None:
    return conn.execute(select(actions).where(actions.c.id == action_id)).first()


def page(conn: Connection, flow: str | None, before: int | None, limit: int) -> Sequence[AnyRow]:
    query = select(actions).order_by(actions.c.id.desc()).limit(limit)
    if flow is not None:
        query = query.where(actions.c.flow == flow)
    if before is not None:
        query = query.where(actions.c.id < before)
    return conn.execute(query).all()


def count(conn: Connection, action_id: int, changed: int, skipped: int = 0) -> None:
    totals = {"changed": actions.c.changed + changed, "skipped": actions.c.skipped + skipped}
    conn.execute(update(actions).where(actions.c.id == action_id).values(totals))


def link(conn: Connection, action_id: int, changed: Collection[int]) -> None:
    """`changed` may map each error to the cohort that it had before."""
    columns: dict[str, Sequence[object]] = {"action_id": [action_id] * len(changed), "error_id": list(changed)}
    if isinstance(changed, Mapping):
        columns["previous_cohort_id"] = list(changed.values())
    insert_rows(conn, action_errors, columns)


def linked(conn: Connection, action_id: int, after: int, limit: int) -> dict[int, int]:
    """The action's next errors, each with the cohort that it had before, or 0."""
    query = (
        select(action_errors.c.error_id, func.coalesce(action_errors.c.previous_cohort_id, 0))
        .where(action_errors.c.action_id == action_id, action_errors.c.error_id > after)
        .order_by(action_errors.c.error_id)
    )
    return {error_id: cohort_id for error_id, cohort_id in conn.execute(query.limit(limit))}  # noqa: C416


def mark_undone(conn: Connection, action_id: int, actor: str, at: int) -> None:
    conn.execute(update(actions).where(actions.c.id == action_id).values(undone_at=at, undone_by=actor))
