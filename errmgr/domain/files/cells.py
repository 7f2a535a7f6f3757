"""CSV text in which no cell can run as a formula, and from which every cell can be had back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Apostrophes in front count too, so that taking one off again is never a guess.
_RISKY = r"'*+(?:[\t\r\n]|\s*+[-=+@－＝＋＠])"
_is_risky = re.compile(_RISKY).match
_has_risky = re.compile(r"\x00" + _RISKY).search

Column = Sequence[str | None]


def guarded(text: str) -> str:
    return "'" + text if _is_risky(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_risky(text, 1) else text


def csv_bytes(columns: Iterable[Column]) -> bytes:
    """Takes the cells column by column."""
    out = io.StringIO()
    csv.writer(out).writerows(zip(*map(_guarded_column, columns), strict=True))
    return out.getvalue().encode()


def _guarded_column(column: Column) -> Column:
    # One search clears a whole column, and nearly every column is clear.
    if _has_risky("\0" + "\0".join(filter(None, column))):
        return [cell and guarded(cell) for cell in column]
    return column
