"""The base of every request and reply, and the one way that JSON becomes a request."""

import re
from typing import TypeVar

import msgspec

from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import printable

T = TypeVar("T")

_LOCATION = re.compile(r"(?s)(.*?)(?: - at `\$\.?(.*)`)?")
_NAMED_FIELD = re.compile(r"(?s)Object (contains unknown|missing required) field `(.*)`")


class Shape(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """A misspelt field is refused: ignoring it could widen an action or drop a setting."""


def convert(value: object, shape: type[T], within: str = "") -> T:
    try:
        return msgspec.convert(value, shape)
    except UnicodeEncodeError:
        raise InvalidInput(within or "request", "has a lone surrogate in a field name or a choice") from None
    except msgspec.ValidationError as error:
        located = _LOCATION.fullmatch(printable(str(error)))
        assert located
        problem, path = located[1], [within, located[2]]
        if named := _NAMED_FIELD.fullmatch(problem):
            problem = "is required" if named[1] == "missing required" else "is not a known field"
            path.append(named[2])
        field = ".".join(part for part in path if part) or "request"
        raise InvalidInput(field, problem[0].lower() + problem[1:].replace("`", "")) from None
