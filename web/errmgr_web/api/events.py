"""Events"""

from flask import Response

from errmgr.domain.bodies import split_events
from errmgr.domain.events import Event
from errmgr.services import actions, errors, intake
from errmgr.services.bulk import Outcome
from errmgr.services.context import Context
from errmgr_web.api.inputs import query_flag, raw_body
from errmgr_web.api.replies import reply
from errmgr_web.api.routing import caller, own_flows, route
from errmgr_web.current import context

_WAIT = {"wait": "With `true`, the reply is 200 once the events are applied, or 202 if that takes two minutes."}


@route("POST", "/events", "send", parameters=_WAIT, takes=list[Event], gives={202: intake.Receipt, 200: intake.Receipt})
def send_events() -> Response:
    """Send events.

    Takes an object, an array or NDJSON, plain or gzip. What is accepted is on disk before the reply. If every event
    is rejected, the reply is 422 with the same fields.
    """
    wait = query_flag("wait")
    return reply(*receive(context(), raw_body(), own_flows(), wait=wait))


def receive(ctx: Context, body: bytes, flows: list[str] | None, *, wait: bool = False) -> tuple[object, int]:
    """The reply and its status."""
    intake.check_room(ctx)
    receipt = intake.accept(ctx, split_events(body), flows=flows)
    if receipt.rejected and not receipt.accepted:
        first = receipt.rejected[0]
        message = f"Every event was rejected. Event {first.index}: {first.reason}"
        return {"ingestId": None, "accepted": 0, "rejected": receipt.rejected, "message": message}, 422
    return receipt, 200 if wait and intake.wait_until_applied(ctx, receipt.ingest_id) else 202


@route("GET", "/events/<id:event_id>", "read")
def get_event(event_id: int) -> errors.EventDetail:
    """Read one stored event of any type, such as the success that resolved an error."""
    return errors.get_event(context(), event_id)


@route("POST", "/runs/complete", "send", "act")
def complete_run(body: actions.CompleteRun) -> Outcome:
    """Declare a run a complete pass over a step.

    Resolves as `cleared` the step's errors that belong to other runs and occurred before this one started.
    """
    return actions.complete_run(context(), body, caller())
