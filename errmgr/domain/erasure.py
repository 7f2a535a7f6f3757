"""Tells which texts name a record that is being erased, and takes its key out of the log."""

import re
from collections.abc import Mapping
from typing import Any

from errmgr.domain.trace_keys import SEPARATOR, shown

ERASED = "[erased]"
# A key such as 7 is a word in many texts that have nothing to do with its record.
_SHORTEST_IN_TEXT = 4
# What people type into an action or a filter, as against what errmgr reads back from it.
_TYPED_FILTERS = (
    "traceKey",
    "q",
    "runId",
    "batchId",
    "traceId",
    "originRowIdentity",
    "origin.originRowIdentity",
    "tag",
)


class Key:
    def __init__(self, text: str, *earlier: str) -> None:
        """`earlier` are the record's keys under other settings."""
        self.text = text
        self._all = text, *earlier
        words = "|".join(re.escape(key) for key in self._all if len(key) >= _SHORTEST_IN_TEXT) or "(?!)"
        # A dot or a dash between two parts makes one longer key, as in 1001-2.
        self._word = re.compile(rf"(?<!\w)(?<!\w[.-])(?:{words})(?![.-]?\w)", re.IGNORECASE)

    def covers(self, trace_key: str) -> bool:
        return any(trace_key == key or trace_key.startswith(key + SEPARATOR) for key in self._all)

    def is_in(self, text: str) -> bool:
        return self.taken_out(text) != text

    def taken_out(self, text: str) -> str:
        return ERASED if self.covers(text) or text in map(shown, self._all) else self._word.sub(ERASED, text)

    def is_in_filter(self, wanted: Mapping[str, Any]) -> bool:
        return any(self.is_in(str(wanted[name])) for name in _TYPED_FILTERS if name in wanted)


def scrubbed(detail: Mapping[str, Any], key: Key, *, was_all_about_it: bool) -> dict[str, Any]:
    """An action's detail without the key. One that touched no other record loses all that was typed into it."""
    left = dict(detail)
    for name in left.keys() & {"text", "runId"}:
        left[name] = ERASED if was_all_about_it else key.taken_out(left[name])
    if left.get("filter") and (was_all_about_it or key.is_in_filter(left["filter"])):
        left["filter"] = None
    if was_all_about_it:
        left |= {name: [ERASED] for name in ("add", "remove") if left.get(name)}
    return left
