"""Rejects"""

from flask import Response

from errmgr.domain.events import Event
from errmgr.domain.problems import InvalidInput
from errmgr.services import intake, rejects
from errmgr_web.api.inputs import optional_json, query, query_number
from errmgr_web.api.replies import reply
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context

_PARAMETERS = {
    "flow": "The flow that they name. Empty finds those that name none.",
    "step": "The step that they name.",
    "before": "The `nextBefore` of the page before.",
}


@route("GET", "/rejects", "read", parameters=_PARAMETERS)
def list_rejects() -> rejects.RejectPage:
    """List rejected events, newest first, each with its reason and the start of its text."""
    return rejects.list_rejects(context(), query().get("flow"), query().get("step"), query_number("before"))


@route("GET", "/rejects/<id:reject_id>", "read")
def get_reject(reject_id: int) -> rejects.RejectedEvent:
    """Read one rejected event, whole."""
    return rejects.get_reject(context(), reject_id)


@route("POST", "/rejects/<id:reject_id>/resend", "administer", takes=Event, gives={202: intake.Receipt})
def resend_reject(reject_id: int) -> Response:
    """Send a rejected event again: as it came, or corrected if the request has a body."""
    receipt = rejects.resend(context(), reject_id, optional_json() or None, caller())
    if receipt.rejected:
        raise InvalidInput("event", f"is still invalid: {receipt.rejected[0].reason}")
    return reply(receipt, 202)


@route("DELETE", "/rejects/<id:reject_id>", "administer")
def discard_reject(reject_id: int) -> None:
    """Discard a rejected event."""
    rejects.discard(context(), [reject_id], caller(), rejects.get_reject(context(), reject_id).flow)
