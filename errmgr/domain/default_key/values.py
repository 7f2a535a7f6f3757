"""The choice of a field, and the checks on its value that no name can settle."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from errmgr.domain.default_key.vocabulary import words
from errmgr.domain.keytext import key_text


class Expect(Enum):
    """What a value must look like. The less a name proves, the more its value has to."""

    ANY = auto()  # A plain `id`, for which even 0 is a key.
    SET = auto()  # Not a date, nor the 0 or -1 that stands for "no such record".
    LARGE = auto()  # Nor a number so small that it may count within a parent.
    CODED = auto()  # Nor a name: it has a digit and no space.
    OPAQUE = auto()  # Long enough to have been generated.


class Choice(NamedTuple):
    field: str
    expect: Expect = Expect.SET
    # Fields that make the record one line of many if they hold one value, but not if they hold the list of its lines.
    unless: tuple[str, ...] = ()


_PLACEHOLDERS = words(
    "n/a na n.a. #n/a null (null) <null> \\n none (none) nil nan undefined unknown tbd tba todo pending new missing "
    "empty blank (blank) unassigned true false #ref! #value! #error! #name? xxx xxxx"
) | {"[object object]", "not set", "not available", "not applicable", "not assigned"}
# Only punctuation, an all-zero GUID, or a long number that a spreadsheet has rounded to 1.23E+15.
_MEANINGLESS = re.compile(r"[\W_]+|[{(]?0[0-]{7,}[})]?|\d(?:\.\d+)?[eE]\+\d+")
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})(?:[T ]\d\d?:\d\d.*)?")
_CODED = re.compile(r"(?=\D*\d)\S+")
# How MongoDB, DynamoDB, Avro unions, XML converters, Acumatica and ServiceNow wrap one value.
_WRAPPERS = ("$oid", "$uuid", "$numberLong", "$numberInt", "$numberDecimal", "$binary", "base64", "S", "N")
_WRAPPERS_WITH_TEXT = ("string", "long", "int", "value", "Value", "#text", "$value", "_", "__text")
_WRAPPER_NOTES = frozenset(("display_value", "link", "subType", "$type", "$"))


def key_of(record: Mapping[str, Any], choice: Choice) -> str | None:
    field, expect, unless = choice
    for name in unless:
        if not isinstance(record[name], list | dict):
            return None
    value = record[field]
    if type(value) is int and 100 <= value < 10**30 and expect is not Expect.OPAQUE:
        return str(value)  # The commonest key passes every check below.
    if isinstance(value, dict):
        # A field named only for a thing, such as `order`, holds that thing when it is an object, not a wrapped id.
        value = None if expect is Expect.CODED else _unwrap(value)
    if isinstance(value, bool) or (isinstance(value, float) and not value.is_integer()):
        return None
    text = key_text(value)
    if text is None or text.lower() in _PLACEHOLDERS or text == "-1" or _MEANINGLESS.fullmatch(text):
        return None
    return text if expect is Expect.ANY or _looks_right(text, expect) else None


def _looks_right(text: str, expect: Expect) -> bool:
    if not text.strip("0") or _DATE.fullmatch(text):
        return False
    if expect is Expect.SET:
        return True
    if expect is Expect.LARGE:
        return not (text.isdigit() and len(text.lstrip("0")) < 3)
    if expect is Expect.CODED:
        return _CODED.fullmatch(text) is not None
    return len(text) >= 8 and " " not in text and not (text.isalpha() and text.islower())


def _unwrap(value: object) -> object:
    for _ in range(2):  # {"$binary": {"base64": ...}} is the deepest.
        if not isinstance(value, dict) or len(value) > 4:
            break
        # Anything else beside the value would be another part of a composite id.
        held = [name for name in value if name not in _WRAPPER_NOTES and not name.startswith("@")]
        if len(held) != 1 or not (held[0] in _WRAPPERS or held[0] in _WRAPPERS_WITH_TEXT):
            break
        value = value[held[0]]
    return value
