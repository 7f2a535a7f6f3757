"""Privacy"""

from errmgr.services import erasure, revealing
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context


@route("POST", "/erasures/preview", "administer")
def preview_erasure(body: erasure.Subject) -> erasure.Holdings:
    """Count what is stored about a record. The key is in the body, so that no access log keeps it."""
    return erasure.preview(context(), body)


@route("POST", "/erasures", "administer")
def erase_record(body: erasure.Subject) -> erasure.Erased:
    """Erase all that is stored about a record and its children, for good. It is logged without the key."""
    return erasure.erase(context(), body, caller())


@route("POST", "/events/<id:event_id>/reveal", "administer")
def reveal_event(event_id: int) -> revealing.Revealed:
    """Read an event or an error with its credentials unmasked. This is logged."""
    return revealing.reveal_event(context(), event_id, caller())


@route("POST", "/rejects/<id:reject_id>/reveal", "administer")
def reveal_reject(reject_id: int) -> revealing.Revealed:
    """Read a rejected event with its credentials unmasked. This is logged."""
    return revealing.reveal_reject(context(), reject_id, caller())
