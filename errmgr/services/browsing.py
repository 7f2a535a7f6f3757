"""The error list as a person goes through it: forwards and back, while errors keep coming in."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from errmgr.domain.filters import MAX_ID, STATUSES, Filter
from errmgr.domain.masking import mask_body
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.services.context import Context
from errmgr.services.errors import PAGE_SIZE, ListedError, listed_error
from errmgr.store import errors, facets
from errmgr.store.database import current_mark
from errmgr.store.matches import Matches, Position

MOST_NEW = 1_000


class Listing(NamedTuple):
    errors: list[ListedError]
    total: int
    as_of: int
    counts: dict[str, int] | None
    """For each value of `status`. None where that would take a second search, which `news` then makes."""
    newer: str | None
    """The `before` of the page before this one."""
    older: str | None
    """The `after` of the next page."""


class News(NamedTuple):
    counts: dict[str, int]
    new: int
    """Up to MOST_NEW."""


def browse(ctx: Context, wanted: Filter, after: str | None = None, before: str | None = None) -> Listing:
    with ctx.database.read() as conn:
        matches = Matches(conn, wanted)
        start = _position("after", after) if after else None
        if before:
            # The page starts after the error that is one page up. Near the top there is none, and it is the first page.
            above = matches.page(PAGE_SIZE + 1, _position("before", before), oldest_first=True)
            start = above[-1] if len(above) > PAGE_SIZE else None
        positions = matches.page(PAGE_SIZE + 1, start)
        if start and not positions:
            # All that was left has been resolved, and an empty page would pass for a clean list.
            start, positions = None, matches.page(PAGE_SIZE + 1)
        shown = positions[:PAGE_SIZE]
        counts = _counts(conn, wanted) if matches.tallied else None
        return Listing(
            errors=[listed_error(row) for row in errors.listed(conn, [error_id for _, error_id in shown])],
            total=counts[wanted.status] if counts else matches.total(),
            as_of=current_mark(conn),
            counts=counts,
            newer=_cursor(shown[0]) if start else None,
            older=_cursor(shown[-1]) if len(positions) > PAGE_SIZE else None,
        )


def news(ctx: Context, wanted: Filter, as_of: int) -> News:
    with ctx.database.read() as conn:
        return News(_counts(conn, wanted), Matches(conn, wanted).stored_after(as_of, MOST_NEW))


def sent_text(ctx: Context, event_id: int) -> bytes:
    """The event's JSON as it came, its credentials aside."""
    with ctx.database.read() as conn:
        row = errors.event(conn, event_id)
    if row is None:
        raise Missing("event", event_id)
    return mask_body(row.body)


def _counts(conn: Connection, wanted: Filter) -> dict[str, int]:
    matches = Matches(conn, msgspec.structs.replace(wanted, status="all"))
    if matches.tallied:
        found = dict(facets.largest(conn, matches, "status", len(STATUSES)))
    else:
        # A count for each status picks its own way through the errors, and is several times quicker than grouping.
        found = {s: Matches(conn, msgspec.structs.replace(wanted, status=s)).total() for s in STATUSES["all"]}
    return {name: sum(found.get(status, 0) for status in statuses) for name, statuses in STATUSES.items()}


def _cursor(position: Position) -> str:
    return "{}_{}".format(*position)


def _position(field: str, cursor: str) -> Position:
    try:
        at, error_id = map(int, cursor.split("_"))
        if max(abs(at), abs(error_id)) > MAX_ID:
            raise ValueError
    except ValueError:
        raise InvalidInput(field, "is not a place that a list gave") from None
    return at, error_id
