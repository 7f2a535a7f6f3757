"""Users, tokens, set-up links and failed sign-ins."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from errmgr.store.errors import AnyRow
from errmgr.store.sql import upsert
from errmgr.store.tables import setup_links, sign_in_failures, tokens, users

_TOKEN = select(tokens).where(tokens.c.secret_hash == bindparam("secret_hash"))


def _add(conn: Connection, table: Table, values: dict[str, object]) -> AnyRow:
    return conn.execute(insert(table).values(values).returning(table)).one()


def add_token(conn: Connection, **values: object) -> AnyRow:
    return _add(conn, tokens, values)


def token_by_hash(conn: Connection, secret_hash: bytes) -> AnyRow | None:
    return conn.execute(_TOKEN, {"secret_hash": secret_hash}).first()


def all_tokens(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(select(tokens).order_by(tokens.c.id)).all()


def remove_token(conn: Connection, token_id: int) -> AnyRow | None:
    return conn.execute(delete(tokens).where(tokens.c.id == token_id).returning(tokens)).first()


def add_user(conn: Connection, name: str, **values: object) -> AnyRow:
    return _add(conn, users, {"name": name, "folded_name": name.casefold(), **values})


def user_by_id(conn: Connection, user_id: int) -> AnyRow | None:
    return conn.execute(select(users).where(users.c.id == user_id)).first()


def user_by_name(conn: Connection, name: str) -> AnyRow | None:
    return conn.execute(select(users).where(users.c.folded_name == name.casefold())).first()


def all_users(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(select(users).order_by(users.c.folded_name)).all()


def change_user(conn: Connection, user_id: int, **values: object) -> AnyRow:
    return conn.execute(update(users).where(users.c.id == user_id).values(values).returning(users)).one()


def remove_user(conn: Connection, user_id: int) -> None:
    conn.execute(delete(users).where(users.c.id == user_id))


def add_link(conn: Connection, secret_hash: bytes, user_id: int | None, expires_at: int) -> None:
    _add(conn, setup_links, {"secret_hash": secret_hash, "user_id": user_id, "expires_at": expires_at})


def live_link(conn: Connection, secret_hash: bytes, now: int) -> AnyRow | None:
    query = select(setup_links).where(setup_links.c.secret_hash == secret_hash, setup_links.c.expires_at > now)
    return conn.execute(query).first()


def remove_links(conn: Connection, user_id: int | None) -> None:
    conn.execute(delete(setup_links).where(setup_links.c.user_id == user_id))


def failures(conn: Connection, subject: bytes) -> tuple[int, int]:
    """How many sign-ins in a row have failed, and when the last one did."""
    row = conn.execute(
        select(*sign_in_failures.c["count", "last_at"]).where(sign_in_failures.c.subject == subject)
    ).first()
    return (row[0], row[1]) if row else (0, 0)


def set_failures(conn: Connection, subject: bytes, count: int, at: int) -> None:
    values = {"count": count, "last_at": at}
    add = upsert(conn, sign_in_failures).values(subject=subject, **values)
    conn.execute(add.on_conflict_do_update(index_elements=["subject"], set_=values))


def forget_failures(conn: Connection, before: int) -> None:
    conn.execute(delete(sign_in_failures).where(sign_in_failures.c.last_at < before))
