"""Writes JSON replies."""

from decimal import Decimal

import msgspec
from flask import Response

from errmgr.domain import jsontext

_encode = msgspec.json.Encoder(decimal_format="number").encode


def reply(value: object, status: int = 200) -> Response:
    try:
        body = _encode(value)
    except UnicodeEncodeError:  # A record with a lone surrogate goes out as it came, with its escape.
        body = jsontext.dumps(msgspec.to_builtins(value, builtin_types=[Decimal])).encode()
    return Response(body, status, content_type="application/json")
