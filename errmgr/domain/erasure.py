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
    def __init__(self, text: str) -> None:
        self.text = text
        # A dot or a dash between two parts makes one longer key, as in 1001-2.
        self._word = re.compile(rf"(?<!\w)(?<!\w[.-]){re.escape(text)}(?![.-]?\w)", re.IGNORECASE)

    def is_in(self, text: str) -> bool:
        return self.taken_out(text) != text

    def taken_out(self, text: str) -> str:
        if text in (self.text, shown(self.text)) or text.startswith(self.text + SEPARATOR):
            return ERASED
        return self._word.sub(ERASED, text) if len(self.text) >= _SHORTEST_IN_TEXT else text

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
