"""What has come of retries."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.masking import mask, mask_text
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.retries import HELD, STATES, UNDER_WAY, retry_id
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.domain.trace_keys import shown
from errmgr.services.context import Context
from errmgr.services.retries.starting import obstacle, retry_settings
from errmgr.store import actions, errors, retries
from errmgr.store.errors import AnyRow


class Batch(Shape):
    """The retries of one action."""

    action_id: int
    actor: str
    at: datetime
    flow: str | None
    state: str
    """running, paused, cancelled or finished."""
    pause_reason: str | None
    total: int
    counts: dict[str, int]
    skipped_reasons: dict[str, int]
    """The selected errors that could not be retried. They are not in the total."""


class BatchPage(Shape):
    batches: list[Batch]
    next_before: int | None


class Retry(Shape):
    retry_id: str
    action_id: int
    error_id: int
    trace_key: str | None
    actor: str
    started_at: datetime
    state: str
    finished_at: datetime | None
    outcome_event_id: int | None
    detail: str | None


class RetryPage(Shape):
    retries: list[Retry]
    next_before: int | None


class ErrorRetries(Shape):
    obstacle: str | None
    """Why the step's errors cannot be retried."""
    edited_record: Any
    edited_by: str | None
    edited_at: datetime | None
    retries: list[Retry]


def list_batches(ctx: Context, flow: str | None = None, before: int | None = None, limit: int = 20) -> BatchPage:
    with ctx.database.read() as conn:
        rows = retries.batch_page(conn, flow, before, limit + 1)
        return BatchPage(_batches(conn, rows[:limit]), rows[limit - 1].action_id if len(rows) > limit else None)


def get_batch(ctx: Context, action_id: int) -> Batch:
    with ctx.database.read() as conn:
        if retries.batch(conn, action_id) is None:
            raise Missing("retry", action_id)
        return _batches(conn, retries.batch_page(conn, None, action_id + 1, 1))[0]


def list_retries(ctx: Context, action_id: int, state: str | None, before: int | None, limit: int = 50) -> RetryPage:
    if state not in (None, *STATES):
        raise InvalidInput("state", f"{state!r:.60} is not one of {', '.join(STATES)}")
    with ctx.database.read() as conn:
        rows = retries.page(conn, limit + 1, action_id=action_id, state=state, before=before)
    return RetryPage([_retry(row) for row in rows[:limit]], rows[limit - 1].error_id if len(rows) > limit else None)


def of_error(ctx: Context, error_id: int) -> ErrorRetries:
    with ctx.database.read() as conn:
        listed, source = errors.listed(conn, [error_id]), retries.sources(conn, [error_id]).get(error_id)
        if source is None:
            raise Missing("error", error_id)
        edit = actions.get(conn, source.edit_action_id) if source.edited_record else None
        return ErrorRetries(
            obstacle(ctx, retry_settings(conn, listed[0].flow, listed[0].step)),
            mask(jsontext.loads_exact(source.edited_record.encode())["record"]) if edit else None,
            edit.actor if edit else None,
            to_datetime(edit.at) if edit else None,
            [_retry(row) for row in retries.page(conn, 50, error_id=error_id)],
        )


def _batches(conn: Connection, rows: Sequence[AnyRow]) -> list[Batch]:
    counted = retries.counts(conn, [row.action_id for row in rows])
    batches = []
    for row in rows:
        counts = {state: counted[row.action_id].get(state, 0) for state in STATES}
        going = row.state == "cancelled" or any(counts[state] for state in (*UNDER_WAY, HELD))
        state, skipped = row.state if going else "finished", jsontext.loads(row.skipped_reasons.encode())
        reason = row.pause_reason and mask_text(row.pause_reason) if state == "paused" else None
        at, total = to_datetime(row.at), sum(counts.values())
        batches.append(Batch(row.action_id, row.actor, at, row.flow, state, reason, total, counts, skipped))
    return batches


def _retry(row: AnyRow) -> Retry:
    return Retry(
        retry_id(row.token, row.error_id),
        row.action_id,
        row.error_id,
        shown(row.trace_key),
        row.actor,
        to_datetime(row.at),
        row.state,
        row.finished_at and to_datetime(row.finished_at),
        row.outcome_event_id,
        row.detail and mask_text(row.detail),
    )
