"""The people who use the dashboard, and the one-time links with which they set a password."""

import secrets
from datetime import datetime

from sqlalchemy import Connection
from werkzeug.security import generate_password_hash

from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.roles import USER_ROLES
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.times import DAY, to_datetime
from errmgr.services.context import Context
from errmgr.services.tokens import checked_actor, hash_secret
from errmgr.store import accounts, actions
from errmgr.store.errors import AnyRow

LINK_LIFETIME = DAY
MIN_PASSWORD = 8
SETUP_PATH = "/setup/"


class User(Shape):
    id: int
    name: str
    role: str
    has_password: bool
    created_at: datetime


def user_of(row: AnyRow) -> User:
    return User(row.id, row.name, row.role, row.password_hash is not None, to_datetime(row.created_at))


def list_users(ctx: Context) -> list[User]:
    with ctx.database.read() as conn:
        return [user_of(row) for row in accounts.all_users(conn)]


def has_admin(ctx: Context) -> bool:
    return any(user.role == "admin" and user.has_password for user in list_users(ctx))


def new_link(ctx: Context, name: str | None = None) -> str:
    """The path of a link that sets up a new admin or, given a name, sets that user's password. It ends older ones."""
    with ctx.database.write() as conn:
        user = accounts.user_by_name(conn, printable(name)) if name else None
        if name and user is None:
            raise NotFound(f"There is no user named {name!r}.")
        return _new_link(ctx, conn, user.id if user else None)


def password_link(ctx: Context, user_id: int, actor: str) -> tuple[User, str]:
    """Whoever holds the link can take the account over, so it is logged."""
    with ctx.database.change() as conn:
        user = _existing(conn, user_id)
        actions.add(conn, "password_link", actor, ctx.clock(), None, {"name": user.name})
        return user_of(user), _new_link(ctx, conn, user_id)


def _new_link(ctx: Context, conn: Connection, user_id: int | None) -> str:
    secret = secrets.token_urlsafe(32)
    accounts.remove_links(conn, user_id)
    accounts.add_link(conn, hash_secret(secret), user_id, ctx.clock() + LINK_LIFETIME)
    return SETUP_PATH + secret


def link_user(ctx: Context, secret: str) -> User | None:
    """Whose password the link sets. None for a link that sets up a new admin."""
    with ctx.database.read() as conn:
        user_id = _live_link(ctx, conn, secret).user_id
        return None if user_id is None else user_of(_existing(conn, user_id))


def use_link(ctx: Context, secret: str, name: str, password: str) -> User:
    """`name` counts only where the link sets up a new admin."""
    link_user(ctx, secret)  # Hashing is slow on purpose, so it is not done for a dead link.
    credentials = _credentials(password)
    with ctx.database.change() as conn:
        user_id = _live_link(ctx, conn, secret).user_id
        accounts.remove_links(conn, user_id)
        if user_id is None:
            user_id = _add(ctx, conn, name, "admin", name.strip()).id
        return user_of(accounts.change_user(conn, user_id, **credentials))


def set_password(ctx: Context, user_id: int, password: str) -> None:
    credentials = _credentials(password)
    with ctx.database.write() as conn:
        accounts.remove_links(conn, user_id)
        accounts.change_user(conn, user_id, **credentials)


def invite(ctx: Context, name: str, role: str, actor: str) -> tuple[User, str]:
    """Returns the new user, and the path of the link with which they set their password."""
    with ctx.database.change() as conn:
        row = _add(ctx, conn, name, role, actor)
        return user_of(row), _new_link(ctx, conn, row.id)


def set_role(ctx: Context, user_id: int, role: str, actor: str) -> User:
    with ctx.database.change() as conn:
        user = _existing(conn, user_id)
        if _checked_role(role) != user.role:
            _keep_an_admin(conn, user)
            actions.add(conn, "change_role", actor, ctx.clock(), None, {"name": user.name, "role": role})
        return user_of(accounts.change_user(conn, user_id, role=role))


def remove_user(ctx: Context, user_id: int, actor: str) -> None:
    with ctx.database.change() as conn:
        user = _existing(conn, user_id)
        _keep_an_admin(conn, user)
        accounts.remove_user(conn, user_id)
        actions.add(conn, "remove_user", actor, ctx.clock(), None, {"name": user.name})


def _add(ctx: Context, conn: Connection, name: str, role: str, actor: str) -> AnyRow:
    name, now = checked_actor(name), ctx.clock()
    if accounts.user_by_name(conn, name):
        raise InvalidInput("name", f"there is a user named {name!r} already")
    actions.add(conn, "add_user", printable(actor), now, None, {"name": name, "role": role})
    return accounts.add_user(conn, name, role=_checked_role(role), session_stamp=secrets.token_hex(16), created_at=now)


def _checked_role(role: str) -> str:
    if role not in USER_ROLES:
        raise InvalidInput("role", f"{role!r:.60} is not one of {', '.join(USER_ROLES)}")
    return role


def _credentials(password: str) -> dict[str, str]:
    if len(password) < MIN_PASSWORD:
        raise InvalidInput("password", f"must have at least {MIN_PASSWORD} characters")
    return {"password_hash": generate_password_hash(printable(password)), "session_stamp": secrets.token_hex(16)}


def _live_link(ctx: Context, conn: Connection, secret: str) -> AnyRow:
    if link := accounts.live_link(conn, hash_secret(secret), ctx.clock()):
        return link
    raise NotFound("This link has been used or has expired. Ask an admin for a new one, or run `errmgr setup-link`.")


def _existing(conn: Connection, user_id: int) -> AnyRow:
    if user := accounts.user_by_id(conn, user_id):
        return user
    raise NotFound(f"There is no user with the id {user_id}.")


def _keep_an_admin(conn: Connection, leaving: AnyRow) -> None:
    admins = [user.id for user in accounts.all_users(conn) if user.role == "admin" and user.password_hash]
    if admins == [leaving.id]:
        raise InvalidInput("role", f"{leaving.name} is the only admin. Make someone else an admin first.")
