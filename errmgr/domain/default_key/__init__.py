"""The default trace key: the field most likely to be a record's own identifier.

A wrong key hides other records' errors and a blank one only leaves duplicates, so every doubt ends in None.
The field is chosen from the names and hints alone. If its value is unfit there is no second choice: another field's
values could collide with the ids of other records.

Stored errors keep the key that they came with. A change of these rules that moves a type's key to another field leaves
its open errors beyond the reach of later events, so it needs a plan for them.
"""

from typing import Any

from errmgr.domain.default_key.children import choose_for_child
from errmgr.domain.default_key.records import choose_for_record
from errmgr.domain.default_key.shape import Shape
from errmgr.domain.default_key.values import Choice, key_of
from errmgr.domain.masking import holds_credential, mask_text

__all__ = ["default_child_key", "default_key"]

_Question = tuple[tuple[str, ...], str | None, str | None, bool]

# About how many bytes of names the cache may hold. A count of entries would not bound it, as records can be very wide.
_CACHE_BYTES = 16_000_000


class _Choices(dict[_Question, Choice | None]):
    """Remembers the choice for each set of names and hints. Threads that race at worst repeat some work."""

    size = 0

    def __missing__(self, question: _Question) -> Choice | None:
        names, application, hint, is_child = question
        shape = Shape(names)
        choice = choose_for_child(shape, hint) if is_child else choose_for_record(shape, application, hint)
        size = sum(64 + len(str(text)) for text in (*names, application, hint))
        if self.size + size > _CACHE_BYTES:
            self.clear()
            self.size = 0
        if size <= _CACHE_BYTES:
            self[question] = choice
            self.size += size
        return choice


_choices = _Choices()


def default_key(
    record: object, application: str | None = None, record_type: str | None = None
) -> tuple[str, str] | None:
    """The field that identifies the record and its key text, or None when in doubt."""
    if not isinstance(record, dict):
        return None
    found = _read(record, _choices[tuple(record), application, record_type, False])
    if found is None and len(record) == 1:
        # Many APIs wrap the record in its type's name: {"order": {"id": 7}}.
        [(name, inner)] = record.items()
        if isinstance(inner, dict) and isinstance(name, str):
            found = _read(inner, _choices[tuple(inner), application, record_type or name, False])
            return found and (f"{name}.{found[0]}", found[1])
    return found


def default_child_key(
    child: object, application: str | None = None, path_to_many: str | None = None
) -> tuple[str, str] | None:
    """The field that tells a child from its siblings and its key text, or None when in doubt.

    The names that systems give their lines do not clash, so the choice is the same for every `application`.
    """
    if not isinstance(child, dict):
        return None
    return _read(child, _choices[tuple(child), None, path_to_many, True])


def _read(record: dict[str, Any], choice: Choice | None) -> tuple[str, str] | None:
    if choice is None:
        return None
    text = key_of(record, choice)
    # A key is shown to everyone, so it is never a credential.
    if text is None or holds_credential(choice.field, text) or (":" in text and mask_text(text) != text):
        return None
    return choice.field, text
