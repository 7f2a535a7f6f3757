"""Masks records and whole events."""

import hmac
import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from errmgr.domain import jsontext
from errmgr.domain.masking.names import holds_credential, is_credential, names_credential
from errmgr.domain.masking.texts import MASK, Hide, mask_text, may_hold_credential, plainly

# These name things, and are shown as they are wherever errors are counted or filtered by them.
_NAMING = frozenset(
    ("flow", "step", "traceKey", "eventId", "runId", "attemptId", "batchId", "traceId", "code", "origin")
)
_LABELS = ("name", "key", "Name", "Key")
_NAME = re.compile(r'"([^"]{1,64}+)":')
_MOST_NAMES = 20
_ESCAPED_ASCII = re.compile(r"\\(?:/|u00[2-7])")
# A shorter secret would be found in ordinary words and numbers.
_SHORTEST_ECHO = 6
_MOST_ECHOES = 20
_STAND_IN_KEY = secrets.token_bytes(32)


def stand_in(secret: object) -> str:
    """A mask for records that are compared: equal for equal secrets, and of no use for guessing one."""
    return f"{MASK[:-1]}:{hmac.digest(_STAND_IN_KEY, jsontext.dumps(secret).encode(), 'sha256')[:5].hex()}]"


def mask(value: Any, hide: Hide = plainly) -> Any:
    """The same JSON value, with each credential replaced."""
    if isinstance(value, str):
        return mask_text(value, hide)
    if isinstance(value, list):
        return [mask(item, hide) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _all(inner, hide) if holds_credential(name, inner) or _is_labelled(name, value) else mask(inner, hide)
        for name, inner in value.items()
    }


def _is_labelled(name: str, fields: dict[str, Any]) -> bool:
    """As in a list of headers: {"name": "Authorization", "value": …}."""
    return name in ("value", "Value") and any(
        isinstance(label := fields.get(field), str) and is_credential(label) for field in _LABELS
    )


def _all(value: Any, hide: Hide) -> Any:
    if isinstance(value, list):
        return [_all(item, hide) for item in value]
    if isinstance(value, dict):
        return {name: _all(inner, hide) for name, inner in value.items()}
    # That a credential is absent is often the very error.
    return value if value is None or value == "" or isinstance(value, bool) else hide(value)


def mask_message(message: str, record: Any, child: Any = None) -> str:
    """Also hides the record's credentials where the message repeats them. Most messages cost only the two checks."""
    if not (may_hold_credential(message) or (type(record) is dict and names_credential(record))):
        return message
    return _without_echoes(message, lambda hide: mask([record, child], hide))


def _without_echoes(message: str, look: Callable[[Hide], object]) -> str:
    found: dict[str, None] = {}

    def note(secret: object) -> str:
        if len(text := str(secret).rpartition(" ")[2]) >= _SHORTEST_ECHO:
            found.update({str(secret): None, text: None})
        return MASK

    look(note)
    message = mask_text(message)
    for secret in sorted(list(found)[:_MOST_ECHOES], key=len, reverse=True):
        message = message.replace(secret, MASK)
    return message


def mask_body(body: bytes, hide: Hide = plainly) -> bytes:
    """An event's JSON, or whatever came in its place. With nothing to hide, it is the very text that came."""
    text = str(body, "utf-8", "surrogateescape")
    if not (_may_have_one(text) or ("\\" in text and _ESCAPED_ASCII.search(text))):
        return body
    try:
        fields = jsontext.loads_exact(body)
        masked = _mask_event(fields, hide) if isinstance(fields, dict) else mask(fields, hide)
        return body if masked == fields else jsontext.dumps(masked, ascii_only=False).encode(errors="backslashreplace")
    except (ValueError, RecursionError):
        return mask_text(text, hide).encode(errors="surrogateescape")


def _may_have_one(text: str) -> bool:
    """Many records have a field such as `author` or `page_token`, whose name alone looks suspect."""
    if not may_hold_credential(text):
        return False
    names = set(_NAME.findall(text))
    suspect = [name for name in names if _only_looks_suspect(name)]
    if not 0 < len(suspect) <= _MOST_NAMES or names_credential(names):
        return True
    return may_hold_credential(re.sub(rf'"(?<!\\")(?:{"|".join(sorted(suspect))})":', '"":', text))


@lru_cache(8192)
def _only_looks_suspect(name: str) -> bool:
    return name.isidentifier() and may_hold_credential(name) and mask_text(name) == name


def _mask_event(fields: dict[str, Any], hide: Hide) -> dict[str, Any]:
    said = {name: value for name, value in fields.items() if name not in _NAMING}
    masked: dict[str, Any] = fields | mask(said, hide)
    if masked != fields and isinstance(message := fields.get("message"), str):
        masked["message"] = _without_echoes(message, lambda note: mask(said, note))
    return masked
