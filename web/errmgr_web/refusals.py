"""The status and the message for each kind of failure."""

from typing import NamedTuple

from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from errmgr.domain.bodies import request_too_large
from errmgr.domain.problems import NotAllowed, NotFound, Overloaded, Problem, TooLarge, Unavailable
from errmgr.domain.text import printable

RETRY_AFTER_SECONDS = 5


class Refusal(NamedTuple):
    status: int
    message: str
    headers: dict[str, str]


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, RequestEntityTooLarge):
        error = request_too_large()
    if isinstance(error, HTTPException):
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        return Refusal(error.code or 500, error.description or error.name, headers)
    if isinstance(error, Unavailable | Overloaded):
        return Refusal(
            503 if isinstance(error, Unavailable) else 429, str(error), {"Retry-After": str(RETRY_AFTER_SECONDS)}
        )
    if isinstance(error, NotAllowed):
        return Refusal(403, str(error), {})
    if isinstance(error, Problem):
        status = 413 if isinstance(error, TooLarge) else 404 if isinstance(error, NotFound) else 422
        return Refusal(status, printable(str(error)), {})
    return Refusal(500, "errmgr ran into a fault of its own. The server's log has the details.", {})
