"""Reads a message and a useful code from an exception, without importing the library that raised it."""

import errno
import re
from collections.abc import Iterator
from contextlib import suppress
from traceback import walk_tb
from typing import Any

from errmgr.client.encoding import text_of

_SQLSTATE = re.compile(r"(?=.*\d)[0-9A-Z]{5}")
_MAX_MESSAGE = 100_000
_MAX_REPLY = 2000
_MAX_FRAMES = 20


def describe(error: BaseException) -> dict[str, object]:
    """The fields of an error event."""
    kind = type(error)
    frames = [
        f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in walk_tb(error.__traceback__)
    ]
    return {
        "message": message_of(error),
        "code": code_of(error),
        "exception": kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}",
        "stack": "\n".join(frames[-_MAX_FRAMES:]) or None,
    }


def message_of(error: BaseException) -> str:
    # SQLAlchemy adds the statement and its values to the driver's message, and those would hide the cause.
    error = _wrapped(error) or error
    message = text_of(error).strip()
    if not message or isinstance(error, KeyError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    # An API gives its reason in the body. Only one that has been read is used: `.text` could wait on the network.
    body = _get(_get(error, "response"), "_content")
    if isinstance(body, bytes) and (reply := body[:_MAX_REPLY].decode(errors="replace").strip()):
        message = message if reply in message else f"{message}\n{reply}"
    return message if len(message) <= _MAX_MESSAGE else message[:_MAX_MESSAGE] + "…"


def code_of(error: BaseException) -> str:
    """The first code along the exception's causes, or else the name of its class."""
    for link in _causes(error):
        with suppress(Exception):
            if code := _own_code(link):
                return code
    return type(error).__name__


def _get(owner: object, name: str) -> Any:
    try:
        return getattr(owner, name, None)
    except Exception:
        return None


def _wrapped(error: BaseException) -> BaseException | None:
    inner = _get(error, "orig")
    return inner if isinstance(inner, BaseException) else None


def _causes(error: BaseException) -> Iterator[BaseException]:
    link: BaseException | None = error
    # Bounded, since causes can form a ring.
    for _ in range(10):
        if link is None:
            return
        if (inner := _wrapped(link)) is None:
            yield link
        link = inner or link.__cause__


def _own_code(error: Any) -> str | None:
    for name in ("sqlite_errorname", "sqlstate", "pgcode"):
        if isinstance(state := getattr(error, name, None), str) and state:
            return state
    response = getattr(error, "response", None)
    if isinstance(response, dict) and (code := response.get("Error", {}).get("Code")):  # botocore
        return str(code)
    for owner in (response, error):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(owner, name, None), int) and 100 <= status <= 599:
                return str(int(status))
    if type(code := getattr(error, "code", None)) in (str, int) and code:
        return str(code)
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0)
    # ODBC drivers put the SQLSTATE first, and MySQL's their own number.
    if len(error.args) > 1 and any(kind.__name__ == "DatabaseError" for kind in type(error).__mro__):
        first = error.args[0]
        if type(first) is int or (isinstance(first, str) and _SQLSTATE.fullmatch(first)):
            return str(first)
    return None
