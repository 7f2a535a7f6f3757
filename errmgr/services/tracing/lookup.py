"""Tells what a searched text names: a batch, a trace, an item or an origin."""

from errmgr.domain.origins import ORIGIN_COLUMNS
from errmgr.domain.shapes import Shape
from errmgr.services.context import Context
from errmgr.store import tables as t
from errmgr.store.tracing import items, lineage

_FILTER_OF_COLUMN = {"trace_id": "traceId", **dict(zip(t.ORIGIN_COLUMNS, ORIGIN_COLUMNS, strict=True))}


class Named(Shape):
    batch: bool
    item_filter: str | None
    """The filter of `GET /items` that finds items by it."""
    error_filters: list[str]
    """The filters that find errors by it."""


def look_up(ctx: Context, text: str) -> Named:
    with ctx.database.read() as conn:
        by_uuid = items.find(conn, {"uuid": text.lower()}, None, 1)
        item_filter = (
            "uuid" if by_uuid else "traceId" if text and items.find(conn, {"trace_id": text}, None, 1) else None
        )
        columns = lineage.errors_with(conn, dict.fromkeys(_FILTER_OF_COLUMN, text))
        return Named(bool(lineage.steps_of_batch(conn, text)), item_filter, [_FILTER_OF_COLUMN[c] for c in columns])
