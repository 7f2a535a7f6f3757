"""A cause's wording: texts that every one of its errors holds, in the code or the message, as a search reads them.

A search for part of the wording can then count the cause's errors without reading them. The title only suggests it,
because a title is tidied. Each new error narrows the wording to what that error holds too.
"""

import re
from collections.abc import Collection, Iterator
from itertools import repeat
from operator import contains

from errmgr.domain.causes.titles import MASK
from errmgr.domain.filters import BETWEEN_TEXTS, search_text


def suggested_wording(code: str | None, title: str) -> str:
    return search_text(code, *title.split(MASK))


def narrowed_wording(wording: str, texts: Collection[str]) -> str:
    """`texts` has `search_text(code, message)` for each new error."""
    return BETWEEN_TEXTS.join(_held(wording.split(BETWEEN_TEXTS), texts))


def _held(parts: list[str], texts: Collection[str]) -> Iterator[str]:
    for part in parts:
        if all(map(contains, texts, repeat(part))):
            yield part
        elif len(words := re.findall(r"\w+", part)) > 1:
            yield from _held(words, texts)
