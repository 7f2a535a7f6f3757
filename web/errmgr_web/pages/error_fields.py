"""An event's fields, as rows to show and to copy."""

from collections.abc import Mapping
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from errmgr.domain.events import ORIGIN_COLUMNS
from errmgr.services.errors import EventDetail, ListedError
from errmgr_web.pages.json_view import json_text
from errmgr_web.pages.links import errors_url, is_web_address, url

MOST_OTHER_FIELDS = 100
# A longer value would make an address that servers refuse.
_LONGEST_IN_A_LINK = 1_000


class Field(NamedTuple):
    name: str
    text: str
    href: str | None = None
    hint: str | None = None
    moment: datetime | None = None


Sections = dict[str, list[Field]]


def error_fields(error: ListedError, event: EventDetail) -> Sections:
    names = "code", "source", "classification", "batchId", "traceId", "origin"
    values = error.code, error.source, error.classification, error.batch_id, error.trace_id, error.origin
    return event_fields(event, dict(zip(names, values, strict=True)))


def event_fields(event: EventDetail, details: Mapping[str, object]) -> Sections:
    """`details` holds what an EventDetail lacks, under the names that an event is sent with."""

    def filtering(name: str, value: object, filter_name: str) -> Field:
        field = _field(name, value)
        linked = field.text and len(field.text) <= _LONGEST_IN_A_LINK and event.type == "error"
        return field._replace(href=errors_url({"flow": event.flow, filter_name: field.text}) if linked else None)

    key = event.full_trace_key or ""
    timeline = url("/timeline", traceKey=key if len(key) <= _LONGEST_IN_A_LINK else event.trace_key, flow=event.flow)
    parts = _field("Record key", event.record_key), _field("Child key", event.child_key)
    origin = details.get("origin")
    always = [
        Field("Trace key", event.trace_key or "", timeline if key else None, event.trace_key_explanation),
        *_given(_field("Full trace key", key if key != event.trace_key else None)),
        *(parts if event.record_key and event.child_key else ()),
        filtering("Code", details.get("code"), "code"),
        filtering("Source", details.get("source"), "source"),
        filtering("Classification", details.get("classification"), "classification"),
        _time("Occurred", event.occurred_at),
        _time("Received", event.received_at),
        Field("Flow", event.flow, url("/flow", flow=event.flow)),
        Field("Step", event.step, errors_url(flow=event.flow, step=event.step)),
        filtering("Run", event.run_id, "runId"),
    ]
    sections = {
        "": always if event.type == "error" else [always[0], *_given(*always[1:])],
        "IDs and links": _given(
            _field("Error ID" if event.type == "error" else "ID", event.id),
            _field("Event ID", event.event_id),
            _field("Attempt ID", event.attempt_id),
            _field("Retry ID", event.retry_id),
            filtering("Batch ID", details.get("batchId"), "batchId"),
            filtering("Trace ID", details.get("traceId"), "traceId"),
            _field("Child index", event.child_index),
            _field("Time taken", None if event.time_taken is None else f"{event.time_taken:.15g} ms"),
            _field("Export data URI", event.export_data_uri),
            _field("Import data URI", event.import_data_uri),
        ),
        "Origin": _given(
            *(filtering(column, origin.get(name), name) for name, column in ORIGIN_COLUMNS.items())
            if isinstance(origin, dict)
            else ()
        ),
        "Other fields": [
            _field(name, "null" if value is None else value)
            for name, value in islice(event.other_fields.items(), MOST_OTHER_FIELDS)
        ],
    }
    return {heading: fields for heading, fields in sections.items() if fields}


def _field(name: str, value: object) -> Field:
    text = "" if value is None else value if isinstance(value, str) else json_text(value)
    return Field(name, text, text if is_web_address(text) else None)


def _time(name: str, moment: datetime) -> Field:
    return Field(name, moment.isoformat().replace("+00:00", "Z"), moment=moment)


def _given(*fields: Field) -> list[Field]:
    return [field for field in fields if field.text]
