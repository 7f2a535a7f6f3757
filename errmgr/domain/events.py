"""One event, and the one validation that every way in shares."""

from collections.abc import Callable
from decimal import Decimal
from operator import attrgetter
from typing import Any, cast

import msgspec
from msgspec.structs import astuple

from errmgr.domain import jsontext
from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.keytext import key_text
from errmgr.domain.masking import mask_message, mask_text
from errmgr.domain.origins import ORIGIN_COLUMNS as ORIGIN_COLUMNS
from errmgr.domain.origins import origin_field
from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import checked_name, digest, visible
from errmgr.domain.times import CLOCK_SKEW, parse_time

MAX_EVENT_BYTES = 5 * 1024 * 1024
MAX_DEPTH = 100
TYPES = ("error", "success", "exported", "ignored")

_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"


class Event(msgspec.Struct, rename="camel", gc=False):
    """One report about one record at one step. Fields that are not named here are kept too."""

    flow: str
    step: str
    type: str = "error"
    message: str | None = None
    record: Any = None
    child_index: int | None = None
    child: Any = None
    trace_key: str | None = None
    event_id: str | None = None
    occurred_at: Any = None
    attempt_id: str | None = None
    classification: str | None = None
    run_id: str | None = None
    code: str | None = None
    source: str | None = None
    time_taken: float | None = None
    export_data_uri: str | None = msgspec.field(default=None, name="exportDataURI")
    import_data_uri: str | None = msgspec.field(default=None, name="importDataURI")
    batch_id: str | None = None
    trace_id: str | None = None
    origin: dict[str, str] | None = None
    retry_id: str | None = None

    def time(self, received_at: int) -> int:
        # A clock that runs far ahead would put this event after every report that is yet to come.
        if self.occurred_at is None or self.occurred_at > received_at + CLOCK_SKEW:
            return received_at
        return int(self.occurred_at)

    def mask_texts(self) -> None:
        """For the copies that are listed, searched and grouped by. Take the fingerprint first."""
        self.message = self.message and mask_message(self.message, self.record, self.child)
        if self.source and ("=" in self.source or ":" in self.source):
            self.source = mask_text(self.source)

    def fingerprint(self) -> bytes | None:
        """Equal for an event and its repeat. An event without an id has none, and is never a repeat."""
        if self.event_id is None:
            return None
        content = self.type, self.message, self.trace_key, self.record, self.child_index, self.child
        # Ids often count up. Leading with the id then keeps a batch on a few pages of the index.
        return self.event_id.encode()[:12] + digest(self.event_id, self.flow, self.step, content)


FIELDS = frozenset(Event.__struct_encode_fields__)


def check_event(raw: bytes) -> Event:
    """Raises InvalidInput with the field and the cause."""
    return _checked(raw, _decode)


def checked_flow(raw: bytes) -> str:
    """`check_event` for those who need no more than the flow. It does not build the record."""
    return _checked(raw, _skim).flow


def parse_event(raw: bytes) -> Event:
    """Reads an event that has passed `check_event`."""
    try:
        sent = _decode(raw)
    except msgspec.DecodeError:
        sent = _as_sent(jsontext.loads(raw))
    return _read_fields(sent)


def _checked(raw: bytes, decode: Callable[[bytes], Event]) -> Event:
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidInput("event", f"has {len(raw):,} bytes, and the limit is 5 MB")
    try:
        if not raw.isascii():
            raw.decode()  # msgspec does not look at the encoding of what it skips.
        sent = decode(raw) if jsontext.is_shallow(raw, MAX_DEPTH) else None
    except ValueError:
        sent = None
    return _read_fields(sent or _as_sent(_read_object(raw)))


def _as_sent(fields: dict[str, Any]) -> Event:
    values: dict[str, Any] = {attribute: fields.get(name) for name, attribute, _ in _READERS}
    return _Sent(**values)


def _read_fields(event: Event) -> Event:
    """Takes an event with its fields as they were sent. This runs twice for every event, so it skips what it can."""
    readers, values = (_SPECIAL, _special(event)) if _are_plain(_texts(event)) else (_READERS, astuple(event))
    for (name, attribute, read), value in zip(readers, values):  # noqa: B905
        if value is not None:
            setattr(event, attribute, read(name, value))
    if not (event.flow and event.step):
        raise InvalidInput("step" if event.flow else "flow", "is required")
    event.type = event.type or "error"
    if event.message is None and event.type == "error":
        raise InvalidInput("message", "is required on an error, though it may be empty")
    return event


def _are_plain(values: tuple[Any, ...]) -> bool:
    """Whether `_text` would leave each as it is."""
    texts = [value for value in values if value is not None]
    try:
        return all(texts) and visible(joined := "".join(texts)) == joined
    except TypeError:
        return False


class _Place(msgspec.Struct):
    flow: str | int | None = None
    step: str | int | None = None


_skim_place = msgspec.json.Decoder(_Place).decode


def named_place(raw: bytes) -> tuple[str | None, str | None]:
    """The flow and step of a rejected event, as far as it names them, so that its flow does not look clean."""
    names: list[str | None] = [None, None]
    try:
        # What is past the limit could fill the memory if it were parsed whole.
        fields = jsontext.loads(raw) if len(raw) <= MAX_EVENT_BYTES else msgspec.structs.asdict(_skim_place(raw))
        names[0] = _name("flow", fields.get("flow"))
        names[1] = _name("step", fields.get("step"))
    except (ValueError, RecursionError, AttributeError, InvalidInput):
        pass
    return names[0], names[1]


def _read_object(raw: bytes) -> dict[str, Any]:
    try:
        fields = jsontext.loads(raw)
    except UnicodeDecodeError as error:
        raise InvalidInput("event", f"is not UTF-8 text at byte {error.start}") from None
    except ValueError as error:
        raise InvalidInput("event", f"is not valid JSON: {error}") from None
    except RecursionError:
        raise InvalidInput("event", _TOO_DEEP) from None
    if not isinstance(fields, dict):
        raise InvalidInput("event", f"must be an object, not {_kind_of(fields)}")
    check_depth("event", fields)
    return fields


def check_depth(field: str, value: object) -> None:
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
    if level:
        raise InvalidInput(field, _TOO_DEEP)


def _kind_of(value: object) -> str:
    kinds = {dict: "an object", list: "an array", str: "text", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


def _text(field: str, value: object) -> str | None:
    if value is None:
        return None
    if type(value) is str:
        return visible(value) or None
    if type(value) in (int, float, Decimal):
        return key_text(value)
    raise InvalidInput(field, f"must be text or a number, not {_kind_of(value)}")


def _name(field: str, value: object) -> str:
    name = _text(field, value)
    if name is None:
        raise InvalidInput(field, "is required")
    return checked_name(field, name)


def _record(field: str, value: object) -> object:
    if not isinstance(value, dict | list):
        raise InvalidInput(field, f"must be an object or an array, not {_kind_of(value)}")
    return value


def _choice(field: str, value: Any, choices: tuple[str, ...]) -> str | None:
    if value in choices:
        return str(value)
    word = (_text(field, value) or "").strip().lower()
    if word and word not in choices:
        raise InvalidInput(field, f"{value!r:.60} is not one of {', '.join(choices)}")
    return word or None


def _sent_key(field: str, value: object) -> str | None:
    # Not made visible here: that is done once, for keys of every origin.
    return key_text(value) if _text(field, value) else None


def _child_index(field: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1:
        raise InvalidInput(field, f"must be a whole number from 0, not {value!r:.60}")
    return int(value)


def _milliseconds(field: str, value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    raise InvalidInput(field, f"must be a number of milliseconds, not {_kind_of(value)}")


def _origin(field: str, value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InvalidInput(field, f"must be an object, not {_kind_of(value)}")
    named = ((origin_field(name), given) for name, given in value.items())
    return {name: text for name, given in named if name and (text := _text(f"{field}.{name}", given))}


_NOT_PLAIN_TEXT: dict[str, Callable[[str, Any], Any]] = {
    "flow": _name,
    "step": _name,
    "type": lambda field, value: _choice(field, value, TYPES) or "error",
    "message": lambda field, value: _text(field, value) or "",
    "record": _record,
    "childIndex": _child_index,
    "child": lambda _, value: value,
    "traceKey": _sent_key,
    "occurredAt": lambda field, value: None if value == "" else parse_time(field, value),
    "classification": lambda field, value: _choice(field, value, CLASSIFICATIONS),
    "timeTaken": _milliseconds,
    "origin": _origin,
}
_READERS = [
    (field.encode_name, field.name, _NOT_PLAIN_TEXT.get(field.encode_name, _text))
    for field in msgspec.structs.fields(Event)
]
_SPECIAL = [reader for reader in _READERS if reader[0] in _NOT_PLAIN_TEXT.keys() - {"message"}]
_special = attrgetter(*(attribute for _, attribute, _ in _SPECIAL))
_texts = attrgetter(*(reader[1] for reader in _READERS if reader not in _SPECIAL))


def _untyped(**types: Any) -> type[Event]:
    """An Event that takes any value, or none, in each field."""
    fields = [(field, types.get(field, Any), msgspec.field(default=None, name=name)) for name, field, _ in _READERS]
    return cast(type[Event], msgspec.defstruct("Event", fields, bases=(Event,)))


_Sent = _untyped()
_decode = msgspec.json.Decoder(_Sent).decode
_skim = msgspec.json.Decoder(_untyped(record=dict[str, msgspec.Raw] | list[msgspec.Raw] | None)).decode
