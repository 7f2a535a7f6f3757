"""One decorator gives a page its permission, its CSRF check and its way of showing a refusal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from flask import Blueprint, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized

from errmgr.domain.problems import Problem
from errmgr.domain.roles import ROLES, Permission, allows
from errmgr.domain.text import printable
from errmgr_web.gateway import require_length
from errmgr_web.pages.links import back, here, url
from errmgr_web.pages.session import can, signed_in
from errmgr_web.pages.toasts import toast

View = TypeVar("View", bound=Callable[..., ResponseReturnValue])


@dataclass(frozen=True)
class Page:
    path: str
    permission: Permission | None
    methods: tuple[str, ...]


blueprint = Blueprint("pages", __name__, template_folder="templates")
csrf = CSRFProtect()
PAGES: list[Page] = []


def page(
    path: str, permission: Permission | None = "read", methods: Sequence[str] = ("GET",)
) -> Callable[[View], View]:
    """With no permission, the page needs no sign-in. A form that is refused goes back to its page, with the reason."""

    def register(view: View) -> View:
        def handle(**arguments: object) -> ResponseReturnValue:
            posted = request.method not in ("GET", "HEAD")
            if permission and not signed_in():
                if from_script():
                    raise Unauthorized("You have been signed out. Reload the page to sign in again.")
                return redirect(url("/sign-in", next=None if posted or here() == "/" else here()), 303)
            if permission and not can(permission):
                roles = " or ".join(role for role in ROLES if allows(role, permission))
                raise Forbidden(f"This takes the role {roles}. Ask an admin to change yours.")
            if posted:
                require_length(request.environ)
                _check_csrf()
            try:
                return view(**arguments)
            except Problem as problem:
                if not posted or from_script():
                    raise
                toast(str(problem), kind="error")
                return back()

        PAGES.append(Page(path, permission, tuple(methods)))
        blueprint.add_url_rule(path, f"{view.__module__.rpartition('.')[2]}_{view.__name__}", handle, methods=methods)
        return view

    return register


def render(template: str, status: int = 200, /, **values: Any) -> Response:
    # A record may hold a NUL, which a browser drops, or a lone surrogate, which UTF-8 cannot carry.
    return Response(printable(render_template(template, **values)), status)


def form(name: str) -> str:
    """A posted field, or "" if it is absent."""
    return printable(request.form.get(name, "").replace("\r\n", "\n"))


def from_script() -> bool:
    return request.headers.get("X-Requested-With") == "fetch"


def _check_csrf() -> None:
    try:
        csrf.protect()
    except CSRFError:
        raise BadRequest(
            "This form is from an earlier session or another site. Reload the page and try again."
        ) from None
