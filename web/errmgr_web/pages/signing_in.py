"""Setting up an account, signing in and out, and changing a password."""

from flask import redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain.problems import InvalidInput
from errmgr.services import sign_in, users
from errmgr_web.current import context
from errmgr_web.pages.links import local
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import end_session, signed_in, start_session, user
from errmgr_web.pages.toasts import toast


@page("/sign-in", None, ["GET", "POST"])
def sign_in_page() -> ResponseReturnValue:
    ctx, onward = context(), redirect(local(request.args.get("next")) or "/", 303)
    if request.method != "POST":
        return onward if signed_in() else render("sign_in.html", needs_admin=not users.has_admin(ctx))
    try:
        start_session(sign_in.sign_in(ctx, form("name"), form("password"), request.remote_addr or ""))
    except sign_in.TooManyTries as refusal:
        response = render("sign_in.html", 429, problem=str(refusal))
        response.headers["Retry-After"] = str(refusal.seconds)
        return response
    except InvalidInput:
        return render("sign_in.html", 422, problem="The name or the password is wrong.")
    return onward


@page("/sign-out", "read", ["POST"])
def sign_out() -> ResponseReturnValue:
    end_session()
    return redirect("/sign-in", 303)


@page(f"{users.SETUP_PATH}<secret>", None, ["GET", "POST"])
def set_up(secret: str) -> ResponseReturnValue:
    ctx = context()
    invited = users.link_user(ctx, secret)
    if request.method != "POST":
        return render("setup.html", invited=invited, shortest=users.MIN_PASSWORD)
    try:
        start_session(users.use_link(ctx, secret, form("name"), form("password")))
    except InvalidInput as problem:
        return render("setup.html", 422, invited=invited, shortest=users.MIN_PASSWORD, problem=str(problem))
    return redirect("/", 303)


@page("/account", "read", ["GET", "POST"])
def account() -> ResponseReturnValue:
    if request.method != "POST":
        return render("account.html", shortest=users.MIN_PASSWORD)
    sign_in.change_password(context(), user(), form("current"), form("password"), request.remote_addr or "")
    start_session(user())
    toast("Your password has changed, and your other sessions have ended.")
    return redirect("/account", 303)
