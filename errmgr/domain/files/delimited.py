"""Reads CSV and TSV."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from errmgr.domain.events import MAX_EVENT_BYTES
from errmgr.domain.files.rows import Unreadable
from errmgr.domain.files.tables import HEAD_ROWS, Cells, Header, find_header, no_header

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

# The limit holds for the whole process, and its default is 128 KB.
csv.field_size_limit(max(csv.field_size_limit(), MAX_EVENT_BYTES))


class Dialect(NamedTuple):
    separator: str
    padded: bool
    """A space follows each separator."""


def find_table(head: Sequence[str], message_column: str | None) -> tuple[Dialect, Header]:
    """Takes the first lines. The separator is the one that gives the widest header."""
    found, widest = [], []
    for separator in SEPARATORS:
        rows = islice(read_cells(head, Dialect(separator, True)), HEAD_ROWS)
        cells = [row for row in rows if not isinstance(row, Unreadable)]
        widest.append((max((len(row) for _, row in cells), default=0), cells))
        if header := find_header(cells, message_column):
            found.append((Dialect(separator, f"{separator} " in head[header.line - 1]), header))
    if not found:
        raise no_header(max(widest, key=lambda reading: reading[0])[1], message_column)
    return max(found, key=lambda reading: reading[1].width)


def read_cells(lines: Iterable[str], dialect: Dialect) -> Iterator[Cells | Unreadable]:
    """A row with a stray quote spoils only its own line. The lines that the quote swallowed are read again."""
    source, again = iter(lines), deque[str]()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=dialect.separator, skipinitialspace=dialect.padded, strict=True):
                yield number, cells
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            yield _misquoted(number, taken[0].rstrip("\r\n"), dialect, str(error))
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            number += 1
        else:
            return


def _misquoted(number: int, line: str, dialect: Dialect, error: str) -> Cells | Unreadable:
    if "field limit" in error:
        return Unreadable(number, "row: has a quote that never closes, or a cell past the limit of 5 MB", line)
    if line.count('"') % 2:
        return Unreadable(number, "row: has a quote that never closes", line)
    try:
        if line != line.rstrip():
            padded = dialect.padded
            return number, next(
                csv.reader([line.rstrip()], delimiter=dialect.separator, skipinitialspace=padded, strict=True)
            )
    except csv.Error:
        pass
    # Many programs write TSV with no quoting at all, so a quote there is part of the text.
    if dialect.separator == "\t":
        return number, line.split("\t")
    return Unreadable(number, 'row: has text after a closing quote. Inside quotes, a quote is written "".', line)
