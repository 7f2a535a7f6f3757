"""Puts credentials back into a masked text or record that someone has edited."""

from collections.abc import Sequence
from typing import Any

from errmgr.domain import jsontext
from errmgr.domain.masking.texts import MASK, secret_spans
from errmgr.domain.masking.values import mask, mask_body
from errmgr.domain.problems import InvalidInput


def unmask(edited: Any, real: Any) -> Any:
    """A mask stands for what was in its place."""
    if not _has_mask(edited):
        return edited
    restored = _restored(edited, real, mask(real), "")
    # With its label changed, a value would no longer be masked the next time that it is read.
    if mask(restored) != mask(edited):
        raise InvalidInput("record", f"has {MASK} under another name than before. Type the whole value.")
    return restored


def _has_mask(value: Any) -> bool:
    return MASK in jsontext.dumps(value)


def _restored(edited: Any, real: Any, shown: Any, path: str) -> Any:
    if not _has_mask(edited):
        return edited
    if edited == shown:
        return real
    if isinstance(edited, dict) and isinstance(real, dict) and isinstance(shown, dict):
        return {
            name: _restored(inner, real.get(name), shown.get(name), f"{path}.{name}") for name, inner in edited.items()
        }
    if isinstance(edited, list) and isinstance(real, list):
        return _restored_items(edited, real, shown, path)
    raise _lost(path)


def _restored_items(edited: list[Any], real: Sequence[Any], shown: Sequence[Any], path: str) -> list[Any]:
    """Items may have been moved or removed, and one item's secret must never end up in another."""
    places: dict[str, list[int]] = {}
    for place, item in enumerate(shown):
        places.setdefault(jsontext.dumps(item), []).append(place)
    found = [places.get(jsontext.dumps(item), []) for item in edited]
    in_place = len(edited) == len(shown) and all(not at or index in at for index, at in enumerate(found))
    items = []
    for index, (item, at) in enumerate(zip(edited, found, strict=True)):
        if in_place:
            item = _restored(item, real[index], shown[index], f"{path}[{index}]")
        elif len(at) == 1:
            item = real[at[0]]
        elif _has_mask(item):
            raise _lost(f"{path}[{index}]")
        items.append(item)
    return items


def _lost(path: str) -> InvalidInput:
    problem = f"has {MASK} at {path.removeprefix('.')[:200]}, in a value that was changed or moved."
    return InvalidInput("record", f"{problem} Put it back as it was, or type the whole value.")


def unmask_body(edited: bytes, real: bytes) -> bytes:
    """For a rejected event that an admin has corrected. It may not have been JSON."""
    if MASK.encode() not in edited:
        return edited
    try:
        fields, before, shown = map(jsontext.loads_exact, (edited, real, mask_body(real)))
        return jsontext.dumps(_restored(fields, before, shown, "")).encode()
    except (ValueError, RecursionError):
        text = str(real, "utf-8", "surrogateescape")
    hidden = [text[start:end].encode(errors="surrogateescape") for start, end in secret_spans(text)]
    first, *rest = edited.split(MASK.encode())
    if len(hidden) != len(rest):
        raise InvalidInput("event", f"has {MASK} in other places than before. Keep them all, or type every value.")
    return first + b"".join(secret + after for secret, after in zip(hidden, rest, strict=True))
