"""One event, and the one validation that every way in shares."""

from decimal import Decimal
from typing import Any

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.keytext import key_text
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
    return _event(_read_object(raw))


def parse_event(raw: bytes) -> Event:
    """Reads an event that has passed `check_event`."""
    return _event(jsontext.loads(raw))


def _event(fields: dict[str, Any]) -> Event:
    get = fields.get
    kind = _choice(fields, "type", TYPES) or "error"
    message = get("message")
    if message is None and kind == "error":
        raise InvalidInput("message", "is required on an error, though it may be empty")
    record = get("record")
    if not (record is None or isinstance(record, dict | list)):
        raise InvalidInput("record", f"must be an object or an array, not {_kind_of(record)}")
    occurred_at = get("occurredAt")
    return Event(
        flow=_name(fields, "flow"),
        step=_name(fields, "step"),
        type=kind,
        message=None if message is None else _text("message", message) or "",
        record=record,
        child_index=_child_index(get("childIndex")),
        child=get("child"),
        trace_key=_sent_key(get("traceKey")),
        event_id=_text("eventId", get("eventId")),
        occurred_at=None if occurred_at in (None, "") else parse_time("occurredAt", occurred_at),
        attempt_id=_text("attemptId", get("attemptId")),
        classification=_choice(fields, "classification", CLASSIFICATIONS),
        run_id=_text("runId", get("runId")),
        code=_text("code", get("code")),
        source=_text("source", get("source")),
        time_taken=_milliseconds(get("timeTaken")),
        export_data_uri=_text("exportDataURI", get("exportDataURI")),
        import_data_uri=_text("importDataURI", get("importDataURI")),
        batch_id=_text("batchId", get("batchId")),
        trace_id=_text("traceId", get("traceId")),
        origin=_origin(get("origin")),
        retry_id=_text("retryId", get("retryId")),
    )


def named_place(raw: bytes) -> tuple[str | None, str | None]:
    """The flow and step of a rejected event, as far as it names them, so that its flow does not look clean."""
    names: list[str | None] = [None, None]
    try:
        fields = jsontext.loads(raw)
        names[0] = _name(fields, "flow")
        names[1] = _name(fields, "step")
    except (ValueError, RecursionError, AttributeError, InvalidInput):
        pass
    return names[0], names[1]


def _read_object(raw: bytes) -> dict[str, Any]:
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidInput("event", f"has {len(raw):,} bytes, and the limit is 5 MB")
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
    if raw.count(b"{") + raw.count(b"[") > MAX_DEPTH:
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


def _name(fields: dict[str, Any], field: str) -> str:
    name = _text(field, fields.get(field))
    if name is None:
        raise InvalidInput(field, "is required")
    return checked_name(field, name)


def _choice(fields: dict[str, Any], field: str, choices: tuple[str, ...]) -> str | None:
    value: str | None = fields.get(field)
    if value is None or value in choices:
        return value
    word = (_text(field, value) or "").strip().lower()
    if word and word not in choices:
        raise InvalidInput(field, f"{value!r:.60} is not one of {', '.join(choices)}")
    return word or None


def _sent_key(value: object) -> str | None:
    # Not made visible here: that is done once, for keys of every origin.
    return key_text(value) if _text("traceKey", value) else None


def _child_index(value: object) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1:
        raise InvalidInput("childIndex", f"must be a whole number from 0, not {value!r:.60}")
    return int(value)


def _milliseconds(value: object) -> float | None:
    if value is None or (isinstance(value, int | float) and not isinstance(value, bool)):
        return value
    raise InvalidInput("timeTaken", f"must be a number of milliseconds, not {_kind_of(value)}")


def _origin(value: object) -> dict[str, str] | None:
    if value is None:
        return None
    if not isinstance(value, dict):
        raise InvalidInput("origin", f"must be an object, not {_kind_of(value)}")
    named = ((origin_field(name), given) for name, given in value.items())
    return {field: text for field, given in named if field and (text := _text(f"origin.{field}", given))}
