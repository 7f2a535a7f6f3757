"""Everything that happened to one record and its children."""

from collections import defaultdict
from datetime import datetime

from errmgr.domain.filters import MAX_ID
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.domain.trace_keys import shown
from errmgr.services.activity import PAGE_SIZE, Action, checked_limit, described
from errmgr.services.context import Context
from errmgr.store import activity, timeline
from errmgr.store.errors import AnyRow

MOST_COUNTED = 5_000
_MESSAGE_LENGTH = 1_000


class TimelineEvent(Shape):
    id: int
    flow: str
    step: str
    run_id: str | None
    trace_key: str | None
    message: str | None
    """Its first 1,000 characters."""
    code: str | None
    status: str | None
    resolved_reason: str | None
    failures: int | None
    cause_id: int | None


class Entry(Shape):
    type: str
    """An event's type, or `action`, or `undo`."""
    at: datetime
    event: TimelineEvent | None = None
    action: Action | None = None
    error_ids: list[int] = []
    """The errors on this page that the action touched."""


class Timeline(Shape):
    entries: list[Entry]
    next_cursor: str | None
    open: int
    """Open and retrying errors together are counted up to 5,000."""
    retrying: int
    record_key: str | None
    """Where the key names a child, its record's key."""


def get_timeline(
    ctx: Context, key: str, flow: str | None = None, limit: int = PAGE_SIZE, cursor: str | None = None
) -> Timeline:
    """Newest first. A page holds `limit` events, and the actions on the errors among them."""
    if not key:
        raise InvalidInput("traceKey", "is required")
    before = _read_cursor(cursor) if cursor else None
    with ctx.database.read() as conn:
        positions = timeline.positions(conn, key, flow, before, checked_limit(limit) + 1)
        rows = timeline.listed(conn, [event_id for _, event_id in positions[:limit]], _MESSAGE_LENGTH)
        touched: defaultdict[int, list[int]] = defaultdict(list)
        for action_id, error_id in activity.links_of(conn, [row.id for row in rows if row.status]):
            touched[action_id].append(error_id)
        actions = described(conn, activity.entries(conn, with_accounts=False, ids=touched), ctx.clock())
        standing = timeline.standing(conn, key, flow, MOST_COUNTED)
    entries = [
        Entry("undo", done.undone_at, None, done, sorted(touched[done.id])) for done in actions if done.undone_at
    ]
    entries += [Entry("action", done.at, None, done, sorted(touched[done.id])) for done in actions]
    entries += [_entry(row) for row in sorted(rows, key=lambda row: -row.id)]
    entries.sort(key=lambda entry: entry.at, reverse=True)
    record_key = next((row.record_key for row in rows if key not in (row.record_key, shown(row.record_key))), None)
    next_cursor = "{}_{}".format(*positions[limit - 1]) if len(positions) > limit else None
    return Timeline(entries, next_cursor, standing.count("open"), standing.count("retrying"), record_key)


def _entry(row: AnyRow) -> Entry:
    event = TimelineEvent(
        id=row.id,
        flow=row.flow,
        step=row.step,
        run_id=row.run,
        trace_key=shown(row.trace_key),
        message=row.message,
        code=row.code,
        status=row.status,
        resolved_reason=row.resolved_reason,
        failures=row.failures,
        cause_id=row.cause_id,
    )
    return Entry(row.type, to_datetime(row.occurred_at), event)


def _read_cursor(cursor: str) -> tuple[int, int]:
    try:
        at, event_id = map(int, cursor.split("_"))
        if max(abs(at), abs(event_id)) > MAX_ID:
            raise ValueError
    except ValueError:
        raise InvalidInput("cursor", "is not one that a timeline gave as its nextCursor") from None
    return at, event_id
