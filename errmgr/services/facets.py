"""The values that a filter could take, each with the number of errors that it would find."""

import msgspec

from errmgr.domain.filters import FILTER_NAMES, Filter
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.services.context import Context
from errmgr.store import facets
from errmgr.store.matches import Matches

NAMES = facets.NAMES
MOST_VALUES = 50
# The tallies know nothing of runs, so those are counted among the newest matches.
RUN_SAMPLE = 5_000


class FacetValue(Shape):
    value: str
    """Empty for the errors that have none."""
    count: int
    title: str | None = None
    """A cause's title."""


class Facet(Shape):
    values: list[FacetValue]
    more: bool
    """Whether there may be other values."""
    exact: bool
    """If not, each count is a lower bound."""


def facet(ctx: Context, wanted: Filter, by: str) -> Facet:
    """The filter's own value for `by` is left out, so that the counts say what choosing another would find."""
    if by not in NAMES:
        raise InvalidInput("by", f"{by!r:.60} is not one of {', '.join(NAMES)}")
    others = msgspec.structs.replace(wanted, **{FILTER_NAMES[by]: "all" if by == "status" else None})
    with ctx.database.read() as conn:
        matches, exact = Matches(conn, others), True
        if by == "runId":
            newest = [error_id for _, error_id in matches.page(RUN_SAMPLE + 1)]
            counts, exact = facets.by_run(conn, newest[:RUN_SAMPLE], MOST_VALUES + 1), len(newest) <= RUN_SAMPLE
        else:
            counts = facets.largest(conn, matches, by, MOST_VALUES + 1)
        titles = facets.cause_titles(conn, [int(value) for value, _ in counts]) if by == "causeId" else {}
    values = [
        FacetValue(value, count, titles[int(value)] if titles else None)
        for value, count in counts[:MOST_VALUES]
        if value or by != "resolvedReason"
    ]
    return Facet(values, len(counts) > MOST_VALUES or not exact, exact)


def cause_title(ctx: Context, cause_id: int) -> str | None:
    with ctx.database.read() as conn:
        return facets.cause_titles(conn, [cause_id]).get(cause_id)
