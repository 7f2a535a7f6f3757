"""Reads request bodies and query strings."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from flask import request
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from errmgr.domain import jsontext
from errmgr.domain.bodies import MAX_REQUEST_BYTES, check_values, request_too_large
from errmgr.domain.filters import Filter, flat_name, parse_filter, parse_id
from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import printable
from errmgr_web.gateway import require_length

_GZIP_MAGIC = b"\x1f\x8b"


def raw_body() -> bytes:
    return decoded_body(partial(request.get_data, cache=False), request.headers.get("Content-Encoding"))


def optional_json() -> bytes:
    """JSON shows by itself whether it is whole, unless none of it came."""
    body = raw_body().removeprefix(codecs.BOM_UTF8).strip()
    if not body:
        require_length(request.environ)
    return body


def decoded_body(read: Callable[[], bytes], content_encoding: str | None) -> bytes:
    """The body, whatever its Content-Type, and decompressed no further than the limit."""
    encoding = (content_encoding or "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedMediaType(f"Content-Encoding: {encoding!r:.40} is not supported. Send it plain or as gzip.")
    body = read()
    if encoding == "identity" and not body.startswith(_GZIP_MAGIC):
        return body
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadRequest(f"request: is not valid gzip: {error}") from None
    if len(body) > MAX_REQUEST_BYTES:
        raise request_too_large()
    return body


def json_body() -> Any:
    body = optional_json()
    check_values(body)
    try:
        return jsontext.loads(body or b"{}")
    except ValueError as error:
        raise BadRequest(f"request: is not valid JSON: {error}") from None
    except RecursionError:
        raise BadRequest("request: is nested deeper than the limit of 100 levels") from None


def query(known: Collection[str] | None = None) -> dict[str, str]:
    """The query string. A name that is repeated, or that is not among the `known`, is refused."""
    values = {}
    for name, given in request.args.lists():
        if len(given) > 1:
            raise InvalidInput(name, "is given more than once")
        if known is not None and flat_name(name) not in known:
            raise InvalidInput(name, f"is not a parameter of this route, which takes {', '.join(known) or 'none'}")
        values[name] = printable(given[0])
    return values


def query_filter(*others: str) -> Filter:
    """The filter in the query string, apart from the route's `others`."""
    return parse_filter({name: value for name, value in query().items() if name not in others})


def query_flag(name: str, *, default: bool = False) -> bool:
    if not request.query_string or (value := request.args.get(name)) is None:
        return default
    if value.lower() not in ("true", "false", "1", "0"):
        raise InvalidInput(name, f"must be true or false, not {value!r:.60}")
    return value.lower() in ("true", "1")


def query_number(name: str, default: int | None = None) -> int | None:
    value = request.args.get(name)
    try:
        return parse_id(name, value) if value else default
    except InvalidInput:
        raise InvalidInput(name, f"must be a whole number, not {value!r:.60}") from None
