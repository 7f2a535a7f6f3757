"""Causes"""

from flask import request

from errmgr.services import causes, diagnosis, muting
from errmgr.services.bulk import Outcome
from errmgr.services.trends import DEFAULT_PERIOD
from errmgr.services.undo import Undone
from errmgr_web.api.errors import FILTER
from errmgr_web.api.inputs import query_filter, query_number
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context

PERIOD = {"period": "What the trend spans: `24h` if absent, `7d` or `30d`."}
_PAGING = {
    "limit": "Every cause if absent.",
    "cursor": "The `nextCursor` of the page before.",
    "sort": "`largest` if absent, or `newest`.",
}


@route("GET", "/causes", "read", parameters=FILTER | _PAGING)
def list_causes() -> causes.CausePage:
    """List the causes of the errors that match, largest first."""
    cursor, sort = request.args.get("cursor"), request.args.get("sort", "largest")
    return causes.list_causes(context(), query_filter(*_PAGING), query_number("limit"), cursor, sort)


@route("GET", "/causes/<id:cause_id>", "read", parameters=PERIOD)
def get_cause(cause_id: int) -> diagnosis.CauseDetail:
    """Read a cause, with its trend and what a sample of its errors has in common."""
    return diagnosis.get_cause(context(), cause_id, request.args.get("period", DEFAULT_PERIOD))


@route("POST", "/causes/<id:cause_id>/resolve", "act")
def resolve_cause(cause_id: int, body: causes.WholeCause) -> Outcome:
    """Resolve a cause's open and retrying errors."""
    return causes.resolve(context(), cause_id, body, caller())


@route("POST", "/causes/<id:cause_id>/assign", "act")
def assign_cause(cause_id: int, body: causes.CauseAssignment) -> Outcome:
    """Assign a cause's open and retrying errors."""
    return causes.assign(context(), cause_id, body, caller())


@route("POST", "/causes/<id:cause_id>/tag", "act")
def tag_cause(cause_id: int, body: causes.CauseTagging) -> Outcome:
    """Tag a cause's open and retrying errors."""
    return causes.tag(context(), cause_id, body, caller())


@route("POST", "/causes/<id:cause_id>/mute", "act")
def mute_cause(cause_id: int, body: muting.Muting) -> Outcome:
    """Mute a cause until a time.

    Its errors, present and new, are resolved as `muted`. Those that still stand are open again when the time comes or
    the action is undone. Muting a muted cause moves the time, and replies with the same action.
    """
    return muting.mute(context(), cause_id, body, caller())


@route("DELETE", "/causes/<id:cause_id>/mute", "act")
def unmute_cause(cause_id: int) -> Undone:
    """End a cause's mute now, which undoes it."""
    return muting.unmute(context(), cause_id, caller())


@route("PUT", "/causes/<id:cause_id>/classification", "administer")
def classify_cause(cause_id: int, body: causes.ClassChoice) -> None:
    """Set the class of a cause's present and future errors."""
    causes.choose_class(context(), cause_id, body, caller())
