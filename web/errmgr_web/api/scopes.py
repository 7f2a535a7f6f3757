"""How each route's flow is known. A token that is limited to some flows may use only the routes listed here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flask import request
from msgspec.structs import replace
from werkzeug.datastructures import ImmutableMultiDict

from errmgr.domain.problems import NotAllowed
from errmgr.domain.text import visible
from errmgr.services import scopes
from errmgr_web.api.inputs import query
from errmgr_web.current import context

Flows = Sequence[str]
Arguments = dict[str, Any]
Check = Callable[[Flows, Arguments], object]


class Scope(NamedTuple):
    check: Check
    """Refuses the request, or narrows the view's arguments."""
    narrow: Callable[[Flows, Any], Any] = lambda _, result: result
    """Takes what belongs to other flows out of the view's result."""


def _nothing(_: Flows, __: Arguments) -> None:
    pass


def _in_query(flows: Flows, _: Arguments) -> None:
    given = query()
    request.args = ImmutableMultiDict(given | {"flow": scopes.own_flow(flows, given.get("flow"))})


def _in_facet_query(flows: Flows, arguments: Arguments) -> None:
    if request.args.get("by") == "flow":  # A facet leaves its own filter out.
        raise NotAllowed("by: this token is limited to some flows. GET /flows counts their errors.")
    _in_query(flows, arguments)


def _selected(flows: Flows, arguments: Arguments) -> None:
    arguments["body"] = scopes.own_selection(context(), flows, arguments["body"])


def _by_id(kind: scopes.Kind, argument: str) -> Check:
    return lambda flows, arguments: scopes.check_id(context(), flows, kind, arguments[argument])


def _own_actions(flows: Flows, ids: Sequence[int]) -> set[int]:
    return scopes.own_ids(context(), flows, "action", ids)


def _own_notes(flows: Flows, notes: Any) -> Any:
    own = _own_actions(flows, [note.action_id for note in notes])
    return [note for note in notes if note.action_id in own]


def _own_entries(flows: Flows, timeline: Any) -> Any:
    return replace(timeline, entries=[e for e in timeline.entries if e.action is None or e.action.flow in flows])


def _own_flows(flows: Flows, listing: Any) -> Any:
    return replace(listing, flows=[flow for flow in listing.flows if flow.name in flows], rejects_without_flow=0)


def _routes(check: Check, *routes: str) -> dict[str, Scope]:
    return dict.fromkeys(routes, Scope(check))


_ERROR, _CAUSE, _RETRY = "/errors/<id:error_id>", "/causes/<id:cause_id>", "/retries/<id:action_id>"

SCOPES = {
    # Intake refuses each event of another flow.
    **_routes(_nothing, "POST /events"),
    # These read nothing that is stored.
    **_routes(_nothing, "POST /trace-keys/preview", "GET /trace-keys/helpers"),
    "GET /flows": Scope(_nothing, _own_flows),
    "GET /errors/facets": Scope(_in_facet_query),
    "GET /timeline": Scope(_in_query, _own_entries),
    f"GET {_ERROR}/notes": Scope(_by_id("error", "error_id"), _own_notes),
    **_routes(
        _in_query,
        *("GET /errors", "GET /errors.csv", "GET /errors.ndjson", "GET /causes"),
        *("GET /reports/flow-events.csv", "GET /rejects", "GET /retries", "GET /actions", "GET /batches"),
        *("GET /items", "GET /item-events", "GET /trace-keys/records", "GET /trace-keys/health", "GET /rekeys"),
    ),
    **_routes(
        lambda flows, arguments: scopes.own_flow(flows, arguments["flow"]),
        *("GET /flows/<name:flow>", "PUT /flows/<name:flow>", "GET /overview/<name:flow>"),
    ),
    **_routes(
        lambda flows, arguments: scopes.own_flow(flows, visible(arguments["body"].flow)),
        *("POST /runs/complete", "POST /retries/lease", "POST /trace-keys/impact", "POST /rekeys"),
    ),
    **_routes(_selected, *(f"POST /errors/{verb}" for verb in ("resolve", "assign", "tag", "note", "retry"))),
    **_routes(
        _by_id("error", "error_id"),
        *(f"GET {_ERROR}", f"GET {_ERROR}/retries", f"GET {_ERROR}/trace", f"POST {_ERROR}/retry-export"),
        *(f"PUT {_ERROR}/record", f"DELETE {_ERROR}/record"),
    ),
    **_routes(_by_id("event", "event_id"), "GET /events/<id:event_id>", "POST /events/<id:event_id>/reveal"),
    **_routes(
        _by_id("cause", "cause_id"),
        *(f"GET {_CAUSE}", f"DELETE {_CAUSE}/mute", f"PUT {_CAUSE}/classification"),
        *(f"POST {_CAUSE}/{verb}" for verb in ("resolve", "assign", "tag", "mute")),
    ),
    **_routes(
        _by_id("action", "action_id"),
        *("GET /actions/<id:action_id>", "POST /actions/<id:action_id>/undo", f"GET {_RETRY}"),
        *(f"GET {_RETRY}/outcomes", *(f"POST {_RETRY}/{verb}" for verb in ("pause", "resume", "cancel"))),
    ),
    **_routes(_by_id("rejected event", "reject_id"), "GET /rejects/<id:reject_id>", "DELETE /rejects/<id:reject_id>"),
}
