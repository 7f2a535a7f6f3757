"""How two records differ, field by field."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, Literal

from errmgr.domain.shapes import Shape

MOST = 200

_ABSENT: Any = object()


class FieldChange(Shape):
    path: str
    """Such as `lines[0].sku`."""
    change: Literal["added", "removed", "changed"]
    before: Any
    after: Any


class Differences(Shape):
    fields: list[FieldChange]
    more: bool
    """Whether there are more than the 200 that are listed."""


def compare(before: Any, after: Any) -> Differences:
    found = list(islice(_changes(before, after, ""), MOST + 1))
    return Differences(found[:MOST], len(found) > MOST)


def _changes(before: Any, after: Any, path: str) -> Iterator[FieldChange]:
    if before is _ABSENT:
        yield FieldChange(path, "added", None, after)
    elif after is _ABSENT:
        yield FieldChange(path, "removed", before, None)
    elif isinstance(before, dict) and isinstance(after, dict):
        for name in after | before:
            inner = f"{path}.{name}" if path else name
            yield from _changes(before.get(name, _ABSENT), after.get(name, _ABSENT), inner)
    elif isinstance(before, list) and isinstance(after, list):
        for index in range(max(len(before), len(after))):
            old, new = (side[index] if index < len(side) else _ABSENT for side in (before, after))
            yield from _changes(old, new, f"{path}[{index}]")
    elif not _same(before, after):
        yield FieldChange(path, "changed", before, after)


def _same(one: Any, other: Any) -> bool:
    """To Python true equals 1, and NaN differs from itself. To whoever reads a record, neither holds."""
    if isinstance(one, float | Decimal) and isinstance(other, float | Decimal) and one != one:
        return bool(other != other)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
