"""Takes events in: checks each, and puts it on disk, in the inbox or among the rejects."""

import time
from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection

from errmgr.domain.events import checked_flow, named_place
from errmgr.domain.problems import InvalidInput, Overloaded
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.services.context import Context
from errmgr.store import inbox, rejects, vitals

WAIT_SECONDS = 120.0


class Rejection(Shape):
    index: int
    reason: str


class Receipt(Shape):
    ingest_id: int | None
    accepted: int
    rejected: list[Rejection]


def check_events(events: Sequence[bytes], flows: Collection[str] | None = None) -> tuple[list[bytes], list[Rejection]]:
    valid, rejections = [], []
    for index, raw in enumerate(events):
        try:
            flow = checked_flow(raw)
            if flows is not None and flow not in flows:
                raise InvalidInput("flow", f"this token may not send to {flow!r}")
        except InvalidInput as problem:
            rejections.append(Rejection(index, printable(str(problem))))
        else:
            valid.append(raw)
    return valid, rejections


def accept(
    ctx: Context,
    events: Sequence[bytes],
    is_new: Callable[[Connection], bool] | None = None,
    *,
    flows: Collection[str] | None = None,
) -> Receipt:
    """`events` holds the JSON text of each event. `is_new` is asked in the transaction that would store them."""
    now = ctx.clock()
    valid, rejections = check_events(events, flows)
    kept = [rejects.Reject(now, *named_place(events[r.index]), r.reason, events[r.index]) for r in rejections]
    if flows is not None:
        # A sender that is limited to some flows must not write into another's rejects either.
        kept = [reject for reject in kept if reject.flow is None or reject.flow in flows]
    packed = inbox.pack(valid)

    def store(conn: Connection) -> int | None:
        if is_new and not is_new(conn):
            return None
        rejects.add(conn, kept)
        return inbox.add(conn, packed, now) if valid else None

    ingest_id = ctx.database.write_together(store)
    ctx.wake()
    return Receipt(ingest_id, len(valid), rejections)


def check_room(ctx: Context) -> None:
    """Producers that can wait are told to, before the backlog fills the disk."""

    def backlog_bytes() -> int:
        with ctx.database.read() as conn:
            return vitals.backlog(conn)[1]

    if ctx.recently("backlog", backlog_bytes) > ctx.config.max_backlog_mb * 1024 * 1024:
        raise Overloaded(
            f"More than {ctx.config.max_backlog_mb:,} MB of events are waiting for a worker. Send these again shortly."
        )


def wait_until_applied(ctx: Context, ingest_id: int | None = None, seconds: float = WAIT_SECONDS) -> bool:
    """Waits for this request and all before it. With no id, for all that has been accepted so far."""
    if ingest_id is None:
        with ctx.database.read() as conn:
            ingest_id = inbox.newest_id(conn) or 0
    started = time.monotonic()
    while True:
        with ctx.database.read() as conn:
            oldest = inbox.oldest_id(conn)
        if oldest is None or oldest > ingest_id:
            return True
        waited = time.monotonic() - started
        if waited >= seconds:
            return False
        time.sleep(min(0.002 + waited / 10, 0.05))


def seconds_behind(ctx: Context) -> float:
    """How long the oldest accepted event has been waiting for a worker."""
    with ctx.database.read() as conn:
        since = inbox.waiting_since(conn)
    return 0 if since is None else (ctx.clock() - since) / 1e6
