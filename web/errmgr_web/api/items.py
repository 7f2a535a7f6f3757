"""Canonical items"""

from errmgr.domain.filters import parse_id
from errmgr.domain.problems import InvalidInput
from errmgr.services.tracing import items
from errmgr_web.api.inputs import query, query_number
from errmgr_web.api.routing import route
from errmgr_web.current import context

_PAGING = {"limit": "From 1 to 5,000, which it is if absent.", "cursor": "The `nextCursor` of the page before."}
_FILTERS = {
    "flow": "The flow's name.",
    "traceKey": "The record's whole key, shown or full.",
    **dict.fromkeys(("batchId", "traceId", "uuid"), "The item's own."),
}


@route("GET", "/items", "read", parameters=_FILTERS | _PAGING)
def list_items() -> items.ItemPage:
    """List canonical items, archived ones too, newest first."""
    wanted = {name: value for name, value in query().items() if name in _FILTERS}
    return items.list_items(context(), wanted, _limit(), _cursor())


@route("GET", "/item-events", "read", parameters={"flow": "The flow's name.", **_PAGING})
def list_item_events() -> items.ItemEventPage:
    """Read the feed of item events, oldest first.

    Events fire only in flows with `itemEvents: true`.
    """
    return items.list_events(context(), query().get("flow"), _limit(), _cursor() or 0)


def _limit() -> int:
    limit = query_number("limit")
    return items.MAX_PAGE_SIZE if limit is None else limit


def _cursor() -> int | None:
    cursor = query().get("cursor")
    try:
        return parse_id("cursor", cursor) if cursor else None
    except InvalidInput:
        raise InvalidInput("cursor", "is not one that a list gave as its nextCursor") from None
