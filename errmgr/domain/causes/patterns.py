"""Regular expressions that are compiled on first use, so that commands which group nothing start quickly."""

import re
from functools import cached_property

Span = tuple[int, int]


class Lazy:
    """A verbose pattern, at `.re`."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self._source, re.VERBOSE)


_TWO_WORDS = Lazy(r"[^\w.,;\n]{0,6}(\w*)[^\w.,;\n]{0,3}(\w*)")


def words_before(text: str, position: int) -> tuple[str, str]:
    """The nearest word of the same clause and the one before that, in lower case and without underscores."""
    match = _TWO_WORDS.re.match(text[max(0, position - 60) : position][::-1].lower().replace("_", ""))
    assert match  # Every part of the pattern is optional.
    return match[1][::-1], match[2][::-1]
