"""HTTP to the errmgr server."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests

from errmgr.client.encoding import encode

DEFAULT_URL = "http://127.0.0.1:8750"
_TIMEOUTS = (5.0, 150.0)  # To connect, and to read: completing a run waits up to two minutes for the workers.
_MAX_RETRY_AFTER = 3600.0


class ApiError(Exception):
    """The server refused a request, or could not be reached, in which case `status` is None."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0, body: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.body = body


class Connection:
    def __init__(self, url: str | None, token: str | None) -> None:
        self.url = (url or os.environ.get("ERRMGR_URL") or DEFAULT_URL).strip().rstrip("/")
        self._token = (token or os.environ.get("ERRMGR_TOKEN") or "").strip()
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"errmgr's URL must look like {DEFAULT_URL}, not {self.url!r}")
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("errmgr's token holds characters that no token has")
        self._local = address.hostname in ("127.0.0.1", "::1", "localhost")
        self.renew()

    def renew(self) -> None:
        """A forked process must not talk over its parent's sockets."""
        self._session = requests.Session()
        # A proxy would look for this address on its own machine.
        self._session.trust_env = not self._local

    def call(self, method: str, path: str, body: Mapping[str, object] | bytes) -> dict[str, Any]:
        """The JSON object that the server replied with. Raises ApiError for anything else."""
        try:
            reply = self._session.request(
                method,
                f"{self.url}/api/v1{path}",
                data=body if isinstance(body, bytes) else encode(body),
                headers={"Content-Type": "application/x-ndjson" if path == "/events" else "application/json"},
                auth=self._authorize,
                timeout=_TIMEOUTS,
                allow_redirects=False,
            )
        except OSError as error:
            raise ApiError(f"errmgr cannot be reached: {error}") from error
        try:
            found = reply.json()
        except ValueError:
            found = None
        if not isinstance(found, dict):
            found = None
        elif 200 <= reply.status_code < 300:
            return found
        cause = (found or {}).get("message") or f"{reply.reason}, in a reply that is not errmgr's"
        if not self._token:
            cause = f"{cause} (no token is set: pass one, or set ERRMGR_TOKEN)"
        message = f"errmgr replied {reply.status_code}: {cause}"
        raise ApiError(message, reply.status_code, _seconds(reply.headers.get("Retry-After", "0")), found)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Given as `auth`, because a plain header would lose to an entry in ~/.netrc.
        request.headers["Authorization"] = f"Bearer {self._token}".strip()
        return request


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        text = retry_after.strip()
        wait = int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        return max(0.0, min(wait, _MAX_RETRY_AFTER))
    return 0.0
