"""One rendering of a template: its record, and how much work it may still do."""

from typing import Any

# Work is counted in characters handled. It is counted and not timed so that a record gives the same key on any machine.
BUDGET = 20_000_000
STEP = 100  # The price of reading one field or visiting one item.

_NO_FIELDS: dict[str, Any] = {}


class NoKey(Exception):
    """The template gives this record no key. `reason` is a clause for users, such as "record.sku is missing"."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Overrun(NoKey):
    """Unlike a missing value, this is nothing that a block can test for: it always ends the rendering."""


class Run:
    """Also stands for the outermost `this`, which offers `record`, `_PARENT` and the record's own fields."""

    __slots__ = ("fields", "left", "parent", "record")

    def __init__(self, record: object, parent: object) -> None:
        self.record = record
        self.fields = record if isinstance(record, dict) else _NO_FIELDS
        self.parent = parent
        self.left = BUDGET

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Overrun("the template needs too much work for this record")
