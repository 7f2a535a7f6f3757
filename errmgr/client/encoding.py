"""Turns whatever a pipeline holds into JSON. Nothing here raises: an odd value must not cost a report."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

import msgspec

_MAX_DEPTH = 90
# pydantic, named tuples and SQLAlchemy's rows, pandas, NumPy.
_CONVERTERS = ("model_dump", "_asdict", "to_dict", "tolist")


def text_of(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _simpler(value: Any) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    for kind in (float, int):
        if isinstance(value, kind):
            return kind(value)
    with suppress(Exception):
        for name in _CONVERTERS:
            if hasattr(type(value), name):
                return getattr(value, name)()
        if hasattr(type(value), "keys"):
            return dict(value)
        if not any("__str__" in vars(base) for base in type(value).__mro__[:-1]):
            # Its text would be an address in memory, which says nothing about the record.
            public = {name: field for name, field in vars(value).items() if not name.startswith("_")}
            return public or text_of(value)
    return text_of(value)


_encode = msgspec.json.Encoder(enc_hook=_simpler).encode


def encode(value: object) -> bytes:
    """One line of JSON."""
    try:
        return _encode(value)
    except Exception:
        # A lone surrogate, a cycle or an odd key.
        return json.dumps(_plain(value, ())).encode()


def snapshot(value: object) -> bytes:
    """The value as it is now."""
    return encode(_simpler(value) if isinstance(value, tuple) and hasattr(value, "_asdict") else value)


def snapshot_record(record: object) -> bytes:
    text = snapshot(record)
    # The server takes only an object or an array as a record.
    return text if text.startswith((b"{", b"[")) else b'{"value":%b}' % text


def members(fields: Mapping[str, object]) -> bytes:
    """The fields that have a value, each after a comma, to be joined into an object."""
    text = encode({name: value for name, value in fields.items() if value is not None})
    return b"," + text[1:-1] if len(text) > 2 else b""


def _plain(value: Any, parents: tuple[int, ...]) -> object:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        # Python refuses to print an int of more than 4,300 digits.
        return value if value.bit_length() < 14_000 else str(Decimal(value))
    if id(value) in parents or len(parents) > _MAX_DEPTH:
        return f"<nested {type(value).__name__}>"
    parents = (*parents, id(value))
    try:
        if isinstance(value, Mapping):
            return {text_of(key): _plain(field, parents) for key, field in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [_plain(item, parents) for item in value]
        if names := getattr(value, "__dataclass_fields__", None):
            return {name: _plain(getattr(value, name), parents) for name in names}
        try:
            return _plain(msgspec.to_builtins(value), parents)
        except TypeError:
            return _plain(_simpler(value), parents)
    except Exception:
        return text_of(value)
