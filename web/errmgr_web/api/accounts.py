"""Users and tokens"""

from flask import request

from errmgr.domain.shapes import Shape
from errmgr.services import tokens, users
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context


class NewAccount(Shape):
    name: str
    role: str


class NewToken(NewAccount):
    flows: list[str] | None = None
    """Limits the token to these flows."""


class NewRole(Shape):
    role: str


class Invitation(Shape):
    user: users.User
    setup_link: str


class IssuedToken(Shape):
    token: tokens.Token
    secret: str


@route("GET", "/users", "administer")
def list_users() -> list[users.User]:
    """List the users."""
    return users.list_users(context())


@route("POST", "/users", "administer")
def invite_user(body: NewAccount) -> Invitation:
    """Add a user, who sets a password with the one-time link in the reply."""
    user, path = users.invite(context(), body.name, body.role, caller())
    return Invitation(user, request.url_root.rstrip("/") + path)


@route("PATCH", "/users/<id:user_id>", "administer")
def change_role(user_id: int, body: NewRole) -> users.User:
    """Change a user's role."""
    return users.set_role(context(), user_id, body.role, caller())


@route("DELETE", "/users/<id:user_id>", "administer")
def remove_user(user_id: int) -> None:
    """Remove a user."""
    users.remove_user(context(), user_id, caller())


@route("GET", "/tokens", "administer")
def list_tokens() -> list[tokens.Token]:
    """List the tokens, without their secrets."""
    return tokens.list_tokens(context())


@route("POST", "/tokens", "administer")
def create_token(body: NewToken) -> IssuedToken:
    """Create a token. Its secret cannot be read again."""
    return IssuedToken(*tokens.create_token(context(), body.role, body.name, caller(), body.flows))


@route("DELETE", "/tokens/<id:token_id>", "administer")
def revoke_token(token_id: int) -> None:
    """Revoke a token."""
    tokens.revoke_token(context(), token_id, caller())
