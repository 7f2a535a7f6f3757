"""The flow event report and the error downloads. Each is made part by part, so its size does not matter."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from errmgr.domain.events import ORIGIN_COLUMNS, TYPES
from errmgr.domain.files.cells import Column, csv_bytes
from errmgr.domain.files.details import NULL, Details, details, other_fields
from errmgr.domain.filters import Filter, parse_filter
from errmgr.domain.problems import InvalidInput
from errmgr.domain.trace_keys import SEPARATOR, SHOWN
from errmgr.services.context import Context
from errmgr.store import exports, flows
from errmgr.store import tables as t
from errmgr.store.cohorts import unpack_tags
from errmgr.store.database import current_mark
from errmgr.store.exports import Columns, EventFilter
from errmgr.store.matches import Matches

SAMPLE_ROWS = 10
REPORT_FILTERS = ("flow", "step", "runId", "traceKey", "type", "from", "to")
REPORT_COLUMNS = (
    *("traceKey", "time", "type", "timeTaken", "runId", "flow", "step"),
    *("message", "code", "source", "classification", "status", "resolvedReason", "exportDataURI", "importDataURI"),
    *("batchId", "traceId", *ORIGIN_COLUMNS),
    *("recordKey", "childKey", "childIndex", "id", "eventId", "attemptId", "retryId"),
)
ERROR_COLUMNS = (
    *("traceKey", "recordKey", "childKey", "occurredAt", "flow", "step", "status"),
    *("message", "code", "source", "classification", "runId", "failures", "assignee", "tags"),
    *("resolvedReason", "resolvedBy", "resolvedAt", "id", "causeId", "eventId", "attemptId"),
    *("timeTaken", "exportDataURI", "importDataURI", "batchId", "traceId", *ORIGIN_COLUMNS),
    *("childIndex", "child", "record", "otherFields"),
)
_LINE_FIELDS = (*(name for name in ERROR_COLUMNS if name not in ORIGIN_COLUMNS), "origin")
_Line: Any = msgspec.defstruct("_Line", _LINE_FIELDS, gc=False)
_encode = msgspec.json.Encoder().encode
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Sample(NamedTuple):
    rows: list[dict[str, Any]]
    exhaustive: bool
    """False where older events were not looked through."""


def parse_report_filter(values: Mapping[str, str]) -> EventFilter:
    kind = values.get("type")
    if kind is not None and kind not in TYPES:
        raise InvalidInput("type", f"{kind!r:.60} is not one of {', '.join(TYPES)}")
    f = parse_filter({name: value for name, value in values.items() if name != "type"})
    if f.occurred_from is not None and f.occurred_to is not None and f.occurred_to < f.occurred_from:
        raise InvalidInput("to", "is earlier than the start of the period")
    return EventFilter(f.flow, f.step, f.run_id, f.trace_key, kind, f.occurred_from, f.occurred_to)


def steps_by_flow(ctx: Context) -> dict[str, list[str]]:
    with ctx.database.read() as conn:
        found: dict[str, list[str]] = {name: [] for name in flows.names(conn)}
        for flow, step in flows.step_ids(conn):
            found[flow].append(step)
    return found


def sample(ctx: Context, wanted: EventFilter) -> Sample:
    """The newest few rows of a report, as far as a quick look finds them."""
    with ctx.database.read() as conn:
        ids, exhaustive = exports.newest_events(conn, wanted, current_mark(conn), SAMPLE_ROWS)
        if not ids:
            return Sample([], exhaustive)
        stored = exports.read(conn, ids)
    fields = _report_fields(stored) | {"time": stored["occurred_at"]}
    return Sample([dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)][::-1], exhaustive)


def report_csv(ctx: Context, wanted: EventFilter, *, bom: bool = False) -> Iterator[bytes]:
    """The events that are stored when this is called, in order of arrival."""
    with ctx.database.read() as conn:
        mark = current_mark(conn)
    return _csv(REPORT_COLUMNS, map(_report_fields, _parts(ctx, _event_ids(ctx, wanted, mark))), bom)


def errors_csv(ctx: Context, wanted: Filter, *, bom: bool = False) -> Iterator[bytes]:
    """The errors that match when this is called, in order of arrival, which an import needs to break ties alike."""
    return _csv(ERROR_COLUMNS, _matching_errors(ctx, wanted), bom)


def errors_ndjson(ctx: Context, wanted: Filter) -> Iterator[bytes]:
    return map(_ndjson, _matching_errors(ctx, wanted))


def _event_ids(ctx: Context, wanted: EventFilter, mark: int) -> Iterator[int]:
    after = 0
    while after < mark:
        with ctx.database.read() as conn:
            ids, after = exports.next_events(conn, wanted, after, mark)
        yield from ids


def _report_fields(stored: Columns) -> Columns:
    fields = _fields(stored)
    # The outcome of a retry is stored under a type of its own. Here its retryId tells it apart.
    return fields | {"type": [kind.removeprefix("retry_") for kind in stored["type"]], "time": fields["occurredAt"]}


def _matching_errors(ctx: Context, wanted: Filter) -> Iterator[Columns]:
    # One snapshot decides which errors are in.
    with ctx.database.read() as conn:
        ids = Matches(conn, wanted).ids()
    return map(_error_fields, _parts(ctx, iter(ids)))


def _parts(ctx: Context, ids: Iterator[int]) -> Iterator[Columns]:
    waiting: list[int] = []
    while waiting := waiting + list(islice(ids, exports.PART_ROWS - len(waiting))):
        with ctx.database.read() as conn:
            part = exports.that_fit(conn, waiting)
            stored = exports.read(conn, part) if part else None
        waiting = waiting[waiting.index(part[-1]) + 1 :] if part else []
        if stored:
            yield stored


def _error_fields(stored: Columns) -> Columns:
    fields = _fields(stored)
    fields["tags"] = list(map(unpack_tags, stored["tags"]))
    fields["resolvedAt"] = _times(stored["resolved_at"])
    actors = zip(stored["resolved_reason"], stored["actor"], strict=True)
    fields["resolvedBy"] = [reason and (actor or "auto") for reason, actor in actors]
    fields["otherFields"] = list(map(other_fields, stored["body"]))
    return fields


_STORED = {
    **{name: name for name in ("id", "flow", "step", "message", "classification", "status", "assignee", "failures")},
    **{"runId": "run", "recordKey": "record_key", "resolvedReason": "resolved_reason", "causeId": "cause_id"},
    **{"eventId": "event_id", "attemptId": "attempt_id", "batchId": "batch_id", "traceId": "trace_id"},
    **dict(zip(ORIGIN_COLUMNS, t.ORIGIN_COLUMNS, strict=True)),
}


def _fields(stored: Columns) -> Columns:
    fields = {name: stored[column] for name, column in _STORED.items()}
    found = list(map(details, stored["body"]))
    for name, attribute in zip(Details.__struct_encode_fields__, Details.__struct_fields__, strict=True):
        fields[name] = list(map(attrgetter(attribute), found))
    fields["code"] = _as_text(fields["code"])
    fields["occurredAt"] = _times(stored["occurred_at"])
    fields["traceKey"] = [key and key[:SHOWN] for key in stored["trace_key"]]
    fields["childKey"] = [
        None if key == record_key else key[len(record_key + SEPARATOR) :] if record_key else key
        for key, record_key in zip(stored["trace_key"], stored["record_key"], strict=True)
    ]
    return fields


def _times(column: Sequence[int | None]) -> Column:
    # msgspec writes a list of times several times faster than isoformat() writes each.
    moments = [None if at is None else _EPOCH + timedelta(0, 0, at) for at in column]
    texts: Column = msgspec.to_builtins(moments)
    return texts


def _as_text(column: Sequence[object]) -> Column:
    return [None if value is None else str(value) for value in column]


def _json_text(column: Sequence[msgspec.Raw]) -> Column:
    return [None if raw == NULL else str(raw, "utf-8") for raw in column]


_CELLS: dict[str, Callable[[Sequence[Any]], Column]] = {
    **dict.fromkeys(("id", "causeId", "failures", "childIndex", "timeTaken"), _as_text),
    **dict.fromkeys(("record", "child", "otherFields"), _json_text),
    "tags": lambda column: list(map("\n".join, column)),
}


def _csv(names: Sequence[str], parts: Iterable[Columns], bom: bool) -> Iterator[bytes]:
    # Without the mark, Excel reads the file in the machine's old code page. With it, programs misread the first name.
    yield (codecs.BOM_UTF8 if bom else b"") + csv_bytes([name] for name in names)
    for fields in parts:
        yield csv_bytes(_CELLS[name](fields[name]) if name in _CELLS else fields[name] for name in names)


def _ndjson(fields: Columns) -> bytes:
    fields["origin"] = [
        {name: value for name, value in zip(ORIGIN_COLUMNS, values, strict=True) if value} if any(values) else None
        for values in zip(*(fields[name] for name in ORIGIN_COLUMNS), strict=True)
    ]
    lines = map(_encode, map(_Line, *(fields[name] for name in _LINE_FIELDS)))
    # A record is the text that came, which may be indented. JSON can hold a NUL nowhere, and line breaks only as space.
    return b"\0".join(lines).translate(None, b"\r\n").replace(b"\0", b"\n") + b"\n"
