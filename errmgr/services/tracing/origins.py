"""Groups errors by the cell that they came from, so that all that one row spawned reads as one thing to fix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from errmgr.domain.filters import Filter
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.bulk import Selection, selected_ids
from errmgr.services.context import Context
from errmgr.store import errors
from errmgr.store.database import current_mark
from errmgr.store.matches import Matches
from errmgr.store.tracing import lineage

LISTED = 100
SAMPLE = 10_000
CELL = ("originId", "originRowIdentity", "originColumnId")


class OriginGroup(Shape):
    origin_id: str | None
    origin_row_identity: str | None
    origin_column_id: str | None
    errors: int
    newest_error_id: int
    """The error that the fields below are from."""
    flow: str
    message: str
    data_set_id: str | None
    occurred_at: datetime

    @property
    def filter(self) -> dict[str, str]:
        """Names all three, because a part that is left out would match other cells too."""
        cell = self.origin_id, self.origin_row_identity, self.origin_column_id
        return {name: value or "" for name, value in zip(CELL, cell, strict=True)}


class Origins(Shape):
    origins: list[OriginGroup]
    """The 100 largest, largest first."""
    total: int
    """How many groups there are."""
    errors: int
    stores: dict[str, int]
    """Errors by origin store."""
    complete: bool
    """False where there are too many errors to group at once. The counts are then of the newest, and may be low."""
    as_of: str


def errors_of_origins(ctx: Context, examples: Sequence[int], wanted: Mapping[str, str], as_of: str) -> list[int]:
    """Every error that matches the filter and came from the same cell as one of the `examples`, however many."""
    if not 1 <= len(examples) <= LISTED:
        raise InvalidInput("origins", f"select from 1 to {LISTED} of them first")
    with ctx.database.read() as conn:
        cells = {(e.origin_id, e.origin_row_identity, e.origin_column_id) for e in errors.listed(conn, examples)}
    filters = [{**wanted, **dict(zip(CELL, cell, strict=True))} for cell in cells if any(cell[:2])]
    return [error_id for each in filters for error_id in selected_ids(ctx, Selection(filter=each, as_of=as_of))]


def list_origins(ctx: Context, wanted: Filter) -> Origins:
    with ctx.database.read() as conn:
        matches = Matches(conn, wanted)
        # Errors with an origin may be few, and lie behind a flood of others. Or else the matches may be few.
        traced = lineage.newest_with_origin(conn, SAMPLE + 1)
        ids, complete = set(matches.among(traced)), len(traced) <= SAMPLE
        if not complete:
            newest_matches = matches.page(SAMPLE + 1)
            ids.update(error_id for _, error_id in newest_matches)
            complete = len(newest_matches) <= SAMPLE
        groups = sorted(lineage.origin_groups(conn, ids), key=lambda group: (-group.errors, -group.newest))
        newest = errors.listed(conn, [group.newest for group in groups[:LISTED]])
        mark = current_mark(conn)
    stores: Counter[str] = Counter()
    for store, _, _, count, _ in groups:
        stores[store or ""] += count
    listed = [
        OriginGroup(store, row, column, count, id_, e.flow, e.message[:500], e.data_set_id, to_datetime(e.occurred_at))
        for (store, row, column, count, id_), e in zip(groups, newest, strict=False)
    ]
    return Origins(listed, len(groups), stores.total(), dict(stores.most_common(LISTED)), complete, str(mark))
