"""API tokens. Only a hash of each is stored."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

from errmgr.domain import jsontext
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.roles import ROLES
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name, printable
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.store import accounts, actions
from errmgr.store.errors import AnyRow

MAX_FLOWS = 1_000
_PREFIX = "emt_"


class Token(Shape):
    id: int
    name: str
    role: str
    hint: str
    """The token's last characters, to know it by."""
    created_at: datetime
    flows: list[str] | None
    """The flows that it is limited to, if it is."""


def hash_secret(secret: str) -> bytes:
    # A quick hash will do: these secrets are random and far too long to guess.
    return sha256(printable(secret).encode()).digest()


def checked_actor(name: str) -> str:
    """The name of a user or a token, under which actions are logged."""
    name = checked_name("name", printable(" ".join(name.split())))
    if name.casefold() == "auto":
        raise InvalidInput("name", "'auto' stands for errmgr itself in resolvedBy. Choose another.")
    return name


def create_token(
    ctx: Context, role: str, name: str | None, actor: str, flows: Sequence[str] | None = None
) -> tuple[Token, str]:
    """Returns the token, and its secret, which cannot be read again."""
    if role not in ROLES:
        raise InvalidInput("role", f"{role!r:.60} is not one of {', '.join(ROLES)}")
    limit = None if flows is None else jsontext.dumps(_checked_flows(flows))
    secret = _PREFIX + secrets.token_urlsafe(32)
    hint = secret[-4:]
    name = checked_actor((name or "").strip() or f"{role} token {hint}")
    with ctx.database.write() as conn:
        now = ctx.clock()
        row = accounts.add_token(
            conn, name=name, role=role, secret_hash=hash_secret(secret), hint=hint, flows=limit, created_at=now
        )
        actions.add(conn, "create_token", actor, now, None, {"name": name, "role": role})
    return _token(row), secret


def _checked_flows(flows: Sequence[str]) -> list[str]:
    """They need not exist yet, as a flow begins with its first event."""
    if not 0 < len(flows) <= MAX_FLOWS:
        raise InvalidInput("flows", f"must name from 1 to {MAX_FLOWS:,} flows. Leave it out for all flows.")
    return sorted({checked_name("flows", printable(flow)) for flow in flows})


def find_token(ctx: Context, secret: str) -> Token | None:
    """A token that another process has revoked may work here for one more second."""
    secret_hash = hash_secret(secret)

    def read() -> Token | None:
        with ctx.database.read() as conn:
            row = accounts.token_by_hash(conn, secret_hash)
        return _token(row) if row else None

    return ctx.recently(secret_hash, read)


def list_tokens(ctx: Context) -> list[Token]:
    with ctx.database.read() as conn:
        return [_token(row) for row in accounts.all_tokens(conn)]


def revoke_token(ctx: Context, token_id: int, actor: str) -> None:
    with ctx.database.write() as conn:
        row = accounts.remove_token(conn, token_id)
        if row is None:
            raise NotFound(f"There is no token with the id {token_id}.")
        actions.add(conn, "revoke_token", actor, ctx.clock(), None, {"name": row.name, "role": row.role})
    ctx.recent.pop(row.secret_hash, None)


def _token(row: AnyRow) -> Token:
    flows = row.flows and jsontext.loads(row.flows.encode())
    return Token(row.id, row.name, row.role, row.hint, to_datetime(row.created_at), flows)
