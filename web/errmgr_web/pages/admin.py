"""Users and tokens. A new link or token is in the reply to its form and nowhere else."""

from flask import Response, redirect
from flask.typing import ResponseReturnValue

from errmgr.domain.roles import ROLES, USER_ROLES
from errmgr.services import tokens, users
from errmgr_web.current import context
from errmgr_web.pages.first_error import curl_line
from errmgr_web.pages.links import site
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor, user
from errmgr_web.pages.toasts import toast

_DUTIES = {
    "ingest": "Sends events and pulls retries",
    "viewer": "Reads everything",
    "operator": "Reads, and acts on errors",
    "admin": "Does everything",
}


@page("/admin/users", "administer")
def list_users() -> Response:
    return _users_page()


@page("/admin/users", "administer", ["POST"])
def invite_user() -> Response:
    invited, path = users.invite(context(), form("name"), form("role"), actor())
    return _users_page(invited=invited, link=site() + path)


@page("/admin/users/<id:user_id>/link", "administer", ["POST"])
def new_password_link(user_id: int) -> Response:
    invited, path = users.password_link(context(), user_id, actor())
    return _users_page(invited=invited, link=site() + path)


@page("/admin/users/<id:user_id>/role", "administer", ["POST"])
def change_role(user_id: int) -> ResponseReturnValue:
    changed = users.set_role(context(), user_id, form("role"), actor())
    toast(f"{changed.name} now has the role {changed.role}.")
    return redirect("/" if user_id == user().id and changed.role != "admin" else "/admin/users", 303)


@page("/admin/users/<id:user_id>/remove", "administer", ["POST"])
def remove_user(user_id: int) -> ResponseReturnValue:
    users.remove_user(context(), user_id, actor())
    toast("Removed the user.")
    return redirect("/admin/users", 303)


@page("/admin/tokens", "administer")
def list_tokens() -> Response:
    return _tokens_page()


@page("/admin/tokens", "administer", ["POST"])
def create_token() -> Response:
    flows = [line.strip() for line in form("flows").split("\n") if line.strip()] or None
    created, secret = tokens.create_token(context(), form("role"), form("name"), actor(), flows)
    may_try = "send" in ROLES[created.role] and not flows
    return _tokens_page(created=created, secret=secret, command=may_try and curl_line(secret))


@page("/admin/tokens/<id:token_id>/revoke", "administer", ["POST"])
def revoke_token(token_id: int) -> ResponseReturnValue:
    tokens.revoke_token(context(), token_id, actor())
    toast("Revoked the token.")
    return redirect("/admin/tokens", 303)


def _users_page(**shown_once: object) -> Response:
    roles = {role: _DUTIES[role] for role in USER_ROLES}
    return render("admin/users.html", users=users.list_users(context()), roles=roles, **shown_once)


def _tokens_page(**shown_once: object) -> Response:
    return render("admin/tokens.html", tokens=tokens.list_tokens(context()), roles=_DUTIES, **shown_once)
