"""Writes new events, and the errors among them."""

from collections.abc import Sequence
from operator import attrgetter

import msgspec
from sqlalchemy import Connection

from errmgr.domain.events import ORIGIN_COLUMNS, Event
from errmgr.domain.filters import search_text
from errmgr.domain.resolution import Report
from errmgr.domain.settings import FlowSettings
from errmgr.domain.trace_keys import Identity, KeyRule
from errmgr.store import tables as t
from errmgr.store.sql import insert_rows


class Arrival(Report, kw_only=True, gc=False):
    """An event on its way into the store. The fields with defaults are filled in there."""

    event: Event
    body: bytes
    received_at: int
    fingerprint: bytes | None
    identity: Identity
    rule: KeyRule
    key_rule: int | None
    lookup_key: str | None
    request_id: int
    settings: FlowSettings
    auto_retry: bool
    title: str | None
    said: str
    """An error's code and message, as a search reads them."""
    shape: bytes | None
    """Set on a raw item, and on no other event."""
    step_id: int = 0
    run_id: int | None = None
    cohort_id: int = 0
    action_id: int | None = None

    def copy(self) -> "Arrival":
        return msgspec.structs.replace(self, event=msgspec.structs.replace(self.event))


_EVENT_COLUMNS = {
    **{name: name for name in ("id", "step_id", "occurred_at", "received_at", "run_id", "fingerprint")},
    **{name: name for name in ("lookup_key", "child", "body")},
    **{name: f"event.{name}" for name in ("type", "attempt_id", "event_id", "batch_id", "trace_id", "message")},
    "record_key": "identity.record_key",
    "trace_key": "identity.trace_key",
    "key_explanation": "identity.explanation",
    "key_rule": "key_rule",
}
_ERROR_COLUMNS = (
    *("id", "cohort_id", "occurred_at", "run_id", "action_id", "caught_by"),
    *("failures", "failing_since", "step_id", "lookup_key"),
)


def add_events(conn: Connection, arrivals: Sequence[Arrival]) -> None:
    columns = {name: list(map(attrgetter(source), arrivals)) for name, source in _EVENT_COLUMNS.items()}
    origins = [arrival.event.origin for arrival in arrivals]
    if any(origins):
        for field, name in zip(ORIGIN_COLUMNS, t.ORIGIN_COLUMNS, strict=True):
            columns[name] = [origin.get(field) if origin else None for origin in origins]
    insert_rows(conn, t.events, columns)


def add_errors(conn: Connection, errors: Sequence[Arrival], now: int) -> None:
    columns = {name: list(map(attrgetter(name), errors)) for name in _ERROR_COLUMNS}
    reasons = columns["resolved_reason"] = [error.reason for error in errors]
    columns["status"] = ["resolved" if reason else "open" for reason in reasons]
    columns["resolved_at"] = [now if reason else None for reason in reasons]
    columns["search_text"] = [search_text(error.identity.trace_key, error.said) for error in errors]
    insert_rows(conn, t.errors, columns)
    muted = [error for error in errors if error.action_id]
    insert_rows(conn, t.action_errors, {"action_id": [e.action_id for e in muted], "error_id": [e.id for e in muted]})
