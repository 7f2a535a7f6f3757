"""The filter, which is the same for lists, causes and bulk actions."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.keytext import key_text
from errmgr.domain.origins import ORIGIN_COLUMNS
from errmgr.domain.problems import InvalidInput
from errmgr.domain.resolution import REASONS
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.times import parse_time

STATUSES = {
    "open": ("open",),
    "retrying": ("retrying",),
    "resolved": ("resolved",),
    "unresolved": ("open", "retrying"),
    "all": ("open", "retrying", "resolved"),
}
MAX_ID = 2**63 - 1
BETWEEN_TEXTS = "\x1f"


class Filter(Shape):
    """An empty or null value matches the errors that have none, so a missing value never widens an action."""

    flow: str | None = None
    step: str | None = None
    status: str = "open"
    trace_key: str | None = None
    q: str | None = None
    run_id: str | None = None
    code: str | None = None
    source: str | None = None
    classification: str | None = None
    cause_id: int | None = None
    assignee: str | None = None
    tag: str | None = None
    occurred_from: int | None = msgspec.field(default=None, name="from")
    occurred_to: int | None = msgspec.field(default=None, name="to")
    batch_id: str | None = None
    trace_id: str | None = None
    trans_generator_id: str | None = None
    origin_id: str | None = None
    origin_row_identity: str | None = None
    origin_column_id: str | None = None
    data_set_id: str | None = None
    resolved_reason: tuple[str, ...] | None = None
    resolved_from: int | None = None
    resolved_to: int | None = None
    action_id: int | None = None

    @property
    def statuses(self) -> tuple[str, ...]:
        return STATUSES[self.status]


FILTER_NAMES = dict(zip(Filter.__struct_encode_fields__, Filter.__struct_fields__, strict=True))
TIME_FILTERS = ("from", "to", "resolvedFrom", "resolvedTo")


def parse_filter(values: Mapping[str, object]) -> Filter:
    """Reads a query string's or a JSON body's filter."""
    values = _flat(values)
    for name in values:
        if name not in FILTER_NAMES:
            raise InvalidInput(printable(name[:60]), f"is not a filter. The filters are {', '.join(FILTER_NAMES)}.")
    return Filter(**{FILTER_NAMES[name]: _parse_value(name, value) for name, value in values.items()})


def flat_name(name: str) -> str:
    field = name.removeprefix("origin.")
    return field if field in ORIGIN_COLUMNS else name


def _flat(values: Mapping[str, object]) -> dict[str, object]:
    """Takes `origin.originId`, and an `origin` object as an error shows it, for the flat names."""
    flat: dict[str, object] = {}
    for name, value in values.items():
        given = {name: value}
        if name == "origin":
            if not (isinstance(value, dict) and value):
                raise InvalidInput("origin", f"must be an object with some of {', '.join(ORIGIN_COLUMNS)}")
            given = {f"origin.{field}": inner for field, inner in value.items()}
        for path, inner in given.items():
            if (field := flat_name(path)) in flat:
                raise InvalidInput(field, "is given more than once")
            flat[field] = inner
    return flat


def parse_id(field: str, value: object) -> int:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        value = int(value)
    if type(value) is not int or not 0 <= value <= MAX_ID:
        raise InvalidInput(field, f"{value!r:.60} is not an id")
    return value


def _parse_value(name: str, value: object) -> Any:
    if name in TIME_FILTERS:
        return parse_time(name, value)
    if name in ("causeId", "actionId"):
        return parse_id(name, value)
    if type(value) in (int, float, Decimal):
        value = key_text(value)
    if not isinstance(value, str | None):
        raise InvalidInput(name, "must be one value, as text or a number")
    text = printable(value or "")
    if name in ("flow", "step") and not text:
        raise InvalidInput(name, "is empty. Name one, or leave the filter out.")
    if name == "status":
        return _one_of(name, text, tuple(STATUSES))
    if name == "classification" and text:
        return _one_of(name, text, CLASSIFICATIONS)
    if name == "resolvedReason":
        return tuple(_one_of(name, reason, REASONS) for reason in text.split(","))
    return (text or None) if name == "q" else text


def _one_of(name: str, text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise InvalidInput(name, f"{text!r:.60} is not one of {', '.join(choices)}")
    return text


def search_text(*parts: str | None) -> str:
    """What `q` is looked for in. Letter case is folded here, because the two databases fold it differently."""
    return BETWEEN_TEXTS.join(filter(None, parts)).casefold()
