"""Takes a step's next retries off the queue, at the step's pace. Producers that pull call this over HTTP."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.retries import AWAITING, QUEUED, SKIPPED, after_sending, allowance, retry_id
from errmgr.domain.settings import RetrySettings
from errmgr.domain.shapes import Shape
from errmgr.domain.text import visible
from errmgr.domain.times import SECOND
from errmgr.domain.trace_keys import shown
from errmgr.services.context import Context
from errmgr.services.retries.starting import retry_settings
from errmgr.store import retries, retry_lanes
from errmgr.store.errors import AnyRow

_LOOK_AHEAD = 2_000
_PULL_BURST_SECONDS = 2.0


class Delivery(Shape):
    retry_id: str
    error_id: int
    flow: str
    step: str
    trace_key: str | None
    record: Any
    child_index: int | None
    child: Any


class Claim(NamedTuple):
    key: retries.Key
    deferrals: int
    delivery: Delivery


class Result(NamedTuple):
    """With no field set, the producer has the retry, and its outcome will come as an event."""

    outcome: dict[str, Any] | None = None
    problem: str | None = None
    deferred: bool = False
    retry_after: str | None = None


Send = Callable[[Delivery], Result]


class LeaseRequest(Shape):
    flow: str
    step: str | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=1_000)] = 100


class Lease(Shape):
    retries: list[Delivery]


def lease(ctx: Context, request: LeaseRequest) -> Lease:
    flow, step = visible(request.flow), request.step and visible(request.step)
    with ctx.database.read() as conn:
        step_ids = [lane.step_id for lane in retry_lanes.busy(conn) if lane.flow == flow and step in (None, lane.step)]
    claims: list[Claim] = []
    for step_id in step_ids:
        with ctx.database.change() as conn:
            lane, now = retry_lanes.get(conn, step_id), ctx.clock()
            if lane and (settings := retry_settings(conn, lane.flow, lane.step)) and settings.pull:
                retry_lanes.change(conn, step_id, pulled_at=now)
                room = request.limit - len(claims)
                claims += claim(conn, lane, settings, room, AWAITING, now, _PULL_BURST_SECONDS)
    return Lease([found.delivery for found in claims])


def claim(
    conn: Connection, lane: AnyRow, settings: RetrySettings, room: int, state: str, now: int, burst_seconds: float
) -> list[Claim]:
    allowed, start = allowance(settings.rate_per_second, lane.next_at, now, burst_seconds)
    if not (room := min(room, allowed)):
        return []
    rows = retries.next_in_line(conn, lane.step_id, room)
    if any(row.status != "retrying" or row.state != "running" for row in rows):
        rows = retries.next_in_line(conn, lane.step_id, _LOOK_AHEAD)
        resolved = [(row.action_id, row.error_id) for row in rows if row.status != "retrying"]
        retries.move(conn, resolved, [QUEUED], SKIPPED, finished_at=now, detail="It was resolved before its turn.")
        rows = [row for row in rows if row.status == "retrying" and row.state == "running"][:room]
    if not rows:
        return []
    keys = [(row.action_id, row.error_id) for row in rows]
    retries.move(conn, keys, [QUEUED], state, deadline=now + settings.timeout_seconds * SECOND)
    retry_lanes.change(conn, lane.step_id, next_at=after_sending(settings.rate_per_second, start, len(rows)))
    sources = retries.sources(conn, [row.error_id for row in rows])
    return [
        Claim(key, row.deferrals, _delivery(retry_id(row.token, row.error_id), lane, sources[row.error_id]))
        for key, row in zip(keys, rows, strict=True)
    ]


def _delivery(id_: str, lane: AnyRow, source: AnyRow) -> Delivery:
    fields = jsontext.loads_exact(source.body)
    record, child, index = fields.get("record"), fields.get("child"), fields.get("childIndex")
    if source.edited_record:
        edit = jsontext.loads_exact(source.edited_record.encode())
        record, child = edit["record"], edit["child"]
    index = None if index is None else int(index)
    return Delivery(id_, source.id, lane.flow, lane.step, shown(source.trace_key), record, index, child)
