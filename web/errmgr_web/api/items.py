"""Canonical items"""

from errmgr.domain.filters import parse_id
from errmgr.domain.problems import InvalidInput
from errmgr.services.tracing import items, publishing
from errmgr_web.api.inputs import query, query_number
from errmgr_web.api.routing import caller, route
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


@route("GET", "/item-outlets", "administer")
def list_item_outlets() -> publishing.Outlets:
    """List where item events are published, and how many are waiting."""
    return publishing.list_outlets(context())


@route("PUT", "/item-outlets/<name:flow>", "administer")
def put_item_outlet(flow: str, body: publishing.Destination) -> publishing.Outlet:
    """Publish a flow's item events to a webhook or a Celery queue, from now on."""
    return publishing.put_outlet(context(), flow, body, caller())


@route("DELETE", "/item-outlets/<name:flow>", "administer")
def delete_item_outlet(flow: str) -> None:
    """Stop publishing a flow's item events. They stay in the feed."""
    publishing.remove_outlet(context(), flow, caller())


def _limit() -> int:
    limit = query_number("limit")
    return items.MAX_PAGE_SIZE if limit is None else limit


def _cursor() -> int | None:
    cursor = query().get("cursor")
    try:
        return parse_id("cursor", cursor) if cursor else None
    except InvalidInput:
        raise InvalidInput("cursor", "is not one that a list gave as its nextCursor") from None
