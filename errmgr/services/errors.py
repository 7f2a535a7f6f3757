"""Lists errors, and reads one whole."""

from datetime import datetime
from typing import Any

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.events import FIELDS, ORIGIN_COLUMNS, parse_event
from errmgr.domain.filters import MAX_ID, Filter
from errmgr.domain.masking import mask_body
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.resolution import AUTO_REASONS
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.domain.trace_keys import SEPARATOR, shown
from errmgr.services.context import Context
from errmgr.services.flows import key_rule
from errmgr.store import errors, flows
from errmgr.store import tables as t
from errmgr.store.cohorts import unpack_tags
from errmgr.store.database import current_mark
from errmgr.store.matches import Matches

PAGE_SIZE = 50
MAX_PAGE_SIZE = 1_000


class ListedError(Shape):
    id: int
    event_id: str | None
    flow: str
    step: str
    run_id: str | None
    trace_key: str | None
    trace_key_explanation: str
    status: str
    resolved_reason: str | None
    resolved_by: str | None
    resolved_at: datetime | None
    resolved_by_event: int | None
    """The later event that resolved it, for `GET /events/{id}`. An error has the id of its event."""
    resolved_by_action: int | None
    occurred_at: datetime
    failures: int
    failing_since: datetime
    next_retry_at: datetime | None
    """When an automatic retry is due."""
    message: str
    code: str | None
    source: str | None
    classification: str | None
    cause_id: int
    assignee: str | None
    tags: tuple[str, ...]
    batch_id: str | None
    trace_id: str | None
    origin: dict[str, str] | None


class ErrorPage(Shape):
    errors: list[ListedError]
    total: int
    next_cursor: str | None
    as_of: str


class EventDetail(Shape):
    id: int
    type: str
    event_id: str | None
    flow: str
    step: str
    run_id: str | None
    trace_key: str | None
    trace_key_explanation: str
    full_trace_key: str | None
    record_key: str | None
    child_key: str | None
    occurred_at: datetime
    received_at: datetime
    message: str | None
    attempt_id: str | None
    retry_id: str | None
    time_taken: float | None
    export_data_uri: str | None = msgspec.field(name="exportDataURI")
    import_data_uri: str | None = msgspec.field(name="importDataURI")
    record: Any
    child_index: int | None
    child: Any
    child_path: list[str | int] | None
    """The fields and indexes that lead from `record` to the child."""
    other_fields: dict[str, Any]


def list_errors(ctx: Context, wanted: Filter, limit: int = PAGE_SIZE, cursor: str | None = None) -> ErrorPage:
    if not 1 <= limit <= MAX_PAGE_SIZE:
        raise InvalidInput("limit", f"must be from 1 to {MAX_PAGE_SIZE:,}, not {limit}")
    with ctx.database.read() as conn:
        # Later pages keep the first one's mark: errors that came in meanwhile are on a page that was not seen.
        mark, after = _read_cursor(cursor) if cursor else (current_mark(conn), None)
        matches = Matches(conn, wanted)
        positions = matches.page(limit + 1, after)
        rows = errors.listed(conn, [error_id for _, error_id in positions[:limit]])
        next_cursor = "{}_{}_{}".format(mark, *positions[limit - 1]) if len(positions) > limit else None
        return ErrorPage([listed_error(row) for row in rows], matches.total(), next_cursor, str(mark))


def count_errors(ctx: Context, wanted: Filter, as_of: int | None = None) -> int:
    with ctx.database.read() as conn:
        return Matches(conn, wanted, as_of).total()


def get_error(ctx: Context, error_id: int) -> ListedError:
    with ctx.database.read() as conn:
        rows = errors.listed(conn, [error_id]) if error_id <= MAX_ID else []
    if not rows:
        raise Missing("error", error_id)
    return listed_error(rows[0])


def get_event(ctx: Context, event_id: int) -> EventDetail:
    """Any stored event. For an error, this is the part that a list leaves out."""
    with ctx.database.read() as conn:
        row = errors.event(conn, event_id) if event_id <= MAX_ID else None
        if row is None:
            raise Missing("event", event_id)
        rule = key_rule(flows.settings_at(conn, row.flow), row.step)
    body = mask_body(row.body)
    event, fields = parse_event(body), jsontext.loads_exact(body)
    child_key = row.trace_key[len(row.record_key + SEPARATOR) :] if row.record_key else row.trace_key
    return EventDetail(
        id=row.id,
        type=row.type,
        event_id=row.event_id,
        flow=row.flow,
        step=row.step,
        run_id=row.run,
        trace_key=shown(row.trace_key),
        trace_key_explanation=row.key_explanation,
        full_trace_key=row.trace_key,
        record_key=row.record_key,
        child_key=child_key or None,
        occurred_at=to_datetime(row.occurred_at),
        received_at=to_datetime(row.received_at),
        message=row.message,
        attempt_id=event.attempt_id,
        retry_id=event.retry_id,
        time_taken=event.time_taken,
        export_data_uri=event.export_data_uri,
        import_data_uri=event.import_data_uri,
        record=fields.get("record"),
        child_index=event.child_index,
        child=fields.get("child"),
        child_path=rule.child_path(event.record, event.child_index, event.child),
        other_fields={name: value for name, value in fields.items() if name not in FIELDS},
    )


def _read_cursor(cursor: str) -> tuple[int, tuple[int, int]]:
    try:
        mark, at, error_id = numbers = [int(part) for part in cursor.split("_")]
        if max(map(abs, numbers)) > MAX_ID:
            raise ValueError
    except ValueError:
        raise InvalidInput("cursor", "is not one that a list gave as its nextCursor") from None
    return mark, (at, error_id)


def listed_error(row: errors.AnyRow) -> ListedError:
    origin = {
        name: value
        for name, column in zip(ORIGIN_COLUMNS, t.ORIGIN_COLUMNS, strict=True)
        if (value := getattr(row, column))
    }
    resolved = row.status == "resolved"
    return ListedError(
        id=row.id,
        event_id=row.event_id,
        flow=row.flow,
        step=row.step,
        run_id=row.run,
        trace_key=shown(row.trace_key),
        trace_key_explanation=row.key_explanation,
        status=row.status,
        resolved_reason=row.resolved_reason,
        resolved_by=(row.actor or "auto") if resolved else None,
        resolved_at=to_datetime(row.resolved_at) if resolved else None,
        resolved_by_event=row.caught_by if row.resolved_reason in (*AUTO_REASONS, "retried") else None,
        resolved_by_action=row.action_id,
        occurred_at=to_datetime(row.occurred_at),
        failures=row.failures,
        failing_since=to_datetime(row.failing_since),
        next_retry_at=to_datetime(row.due_at) if row.due_at and row.status == "open" else None,
        message=row.message,
        code=row.code,
        source=row.source,
        classification=row.classification,
        cause_id=row.cause_id,
        assignee=row.assignee,
        tags=unpack_tags(row.tags),
        batch_id=row.batch_id,
        trace_id=row.trace_id,
        origin=origin or None,
    )
