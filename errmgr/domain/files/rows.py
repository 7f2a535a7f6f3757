"""What every reader gives, whatever the format."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from errmgr.domain.shapes import Shape


class Options(Shape, kw_only=True):
    """What a file does not say for itself. `flow`, `step` and `run` take the place of the file's own."""

    flow: str | None = None
    step: str | None = None
    run: str | None = None
    complete: bool = False
    timezone: str | None = None
    date_order: str | None = None
    message_column: str | None = None
    time_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class Row(NamedTuple):
    line: int
    names: tuple[str, ...]
    values: Sequence[Any]
    """In a table they are all text, and there may be fewer of them than names."""


class Unreadable(NamedTuple):
    line: int
    reason: str
    text: str
