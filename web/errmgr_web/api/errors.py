"""Errors"""

from typing import Any

import msgspec
from flask import request

from errmgr.services import actions, errors, undo
from errmgr.services.bulk import Outcome, Selection
from errmgr_web.api.inputs import query_filter, query_number
from errmgr_web.api.routing import caller, is_admin, route
from errmgr_web.current import context

FILTER = {
    "flow": "The flow's name.",
    "step": "The step's name.",
    "status": "`open` if absent. Also `retrying`, `unresolved` (those two), `resolved` and `all`.",
    "traceKey": "The whole key, shown or full. A record's key also finds its children.",
    "q": "Text anywhere in the key, message or code, in any letter case.",
    **dict.fromkeys(("runId", "code", "source", "classification", "assignee", "tag"), "Empty finds errors with none."),
    "causeId": "The cause's id.",
    "from": "Occurred at or after this time.",
    "to": "Occurred before this time.",
    **dict.fromkeys(("batchId", "traceId"), "As the event gave it."),
    **dict.fromkeys(
        ("transGeneratorId", "originId", "originRowIdentity", "originColumnId", "dataSetId"), "A field of `origin`."
    ),
    "resolvedReason": "One reason, or several with commas between them.",
    "resolvedFrom": "Resolved at or after this time.",
    "resolvedTo": "Resolved before this time.",
    "actionId": "The errors that this action changed.",
}
_PAGING = {"limit": "From 1 to 1,000, and 50 if absent.", "cursor": "The `nextCursor` of the page before."}

_whole = {f.name: f for part in (errors.EventDetail, errors.ListedError) for f in msgspec.structs.fields(part)}
WholeError: Any = msgspec.defstruct(
    "WholeError", [(f.name, f.type) for f in _whole.values()], rename={f.name: f.encode_name for f in _whole.values()}
)


@route("GET", "/errors", "read", parameters=FILTER | _PAGING)
def list_errors() -> errors.ErrorPage:
    """List errors, newest first."""
    limit = query_number("limit")
    wanted = query_filter(*_PAGING)
    return errors.list_errors(
        context(), wanted, errors.PAGE_SIZE if limit is None else limit, request.args.get("cursor")
    )


@route("GET", "/errors/<id:error_id>", "read", gives=WholeError)
def get_error(error_id: int) -> object:
    """Read one error, whole, with its record."""
    error = errors.get_error(context(), error_id)
    return WholeError(**msgspec.structs.asdict(errors.get_event(context(), error_id)) | msgspec.structs.asdict(error))


@route("POST", "/errors/resolve", "act")
def resolve_errors(body: Selection) -> Outcome:
    """Resolve errors, by ids or by filter, however many."""
    return actions.resolve(context(), body, caller())


@route("POST", "/errors/assign", "act")
def assign_errors(body: actions.Assignment) -> Outcome:
    """Assign errors to someone, or with null to no one."""
    return actions.assign(context(), body, caller())


@route("POST", "/errors/tag", "act")
def tag_errors(body: actions.Tagging) -> Outcome:
    """Add tags to errors, and remove tags from them."""
    return actions.tag(context(), body, caller())


@route("POST", "/errors/note", "act")
def note_errors(body: actions.Noting) -> Outcome:
    """Write a note on errors."""
    return actions.note(context(), body, caller())


@route("POST", "/actions/<id:action_id>/undo", "act")
def undo_action(action_id: int) -> undo.Undone:
    """Undo an action.

    Errors that it resolved are open again, except those that a later event has superseded or got through since.
    """
    return undo.undo(context(), action_id, caller(), is_admin=is_admin())
