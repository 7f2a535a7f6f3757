"""Names the record or child that an event is about: the override matrix, and what tells look-alikes apart."""

import marshal
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec

from errmgr.domain.default_key import default_child_key, default_key
from errmgr.domain.settings import ExportSettings, StepSettings
from errmgr.domain.templates import NoKey, Overrun
from errmgr.domain.text import digest, visible

SHOWN = 128
SEPARATOR = " - "
_FEW_SIBLINGS = 50


class Identity(msgspec.Struct, frozen=True, gc=False):
    """Two events of one step are about the same thing when they have a key and agree on `record_key` and `child`."""

    trace_key: str | None
    """Uncut."""
    record_key: str | None
    """None where a child's key stands alone. `child` then holds a digest of the record."""
    child: str | None
    """None for the whole record."""
    explanation: str

    @property
    def lookup_key(self) -> str | None:
        """Short enough for an index, and shared by a record and all its children."""
        return shown(self.record_key or self.trace_key)


def shown(key: str | None) -> str | None:
    return key and key[:SHOWN]


def lookup_keys(trace_key: str) -> set[str]:
    """The lookup keys that a shown or full trace key can have: any separator in it may end the record's key."""
    head = trace_key[: SHOWN + len(SEPARATOR)]
    return {trace_key[:SHOWN]} | {
        head[:end] for end in range(1, min(len(head), SHOWN)) if SEPARATOR.startswith(head[end : end + len(SEPARATOR)])
    }


def rule_signature(export: ExportSettings, step: StepSettings) -> int | None:
    """Equal for settings that derive keys alike. None where nothing is set."""
    texts = export.application, export.record_type, export.trace_key_template
    parts = [(text or "").strip() for text in (*texts, step.path_to_many, step.trace_key_template)]
    return int.from_bytes(digest(parts, step.one_to_many)[:6]) if step.one_to_many or any(parts) else None


class KeyRule:
    """The keys of one step, under one version of its flow's settings."""

    def __init__(self, export: ExportSettings, step: StepSettings) -> None:
        self.signature = rule_signature(export, step)
        self._export = export
        self._step = step
        self._record_template = export.template()
        self._child_template = step.template()
        self._path = (step.path_to_many or "").strip()

    def identify(
        self, record: Any, child_index: int | None = None, child: Any = None, sent_key: str | None = None
    ) -> Identity:
        record_key, why = self._record_key(record, sent_key)
        if child_index is None and child is None:
            return Identity(record_key, record_key, None, why)

        holder, siblings = self._children(record, child)
        if child is None and child_index is not None and child_index < len(siblings):
            child = siblings[child_index]
        child_key, child_why = self._child_key(child, record)
        if child_key is not None:
            mark = f"key:{self._place(child_key, child, child_index, holder, siblings, record)}:{child_key}"
        else:
            mark = f"content:{digest(child).hex()}" if child_index is None else f"index:{child_index}"

        if not self._step.one_to_many:
            return Identity(record_key, record_key, mark, f"{why} The step is not one-to-many, so no child key shows.")
        why = f"{why} {child_why}"
        if child_key is None:
            return Identity(record_key, record_key, mark, why)
        if record_key is not None:
            return Identity(record_key + SEPARATOR + child_key, record_key, mark, why)
        if self._child_template and not self._record_template:
            return Identity(child_key, None, f"{digest(_without(record, holder)).hex()}:{mark}", why)
        return Identity(None, None, mark, f"{why} It needs a record key to show.")

    def children(self, record: Any, child: Any = None) -> list[Any]:
        return self._children(record, child)[1]

    def child_path(self, record: Any, child_index: int | None, child: Any) -> list[str | int] | None:
        """The fields and indexes that lead from the record to the child that an event names."""
        holder, siblings = self._children(record, child)
        if child_index is None and child is not None and child in siblings:
            child_index = siblings.index(child)
        return [*holder, child_index] if child_index is not None and child_index < len(siblings) else None

    def _record_key(self, record: Any, sent_key: str | None) -> tuple[str | None, str]:
        if sent_key is not None:
            return visible(sent_key), "Sent as the event's traceKey."
        if record is None:
            return None, "The event has neither a traceKey nor a record."
        if self._record_template:
            try:
                return visible(self._record_template.render(record)), "From the export's template."
            except NoKey as miss:
                return None, f"The export's template gave no key: {visible(miss.reason)}."
        if found := default_key(record, self._export.application, self._export.record_type):
            return visible(found[1]), f"By default, from the field {visible(found[0])}."
        return None, "No field looks like the record's own identifier."

    def _child_key(self, child: Any, record: Any, *, surely: bool = False) -> tuple[str | None, str]:
        if child is None:
            return None, "The childIndex finds no child."
        template = self._child_template
        if template and not (template.is_whole_child and isinstance(child, dict)):
            try:
                return visible(template.render(child, record)), "The child's key is from the step's template."
            except NoKey as miss:
                if surely and isinstance(miss, Overrun):
                    raise
                return None, f"The step's template gave the child no key: {visible(miss.reason)}."
        if found := default_child_key(child, self._export.application, self._path or None):
            return visible(found[1]), f"The child's key is by default, from its field {visible(found[0])}."
        return None, "No field looks like the child's own identifier."

    def _children(self, record: Any, child: Any) -> tuple[list[str], list[Any]]:
        """The path to the record's children, and the children."""
        if not self._path and isinstance(record, list):
            return [], record
        if not isinstance(record, dict):
            return [], []
        if self._path:
            path = self._path.removesuffix("[*]")
            for parts in ([path], path.split("."), path.split(".")[1:] if path.startswith("record.") else []):
                found: Any = record
                for part in parts:
                    found = found.get(part) if isinstance(found, dict) else None
                if isinstance(found, list):
                    return parts, found
        if child is not None:
            # With no path that works, the array that holds the child still shows which siblings share its key.
            for name, value in record.items():
                if isinstance(value, list) and child in value:
                    return [name], value
        return [], []

    def _place(
        self, key: str, child: Any, index: int | None, holder: list[str], siblings: list[Any], record: Any
    ) -> str:
        """Tells the child from siblings with the same key. Where its order is unknown, it errs towards duplicates."""

        def sharing(count: int) -> int:
            keys = _known_keys(self, holder, record) if count > _FEW_SIBLINGS else []
            # Threads that race write the same keys to the same places.
            known = len(keys)
            keys[known:count] = [self._child_key(other, record, surely=True)[0] for other in siblings[known:count]]
            return keys[:count].count(key)

        if index is None and child in siblings:
            index = siblings.index(child)
        # A sibling that runs out of time now may have this very key in its own event.
        with suppress(Overrun):
            if index is None and sharing(len(siblings)) <= 1:
                return "0"
            if index is not None and index < len(siblings) and self._child_key(siblings[index], record)[0] == key:
                return str(sharing(index))
        return digest(child).hex() if index is None else f"at{index}"


def _known_keys(rule: KeyRule, holder: list[str], record: Any) -> list[str | None]:
    """The keys of the record's first children, to be added to. Each child's event brings the whole record again."""
    # Unlike == and JSON, marshal tells every type apart. It refuses a Decimal.
    with suppress(ValueError):
        return _list_for(rule, sha256(marshal.dumps((holder, record), 2)).digest())
    return []


@lru_cache(maxsize=4)
def _list_for(*_: object) -> list[str | None]:
    return []


def _without(record: Any, path: list[str]) -> Any:
    """The record, its children aside."""
    if not path:
        return None if isinstance(record, list) else record
    return {**record, path[0]: _without(record[path[0]], path[1:])}
