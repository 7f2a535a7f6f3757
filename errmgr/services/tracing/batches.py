"""How the records of a batch fared at each step."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from errmgr.domain.problems import NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.store.errors import AnyRow
from errmgr.store.tracing import lineage

PAGE_SIZE = 50

# Where a record has several events at a step, the first of these stands for them all.
_OUTCOMES = ("open", "retrying", "succeeded", "resolved", "ignored", "exported")
_STATUSES = ("open", "retrying", "resolved")
_OUTCOME_OF_TYPE = {"success": "succeeded", "retry_success": "succeeded", "ignored": "ignored", "exported": "exported"}


class BatchStep(Shape):
    """Counts of events, so a record that was reported twice counts twice."""

    step: str
    exported: int
    succeeded: int
    ignored: int
    open: int
    retrying: int
    resolved: int


class Outcome(Shape):
    outcome: str
    event_id: int


class BatchRecord(Shape):
    trace_key: str
    outcomes: dict[str, Outcome]
    """By step. A step that reported nothing about the record is absent."""


class Batch(Shape):
    batch_id: str
    flow: str
    other_flows: list[str]
    """The other flows that have a batch with this ID."""
    first_at: datetime
    last_at: datetime
    steps: list[BatchStep]
    failing: list[BatchRecord]
    """The records of its 50 newest unresolved errors."""
    records: list[BatchRecord]
    """A page of its exported records, in order."""
    next_cursor: str | None


class ListedBatch(Shape):
    batch_id: str
    flow: str
    last_at: datetime
    exported: int
    succeeded: int
    errors: int


class Batches(Shape):
    batches: list[ListedBatch]


def list_batches(ctx: Context, flow: str | None) -> Batches:
    with ctx.database.read() as conn:
        rows = lineage.recent_batches(conn, flow, PAGE_SIZE)
    return Batches([ListedBatch(row.name, row.flow, to_datetime(row.last_at), *map(int, row[2:5])) for row in rows])


def get_batch(ctx: Context, batch_id: str, flow: str | None = None, after: int = 0) -> Batch:
    """With no flow, in the flow that last reported on it."""
    with ctx.database.read() as conn:
        everywhere = lineage.steps_of_batch(conn, batch_id)
        if flow is None and everywhere:
            flow = max(everywhere, key=lambda place: place.last_at).flow
        places = [place for place in everywhere if place.flow == flow]
        if flow is None or not places:
            raise NotFound(f"There is no batch with the ID {batch_id!r:.200}{f' in the flow {flow}' if flow else ''}.")
        found = lineage.error_counts(conn, batch_id, places)
        failing = lineage.failing_keys(conn, batch_id, places, PAGE_SIZE)
        exported = lineage.exported_keys(conn, places[0].flow_id, batch_id, after, PAGE_SIZE + 1)
        keys = list(dict.fromkeys(key for _, key in exported[:PAGE_SIZE]))
        records = _records(conn, batch_id, places, [*failing, *keys])
    return Batch(
        batch_id=batch_id,
        flow=flow,
        other_flows=list(dict.fromkeys(place.flow for place in everywhere if place.flow != flow)),
        first_at=to_datetime(min(place.first_at for place in places)),
        last_at=to_datetime(max(place.last_at for place in places)),
        steps=[
            BatchStep(p.step, p.exported, p.successes, p.ignored, *(found[p.step_id, s] for s in _STATUSES))
            for p in places
        ],
        failing=[records[key] for key in failing],
        records=[records[key] for key in keys],
        next_cursor=str(exported[PAGE_SIZE - 1].id) if len(exported) > PAGE_SIZE else None,
    )


def _records(conn: Connection, batch_id: str, places: Sequence[AnyRow], keys: list[str]) -> dict[str, BatchRecord]:
    names = {place.step_id: place.step for place in places}
    records = {key: BatchRecord(key, {}) for key in keys}
    reports = [
        (_OUTCOMES.index(outcome), -event.id, event.record_key, names[event.step_id])
        for event in lineage.events_in_batch(conn, batch_id, places, keys)
        if event.record_key in records and (outcome := event.status or _OUTCOME_OF_TYPE.get(event.type))
    ]
    for rank, newest, key, step in sorted(reports):
        records[key].outcomes.setdefault(step, Outcome(_OUTCOMES[rank], -newest))
    return records
