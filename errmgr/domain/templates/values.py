"""JSON values as JavaScript sees them. Paths enter only dicts, lists and strings, never a Python attribute."""

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from errmgr.domain.keytext import SPACE, scalar_text
from errmgr.domain.templates.run import STEP, NoKey, Run

MISSING = object()  # JavaScript's undefined.

Number = int | float | Decimal

_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]{1,250}|[oO][0-7]{1,250}|[bB][01]{1,250})")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPERATORS = ("==", "!=", "===", "!==", *_ORDERS)


def to_units(run: Run, text: str) -> str:
    """One character for each UTF-16 unit, which is what JavaScript counts and cuts."""
    if text.isascii():
        return text
    run.spend(len(text))

    def split(found: re.Match[str]) -> str:
        run.spend(STEP)
        high, low = divmod(ord(found.group()) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return _ASTRAL.sub(split, text)


def from_units(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def member(run: Run, value: object, name: str) -> object:
    if isinstance(value, dict):
        return value.get(name, MISSING)
    if value is run:
        if name == "record":
            return run.record
        if name == "_PARENT" and run.parent is not None:
            return run.parent
        # A child that is a string or an array has no field named `length` for `{{length}}` to find.
        value = run.record if isinstance(run.record, list) and name != "length" else run.fields
        return member(run, value, name)
    if isinstance(value, str):
        value = to_units(run, value)
    if isinstance(value, list | str):
        if name == "length":
            return len(value)
        if _INDEX.fullmatch(name) and int(name) < len(value):
            return value[int(name)]
    return MISSING


def keys_in_order(value: dict[str, Any]) -> list[str]:
    """JavaScript puts the keys that look like array indexes first, in numeric order."""
    indexes = {key: int(key) for key in value if _INDEX.fullmatch(key) and int(key) < 2**32 - 1}
    return sorted(indexes, key=indexes.__getitem__) + [key for key in value if key not in indexes]


def is_truthy(value: object) -> bool:
    if isinstance(value, dict | list):
        return True
    return value is not MISSING and bool(value) and not (isinstance(value, float) and math.isnan(value))


def is_empty(value: object) -> bool:
    """Handlebars' own test, in which 0 is something and an empty array is nothing."""
    return value == [] or not (is_truthy(value) or (value == 0 and value is not False))


def printed(run: Run, value: object, label: str, *, separator: str = ",", may_be_empty: bool = False) -> str:
    """The text of a value. Raises NoKey for one that would print alike for many records."""
    if value is run:
        value = run.record
    if isinstance(value, list):
        items = _flatten(run, value)
        if not items and not may_be_empty:
            raise NoKey(f"{label} is empty")
        run.spend(len(items) * len(separator))
        return separator.join([printed(run, item, f"an item of {label}", may_be_empty=may_be_empty) for item in items])
    text = scalar_text(value)
    if text is None:
        raise NoKey(f"{label} is {_kind(value)}")
    run.spend(len(text))
    if not may_be_empty and (not text or text.isspace()):
        raise NoKey(f"{label} is empty")
    return text


def _kind(value: object) -> str:
    if value is MISSING:
        return "missing"
    if value is None:
        return "null"
    return "not a finite number" if isinstance(value, Number) else "an object"


def _flatten(run: Run, array: list[Any]) -> list[object]:
    items: list[object] = []
    run.spend(STEP * len(array))
    waiting = array[::-1]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            run.spend(STEP * len(item))
            waiting.extend(item[::-1] or [""])
        else:
            items.append(item)
    return items


def to_number(value: object) -> Number:
    """JavaScript's Number() of a scalar, except that integers stay exact."""
    if isinstance(value, str):
        text = value.strip(SPACE) or "0"
        if _INTEGER.fullmatch(text):
            return int(text) if len(text) < 100 else Decimal(text)
        if _PREFIXED.fullmatch(text):
            return int(text, 0)
        return float(text) if _DECIMAL.fullmatch(text) else math.nan
    if isinstance(value, Decimal) and value.is_nan():
        return math.nan
    return 0 if value is None else value if isinstance(value, Number) else math.nan


def compare(run: Run, left: object, op: str, right: object) -> bool:
    if op in ("==", "!="):
        return loosely_equal(run, left, right) == (op == "==")
    if op in ("===", "!=="):
        return _strictly_equal(run, left, right) == (op == "===")
    left, right = _primitive(run, left), _primitive(run, right)
    if isinstance(left, str) and isinstance(right, str):
        return _ORDERS[op](to_units(run, left), to_units(run, right))
    a, b = to_number(left), to_number(right)
    return a == a and b == b and _ORDERS[op](a, b)  # A Decimal refuses to be ordered against NaN.


def loosely_equal(run: Run, left: object, right: object) -> bool:
    absent = [side is None or side is MISSING for side in (left, right)]
    if any(absent):
        return all(absent)
    if isinstance(left, dict | list | Run) and isinstance(right, dict | list | Run):
        return left is right
    for array, other in ((left, right), (right, left)):
        # Spares joining a long array for each of its items: the text would have more commas than the other side.
        if isinstance(array, list) and len(array) > 1 + (len(other) if isinstance(other, str) else 0):
            return False
    left, right = _primitive(run, left), _primitive(run, right)
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    return to_number(left) == to_number(right)


def _strictly_equal(run: Run, left: object, right: object) -> bool:
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (str, (int, float, Decimal))):
        return loosely_equal(run, left, right)
    return left is right


def _primitive(run: Run, value: object) -> object:
    if isinstance(value, dict | Run):
        return "[object Object]"
    if isinstance(value, list):
        return ",".join(scalar_text(_primitive(run, item)) or "" for item in _flatten(run, value))
    if isinstance(value, str | Number):
        run.spend(len(scalar_text(value) or ""))
    return value
