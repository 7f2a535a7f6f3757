"""Text that every database and page can hold, and digests of it."""

import re
from hashlib import sha256

from errmgr.domain.jsontext import canonical
from errmgr.domain.problems import InvalidInput

MAX_NAME = 200

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_UNSTORABLE_OR_MARKER = re.compile(_UNSTORABLE.pattern + r"|‹(?=U\+[0-9A-F]{4}›)")


def _marker(match: re.Match[str]) -> str:
    return f"‹U+{ord(match[0]):04X}›"


def visible(text: str) -> str:
    """Spells out NUL and lone surrogates. Text that only looks spelt out is marked too, so no two texts merge."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE_OR_MARKER.sub(_marker, text)


def printable(text: str) -> str:
    """Like `visible`, for text that people type or paste, which may be in the visible form already."""
    return _UNSTORABLE.sub(_marker, text)


def checked_name(field: str, name: str) -> str:
    """The name of a flow, step, user or tag. Names are indexed, and PostgreSQL caps the size of an index entry."""
    if not name.strip():
        raise InvalidInput(field, "is empty")
    if len(name) > MAX_NAME:
        raise InvalidInput(field, f"has {len(name):,} characters, and the limit is {MAX_NAME}")
    return name


def digest(*parts: object) -> bytes:
    return sha256(canonical(parts)).digest()[:16]
