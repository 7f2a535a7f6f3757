"""JSON as producers really send it: with integers of any size, lone surrogates and NaN.

msgspec is several times faster but refuses those three, so simplejson takes whatever msgspec turns down.
"""

import sys
from datetime import date, time
from decimal import Decimal
from typing import Any

import msgspec
import simplejson

_decode = msgspec.json.Decoder().decode
_encode_sorted = msgspec.json.Encoder(order="sorted", decimal_format="number").encode
_ONE_BRACKET = bytes.maketrans(b"{}", b"[]")
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))


def _integer(digits: str) -> int | Decimal:
    # int() takes quadratic time, which is why Python caps it. A Decimal keeps the digits as they are.
    return int(digits) if len(digits) <= sys.int_info.default_max_str_digits else Decimal(digits)


def loads(raw: bytes) -> Any:
    """Raises ValueError where `raw` is not JSON, and RecursionError where it is nested without end."""
    try:
        return _decode(raw)
    except msgspec.DecodeError:
        return simplejson.loads(raw.decode(), parse_int=_integer, allow_nan=True)


def is_shallow(raw: bytes, levels: int) -> bool:
    """Whether JSON is nested no deeper than this. It is many times quicker than parsing."""
    marks = raw.translate(_ONE_BRACKET, _NOT_MARKS)
    if marks.count(b"[") <= levels:
        return True
    if b"\\" in raw:
        marks = raw.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_ONE_BRACKET, _NOT_MARKS)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    while brackets and levels:
        brackets, levels = brackets.replace(b"[]", b""), levels - 1
    return not brackets


def loads_exact(raw: bytes) -> Any:
    """Keeps every digit of a decimal number, for values that are shown or sent on."""
    return simplejson.loads(raw.decode(), parse_int=_integer, parse_float=_decimal, allow_nan=True)


def _decimal(digits: str) -> Decimal | float:
    try:
        return Decimal(digits)
    except ArithmeticError:  # An exponent of more than 18 digits.
        return float(digits)


def dumps(value: object, *, indent: int | None = None, ascii_only: bool = True) -> str:
    """Strict JSON: NaN and the infinities become null."""
    return simplejson.dumps(value, indent=indent, ensure_ascii=ascii_only, ignore_nan=True, default=_plain)


def _plain(value: object) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


def canonical(value: object) -> bytes:
    """The same bytes for the same value, whatever the order of its fields."""
    try:
        return _encode_sorted(value)
    except UnicodeEncodeError:
        return simplejson.dumps(value, sort_keys=True, allow_nan=True).encode()
