"""Lists causes, and acts on one as a whole."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.filters import MAX_ID, Filter, parse_id
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services import actions, trends
from errmgr.services.bulk import Outcome, Selection
from errmgr.services.context import Context
from errmgr.store import actions as log
from errmgr.store import causes
from errmgr.store.database import current_mark
from errmgr.store.errors import AnyRow
from errmgr.store.matches import Matches

SORTS = ("largest", "newest")
_AT_ONCE = 1_000


class Cause(Shape):
    id: int
    title: str
    classification: str | None
    flow: str
    step: str
    code: str | None
    count: int
    """In a list, this and the next two count only the errors that match the filter."""
    open: int
    retrying: int
    first_at: datetime | None
    """Of all its errors, whatever the filter."""
    last_at: datetime | None
    muted: bool
    muted_until: datetime | None
    muted_errors: int


class CausePage(Shape):
    causes: list[Cause]
    next_cursor: str | None
    as_of: str


class WholeCause(Shape, kw_only=True):
    """The cause's open and retrying errors. With `asOf`, only those that the page with that mark could have shown."""

    as_of: str | int | None = None


class CauseAssignment(WholeCause, kw_only=True):
    assignee: str | None


class CauseTagging(WholeCause, kw_only=True):
    add: list[str] = []
    remove: list[str] = []


class ClassChoice(Shape):
    classification: str | None
    """Null goes back to what the producer sent, or else to what the message suggests."""


def list_causes(
    ctx: Context, wanted: Filter, limit: int | None = None, cursor: str | None = None, sort: str = "largest"
) -> CausePage:
    with ctx.database.read() as conn:
        return page(conn, wanted, limit, cursor, sort)


def page(
    conn: Connection, wanted: Filter, limit: int | None, cursor: str | None = None, sort: str = "largest"
) -> CausePage:
    if limit is not None and not 1 <= limit < MAX_ID:
        raise InvalidInput("limit", f"must be 1 or more, not {limit}. Leave it out to get every cause.")
    if sort not in SORTS:
        raise InvalidInput("sort", f"{sort!r:.60} is not one of {', '.join(SORTS)}")
    after = _read_cursor(cursor) if cursor else None
    counts = Matches(conn, wanted).counts()
    rows = causes.ranked(conn, counts, newest_first=sort == "newest", limit=limit and limit + 1, after=after)
    shown = rows[:limit]
    listed = described(conn, [row[0] for row in shown])
    for cause, row in zip(listed, shown, strict=True):
        _, cause.count, cause.open, cause.retrying = row
        if wanted.classification is not None:
            cause.classification = wanted.classification or None
    next_cursor = f"{listed[-1].count}_{listed[-1].id}" if len(rows) > len(shown) else None
    return CausePage(listed, next_cursor, str(current_mark(conn)))


def described(conn: Connection, ids: Sequence[int]) -> list[Cause]:
    """In the order of `ids`, counting all their errors."""
    listed: list[Cause] = []
    for start in range(0, len(ids), _AT_ONCE):
        some = ids[start : start + _AT_ONCE]
        rows = causes.by_id(conn, some)
        parts: defaultdict[int, list[causes.Part]] = defaultdict(list)
        for part in causes.parts(conn, some):
            parts[part.cause_id].append(part)
        listed += (_cause(rows[cause_id], parts[cause_id]) for cause_id in some)
    return listed


def recent_counts(ctx: Context, listed: Sequence[Cause], period: str) -> dict[int, list[int]]:
    """Each cause's new errors, bar by bar."""
    with ctx.database.read() as conn:
        return trends.new_by_cause(conn, ctx.clock(), period, {cause.id for cause in listed})


def existing(conn: Connection, cause_id: int) -> AnyRow:
    row = causes.get(conn, cause_id) if cause_id <= MAX_ID else None
    if row is None:
        raise Missing("cause", cause_id)
    return row


def standing_filter(ctx: Context, cause_id: int) -> dict[str, object]:
    with ctx.database.read() as conn:
        existing(conn, cause_id)
    return {"causeId": cause_id, "status": "unresolved"}


def resolve(ctx: Context, cause_id: int, request: WholeCause, actor: str) -> Outcome:
    return actions.resolve(ctx, Selection(filter=standing_filter(ctx, cause_id), as_of=request.as_of), actor)


def assign(ctx: Context, cause_id: int, request: CauseAssignment, actor: str) -> Outcome:
    whole = standing_filter(ctx, cause_id)
    return actions.assign(ctx, actions.Assignment(filter=whole, as_of=request.as_of, assignee=request.assignee), actor)


def tag(ctx: Context, cause_id: int, request: CauseTagging, actor: str) -> Outcome:
    whole = standing_filter(ctx, cause_id)
    tagging = actions.Tagging(filter=whole, as_of=request.as_of, add=request.add, remove=request.remove)
    return actions.tag(ctx, tagging, actor)


def choose_class(ctx: Context, cause_id: int, choice: ClassChoice, actor: str) -> None:
    chosen = choice.classification
    if chosen is not None and chosen not in CLASSIFICATIONS:
        raise InvalidInput("classification", f"{chosen!r:.60} is not one of {', '.join(CLASSIFICATIONS)}")
    with ctx.database.change() as conn:
        cause = existing(conn, cause_id)
        if chosen != cause.chosen_class:
            causes.choose_class(conn, cause_id, chosen)
            detail = {"causeId": cause_id, "classification": chosen, "previous": cause.chosen_class}
            log.add(conn, "classify", actor, ctx.clock(), cause.flow, detail)


def _cause(row: causes.Named, parts: Sequence[causes.Part]) -> Cause:
    sizes = {"open": 0, "retrying": 0, "resolved": 0, "muted": 0}
    for part in parts:
        sizes[part.reason if part.reason == "muted" else part.status] += part.size
    # Producers may send different classes for one cause. The commonest among the errors that still stand speaks for it.
    leading = max(parts, key=lambda part: (part.status != "resolved", part.size), default=None)
    return Cause(
        id=row.id,
        title=row.title,
        classification=leading.classification if leading else row.chosen_class or row.derived_class,
        flow=row.flow,
        step=row.step,
        code=row.code,
        count=sum(sizes.values()),
        open=sizes["open"],
        retrying=sizes["retrying"],
        first_at=to_datetime(min(part.first_at for part in parts)) if parts else None,
        last_at=to_datetime(max(part.last_at for part in parts)) if parts else None,
        muted=row.muted_until is not None,
        muted_until=None if row.muted_until is None else to_datetime(row.muted_until),
        muted_errors=sizes["muted"],
    )


def _read_cursor(cursor: str) -> tuple[int, int]:
    size, _, cause_id = cursor.partition("_")
    try:
        return parse_id("cursor", size), parse_id("cursor", cause_id)
    except InvalidInput:
        raise InvalidInput("cursor", "is not one that a list gave as its nextCursor") from None
