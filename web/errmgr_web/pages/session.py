"""Who is signed in."""

from datetime import timedelta

from flask import Flask, Request, g, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user

from errmgr.domain.roles import Permission, allows
from errmgr.services import sign_in
from errmgr.services.users import User
from errmgr_web.api import PREFIX
from errmgr_web.current import context
from errmgr_web.pages.links import over_https

LIFETIME = timedelta(days=30)


class _Visitor(UserMixin):  # type: ignore[misc]
    def __init__(self, session_id: str, user: User) -> None:
        self.id = session_id
        self.user = user


class _Cookies(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        # The API reads no cookie, and preparing to would slow every event.
        return None if request.path.startswith(PREFIX) else super().open_session(app, request)

    def get_cookie_secure(self, app: Flask) -> bool:
        return over_https()


def install(app: Flask) -> None:
    app.config.update(
        SESSION_COOKIE_NAME="errmgr_session",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=LIFETIME,
        # A background refresh that wrote the cookie again could bring back a toast, or drop one.
        SESSION_REFRESH_EACH_REQUEST=False,
        SESSION_PROTECTION=None,
    )
    app.session_interface = _Cookies()
    LoginManager(app, add_context_processor=False).user_loader(_load)


def _load(session_id: str) -> _Visitor | None:
    found = sign_in.session_user(context(), session_id)
    return _Visitor(session_id, found) if found else None


def start_session(who: User) -> None:
    # The CSRF token from before the sign-in ends here too.
    session.clear()
    g.pop("csrf_token", None)
    session.permanent = True
    login_user(_Visitor(sign_in.session_id(context(), who.id), who))


def end_session() -> None:
    sign_in.sign_out(context(), user().id)
    logout_user()
    session.clear()


def signed_in() -> bool:
    return bool(current_user.is_authenticated)


def user() -> User:
    found: User = current_user.user
    return found


def actor() -> str:
    """The name under which this request's actions are logged."""
    return user().name


def can(permission: Permission) -> bool:
    return signed_in() and allows(user().role, permission)
