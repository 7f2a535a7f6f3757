"""Stands between the HTTP server, which streams everything, and the app."""

import io
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import LengthRequired

from errmgr.domain.bodies import MAX_REQUEST_BYTES

_CHUNKED = "errmgr.chunked"
_PIECE = 1024 * 1024
_MOST_DISCARDED = 8 * MAX_REQUEST_BYTES


def gateway(app: WSGIApplication) -> WSGIApplication:
    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        incoming, status, length = environ["wsgi.input"], "", None
        if "HTTP_TRANSFER_ENCODING" in environ:
            # With no length to go by, Werkzeug would cut a body off at the limit and not refuse it.
            body = incoming.read(MAX_REQUEST_BYTES + 1)
            del environ["HTTP_TRANSFER_ENCODING"]
            environ.update({"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body)), _CHUNKED: True})
        # Werkzeug then checks that the whole body came, so a sender that died is not taken for one that finished.
        environ.pop("wsgi.input_terminated", None)

        def start(line: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            nonlocal status, length
            status, length = line, next((value for name, value in headers if name == "Content-Length"), None)
            return start_response(line, headers, *more)

        parts: Any = app(environ, start)
        if status >= "400":
            # A sender that is cut off while it sends sees a broken connection, and never the refusal.
            for _ in range(_MOST_DISCARDED // _PIECE):
                if not incoming.read(_PIECE):
                    break
        if length is None or isinstance(parts, list):
            return parts  # type: ignore[no-any-return]
        try:
            return list(parts)  # The server sends a list in one step.
        finally:
            parts.close()

    return serve


def require_length(environ: WSGIEnvironment) -> None:
    """For a body of which a part would pass for the whole. Granian gives no sign when a chunked one breaks off."""
    if _CHUNKED in environ:
        raise LengthRequired("request: needs a Content-Length, to show that its body did not break off")
