"""Builds the dashboard's addresses, and checks those that come from outside."""

import re
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, urlencode

from flask import redirect, request
from werkzeug import Response

from errmgr.domain.times import from_datetime, iso
from errmgr_web.current import context

# Browsers read a backslash as a slash and skip tabs and line breaks, so any of those could lead to another site.
_LOCAL = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]*")
_ORIGIN = re.compile(r"^https?://[^/]*")
_WEB = re.compile(r"https?://[^\\\x00-\x20\x7f/][^\x00-\x1f\x7f]*", re.IGNORECASE)


def url(path: str, values: Mapping[str, object] = {}, /, **more: object) -> str:
    """None leaves a name out. An empty text stays, because in a filter it means "has none"."""
    given = {name: _text(value) for name, value in {**values, **more}.items() if value is not None}
    return f"{path}?{urlencode(given, quote_via=quote, safe=':,')}" if given else path


def errors_url(values: Mapping[str, object] = {}, /, **more: object) -> str:
    return url("/errors", values, **more)


def _text(value: object) -> str:
    return iso(from_datetime(value)) if isinstance(value, datetime) else str(value)


def here() -> str:
    return url(quote(request.path), request.args.to_dict())


def local(address: str | None) -> str | None:
    """The address, if it stays on this site."""
    return address if address and _LOCAL.fullmatch(address) else None


def is_web_address(text: object) -> bool:
    return isinstance(text, str) and bool(_WEB.fullmatch(text))


def back(fallback: str = "/") -> Response:
    """To the form's `next` field, or else to the page that the form was on."""
    referrer = _ORIGIN.sub("", request.referrer or "")
    return redirect(local(request.form.get("next")) or local(referrer) or fallback, 303)


def over_https() -> bool:
    # Behind a proxy that ends TLS, only the browser's own headers tell.
    came_from = f"{request.origin or request.referrer}/"
    public = context().config.public_url or ""
    own = f"https://{request.host}/", *([f"{public}/"] if public.startswith("https://") else [])
    return request.is_secure or came_from.startswith(own)


def site() -> str:
    """The address under which people and programs reach errmgr."""
    return context().config.public_url or f"{'https' if over_https() else 'http'}://{request.host}"
