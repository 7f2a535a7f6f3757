"""Writes JSON replies."""

from decimal import Decimal

import msgspec
from flask import Response

from errmgr.domain import jsontext

JSON = "application/json"

_encode = msgspec.json.Encoder(decimal_format="number").encode


def reply(value: object, status: int = 200) -> Response:
    return Response(encoded(value), status, content_type=JSON)


def encoded(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # A record with a lone surrogate goes out as it came, with its escape.
        return jsontext.dumps(msgspec.to_builtins(value, builtin_types=[Decimal])).encode()
