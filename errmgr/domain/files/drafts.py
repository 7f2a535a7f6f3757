"""Turns a row into the fields of an event. Whether those are valid is left to the check that all events share."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from errmgr.domain import jsontext
from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.events import FIELDS, ORIGIN_COLUMNS, TYPES
from errmgr.domain.files.cells import unguarded
from errmgr.domain.files.columns import CELIGO, OWN, ROWS, Layout, folded
from errmgr.domain.files.documents import exact
from errmgr.domain.problems import InvalidInput

Fields = dict[str, Any]

_CLASSIFICATIONS = {folded(name): name for name in CLASSIFICATIONS}
_SPELT_OUT = re.compile("‹U\\+(0000|2039|D[89A-F][0-9A-F]{2})›")
_TOTAL = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum):?")
_JSON_CELLS = ("record", "child", "origin", "otherFields")


def draft(layout: Layout, values: Sequence[Any], is_table: bool) -> tuple[Fields, Fields]:
    """The event's fields, and the state that the error had in the system that wrote the file."""
    if is_table:
        values = _cells(layout, values)
    if layout.kind == OWN:
        values = _as_sent(layout, values)
    fields = {name: value for name, place in layout.fields.items() if (value := values[place]) not in ("", None)}
    record = {name: values[place] for name, place in layout.record}
    others = {name: value for name, place in layout.details if (value := values[place]) != ""}
    state = {name: value for name, place in layout.state.items() if (value := values[place]) != ""}

    for name in _READERS.keys() & fields.keys():
        value = fields[name]
        try:
            fields[name] = _READERS[name](value) if isinstance(value, str) and (is_table or name != "child") else value
        except ValueError as error:
            if name == "classification" and layout.kind == CELIGO:
                others["celigoClassification"] = fields.pop(name)
            elif not layout.strict or (is_table and name == "record" and value[0] not in "{["):
                record[layout.names[layout.fields[name]]] = fields.pop(name)
            elif name in _JSON_CELLS:
                raise InvalidInput(name, f"is not valid JSON: {getattr(error, 'msg', error)}") from None
    _settle_message(layout, values, fields, is_table)
    if not ORIGIN_COLUMNS.keys().isdisjoint(fields):
        origin = {name: fields.pop(name) for name in ORIGIN_COLUMNS if name in fields}
        fields.setdefault("origin", origin)
    if "otherFields" in state:
        others |= _object("otherFields", state.pop("otherFields"))
    # An event's other fields give it no key over HTTP, where one such as `userId` could match other records' errors.
    if "record" in fields or (layout.names_its_place and not is_table):
        others |= record
    elif record:
        fields["record"] = record
    for name, value in others.items():
        fields[f"{name} (column)" if name in FIELDS else name] = value
    return fields, state


def _cells(layout: Layout, cells: Sequence[str]) -> list[str]:
    missing = len(layout.names) - len(cells)
    if missing > 0 and layout.fields["message"] >= len(cells):
        name = layout.names[layout.fields["message"]]
        raise InvalidInput("row", f"ends after {len(cells)} of {len(layout.names)} cells, before {name!r:.60}")
    if layout.kind == OWN:
        return [unguarded(cell) if cell[:1] == "'" else cell for cell in cells] + [""] * missing
    return list(map(str.strip, cells)) + [""] * missing


def _as_sent(layout: Layout, values: Sequence[Any]) -> Sequence[Any]:
    """A download holds text in its visible form, which would otherwise be spelt out a second time."""
    if not any("‹" in value for value in values if type(value) is str):
        return values
    as_json = {layout.fields.get(name, layout.state.get(name)) for name in _JSON_CELLS}
    return [
        _SPELT_OUT.sub(lambda match: chr(int(match[1], 16)), value)
        if isinstance(value, str) and place not in as_json
        else value
        for place, value in enumerate(values)
    ]


def _settle_message(layout: Layout, values: Sequence[Any], fields: Fields, is_table: bool) -> None:
    place = layout.fields.get("message")
    if place is None:
        return
    message = values[place]
    if layout.kind == ROWS and isinstance(message, list | dict):
        parts = message if isinstance(message, list) else [message]
        message = "; ".join(part if isinstance(part, str) else jsontext.dumps(part, ascii_only=False) for part in parts)
        fields["message"] = message
    if message in ("", None):
        # Nothing says that such a row failed. It may be a row that got through, or a total.
        if layout.kind == ROWS or (is_table and layout.kind != OWN and _TOTAL.fullmatch(next(filter(None, values)))):
            raise InvalidInput("message", f"the row has nothing under {layout.names[place]!r:.60}")
        if message == "" and (not is_table or fields.get("type", "error") == "error"):
            fields["message"] = ""


def _object(name: str, value: Any) -> Fields:
    try:
        found = exact(value) if isinstance(value, str) else value or {}
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise InvalidInput(name, "is not a JSON object")
    return found


def _one_of(choices: dict[str, str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if (found := choices.get(text) or choices.get(folded(text))) is None:
            raise ValueError
        return found

    return read


def _container(text: str) -> Any:
    if not text.startswith(("{", "[")):
        raise ValueError("Expecting an object")
    return exact(text)


def _child(text: str) -> Any:
    try:
        return exact(text)
    except ValueError:
        if text.startswith(("{", "[")):
            raise
        return text


def _number(text: str) -> Any:
    # 1,234 could be either of two numbers, so a comma counts as a point only where it cannot mark thousands.
    value = exact(text if re.fullmatch(r"\d{1,3},\d{3}", text) else text.replace(",", "."))
    if isinstance(value, list | dict | str):
        raise ValueError
    return value


_READERS: dict[str, Callable[[str], Any]] = {
    "type": _one_of({name: name for name in TYPES}),
    "classification": _one_of(_CLASSIFICATIONS | {name: name for name in CLASSIFICATIONS}),
    "record": _container,
    "origin": _container,
    "child": _child,
    "childIndex": _number,
    "timeTaken": _number,
}
