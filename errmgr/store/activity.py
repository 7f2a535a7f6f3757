"""Reads the log of actions as people see it."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, delete, or_, select, update

from errmgr.domain import jsontext
from errmgr.store.errors import AnyRow
from errmgr.store.sql import among, contains
from errmgr.store.tables import action_errors, actions

# Matched anywhere in a kind, so that a new kind of action on accounts or channels is private from the start.
_ACCOUNT_WORDS = ("user", "token", "role", "password", "channel")
_ENTRIES = select(
    actions, select(1).where(action_errors.c.action_id == actions.c.id).exists().label("has_errors")
).order_by(actions.c.id.desc())


def entries(
    conn: Connection,
    *,
    with_accounts: bool,
    ids: Collection[int] | None = None,
    flow: str | None = None,
    actor: str | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> Sequence[AnyRow]:
    """Newest first."""
    query = _ENTRIES.limit(limit)
    if not with_accounts:
        query = query.where(~or_(*(contains(conn, actions.c.kind, word) for word in _ACCOUNT_WORDS)))
    if ids is not None:
        query = query.where(among(conn, actions.c.id, ids))
    if flow is not None:
        query = query.where(actions.c.flow == flow)
    if actor is not None:
        query = query.where(actions.c.actor == actor)
    if before is not None:
        query = query.where(actions.c.id < before)
    return conn.execute(query).all()


def links_of(conn: Connection, error_ids: Collection[int]) -> Sequence[AnyRow]:
    """Rows of action_id and error_id."""
    query = select(action_errors.c.action_id, action_errors.c.error_id)
    return conn.execute(query.where(among(conn, action_errors.c.error_id, error_ids))).all()


def unlink(conn: Connection, action_id: int, error_ids: Collection[int]) -> int:
    """Makes room to link these errors again. Returns how many of them the action had."""
    linked = action_errors.c.action_id == action_id, among(conn, action_errors.c.error_id, error_ids)
    return conn.execute(delete(action_errors).where(*linked)).rowcount


def set_detail(conn: Connection, action_id: int, detail: Mapping[str, object]) -> None:
    conn.execute(update(actions).where(actions.c.id == action_id).values(detail=jsontext.dumps(detail)))
