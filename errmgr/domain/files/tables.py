"""Finds the table in a CSV file or a sheet, below whatever stands above it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

from errmgr.domain.files.columns import MESSAGE_NAMES, folded
from errmgr.domain.files.rows import Row, Unreadable
from errmgr.domain.problems import InvalidInput

HEAD_ROWS = 100
_LONGEST_NAME = 200

Cells = tuple[int, list[str]]
"""A row's line and its cells."""


class Header(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return _extent(self.cells)


def _extent(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(head: Sequence[Cells], message_column: str | None) -> Header | None:
    """The first row that names a message column and is as wide as the rows below it."""
    wanted = {folded(message_column)} if message_column else set(MESSAGE_NAMES)
    rows = [Header(line, cells) for line, cells in head if _filled(cells)]
    narrow = []
    for number, row in enumerate(rows):
        named = [place for place, cell in enumerate(row.cells) if len(cell) < _LONGEST_NAME and folded(cell) in wanted]
        if named and not _is_data(rows, number, named[0]):
            if row.width >= median_low([below.width for below in rows[number + 1 :]] or [0]):
                return row
            narrow.append(row)
    return max(narrow, key=lambda row: row.width, default=None)


def _is_data(rows: Sequence[Header], number: int, place: int) -> bool:
    """A cell can say `error` too, under a header that names no message."""
    cells = rows[number].cells
    if not any(_filled(above.cells) >= _filled(cells) for above in rows[:number]):
        return False
    alike = any(row.cells != cells and row.cells[place : place + 1] == [cells[place]] for row in rows[number + 1 :])
    return alike or any(cell.strip()[:1].isdigit() for cell in cells) or rows[number] is rows[-1]


def no_header(head: Sequence[Cells], message_column: str | None) -> InvalidInput:
    rows = [[cell.strip() for cell in cells if cell.strip()] for _, cells in head]
    widest = max(rows, key=len, default=[])
    if not widest:
        return InvalidInput("file", "is empty")
    missing = f"is named {message_column!r:.60}" if message_column else "has a name such as `message` or `error`"
    seen = ", ".join(f"{cell!r:.40}" for cell in widest[:20])
    return InvalidInput("messageColumn", f"no column {missing}. Name the one that holds the error, among {seen}.")


def column_names(header: Header) -> tuple[str, ...]:
    """Each name is different, so that no cell takes another's place in the record."""
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for place, cell in enumerate(header.cells[: header.width], 1):
        name = first = cell.strip() or unnamed(place)
        while name in names:
            uses[first] += 1
            name = f"{first} ({uses[first] + 1})"
        names[name] = None
    return tuple(names)


def unnamed(place: int) -> str:
    return f"(column {place})"


def table_rows(header: Header, rows: Iterable[Cells | Unreadable]) -> Iterator[Row | Unreadable]:
    names = column_names(header)
    width = len(names)
    for row in rows:
        if row[0] <= header.line:
            continue
        if isinstance(row, Unreadable):
            yield row
            continue
        line, cells = row
        # Files that were joined end to end repeat their header.
        if not (cells and (cells[0].strip() or "".join(cells).strip())) or cells == header.cells:
            continue
        if len(cells) > width and (extent := _extent(cells)) > width:
            reason = f"row: has {extent} cells, and the header has {width}. Is there a separator outside quotes?"
            yield Unreadable(line, reason, "\t".join(cells))
        else:
            yield Row(line, names, cells)
