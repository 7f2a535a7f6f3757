"""The base of every request and reply, and the one way that JSON becomes a request."""

import re
from typing import TypeVar

import msgspec
from msgspec import inspect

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
        if "got `null`" in str(error) and (rest := _without_nulls(value, inspect.type_info(shape))) != value:
            return convert(rest, shape, within)
        located = _LOCATION.fullmatch(printable(str(error)))
        assert located
        problem, path = located[1], [within, located[2]]
        if named := _NAMED_FIELD.fullmatch(problem):
            problem = "is required" if named[1] == "missing required" else "is not a known field"
            path.append(named[2])
        field = ".".join(part for part in path if part) or "request"
        raise InvalidInput(field, problem[0].lower() + problem[1:].replace("`", "")) from None


def _without_nulls(value: object, kind: inspect.Type) -> object:
    """Many JSON libraries write null for a field that is not set. Where null means nothing else, it means absent."""
    if not isinstance(value, dict):
        return value
    for choice in kind.types if isinstance(kind, inspect.UnionType) else [kind]:
        if isinstance(choice, inspect.DictType):
            return {name: _without_nulls(inner, choice.value_type) for name, inner in value.items()}
        if isinstance(choice, inspect.StructType):
            kinds = {field.encode_name: field.type for field in choice.fields}
            optional = {field.encode_name for field in choice.fields if not (field.required or _takes_null(field.type))}
            return {
                name: _without_nulls(inner, kinds[name]) if name in kinds else inner
                for name, inner in value.items()
                if inner is not None or name not in optional
            }
    return value


def _takes_null(kind: inspect.Type) -> bool:
    return isinstance(kind, inspect.AnyType) or (isinstance(kind, inspect.UnionType) and kind.includes_none)
