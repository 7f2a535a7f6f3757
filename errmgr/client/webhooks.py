"""A WSGI app that takes signed retries."""

import os
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

from standardwebhooks import Webhook, WebhookVerificationError

from errmgr.client.encoding import encode

# An event may hold 5 MB, and escaping can make it several times longer.
_MAX_BODY = 32 * 1024 * 1024

Reply = Mapping[str, object]


class WebhookApp:
    def __init__(self, answer: Callable[[bytes], Reply], secret: str | None) -> None:
        secret = (secret or os.environ.get("ERRMGR_WEBHOOK_SECRET") or "").strip()
        if not secret:
            raise ValueError("Pass the secret that `errmgr webhook-secret` prints, or set ERRMGR_WEBHOOK_SECRET")
        self._webhook = Webhook(secret)
        self._answer = answer

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        status, reply = self._reply(environ)
        body = encode(reply)
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        if status is HTTPStatus.METHOD_NOT_ALLOWED:
            headers.append(("Allow", "POST"))
        start_response(f"{status.value} {status.phrase}", headers)
        return [body]

    def _reply(self, environ: WSGIEnvironment) -> tuple[HTTPStatus, Reply]:
        if environ["REQUEST_METHOD"] != "POST":
            return HTTPStatus.METHOD_NOT_ALLOWED, {"message": "Retries come by POST"}
        length = environ.get("CONTENT_LENGTH") or ""
        if not (length.isascii() and length.isdigit()):
            return HTTPStatus.LENGTH_REQUIRED, {"message": "The request has no Content-Length"}
        if len(length) > 10 or int(length) > _MAX_BODY:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"message": "The request is larger than the limit of 32 MB"}
        body = environ["wsgi.input"].read(int(length))
        names = ("id", "timestamp", "signature")
        headers = {f"webhook-{name}": environ.get(f"HTTP_WEBHOOK_{name.upper()}", "") for name in names}
        try:
            self._webhook.verify(body, headers, json_parse=False)
        except WebhookVerificationError as error:
            return HTTPStatus.UNAUTHORIZED, {"message": f"The signature does not hold: {error}"}
        try:
            return HTTPStatus.OK, self._answer(body)
        except ValueError as error:
            return HTTPStatus.BAD_REQUEST, {"message": f"The body is not a retry: {error}"}
