"""Retries"""

from typing import Any

from errmgr.domain.shapes import Shape
from errmgr.services.bulk import Selection
from errmgr.services.retries import claiming, control, editing, progress, starting
from errmgr_web.api.inputs import query, query_number, raw_body
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context

_BEFORE = {"before": "The `nextBefore` of the page before."}


class WebhookSecret(Shape):
    secret: str


@route("POST", "/errors/retry", "act")
def retry_errors(body: Selection) -> starting.RetryOutcome:
    """Retry errors, by ids or by filter. Those that cannot be retried are skipped, with the reason."""
    return starting.retry(context(), body, caller())


@route("POST", "/retries/lease", "send")
def lease_retries(body: claiming.LeaseRequest) -> claiming.Lease:
    """Take the retries that are due at a flow's pull steps.

    Report each outcome as a success or an error that carries the `retryId`.
    """
    return claiming.lease(context(), body)


@route("GET", "/retries", "read", parameters={"flow": "The flow's name.", **_BEFORE})
def list_retry_batches() -> progress.BatchPage:
    """List retry actions with their progress, newest first."""
    return progress.list_batches(context(), query().get("flow"), query_number("before"))


@route("GET", "/retries/<id:action_id>", "read")
def get_retry_batch(action_id: int) -> progress.Batch:
    """Read one retry action's progress."""
    return progress.get_batch(context(), action_id)


@route("GET", "/retries/<id:action_id>/outcomes", "read", parameters={"state": "Only those in this state.", **_BEFORE})
def list_retry_outcomes(action_id: int) -> progress.RetryPage:
    """List what came of each error in a retry action."""
    return progress.list_retries(context(), action_id, query().get("state"), query_number("before"))


def _command(action_id: int, verb: str) -> progress.Batch:
    control.command(context(), action_id, verb, caller())
    return progress.get_batch(context(), action_id)


@route("POST", "/retries/<id:action_id>/pause", "act")
def pause_retries(action_id: int) -> progress.Batch:
    """Pause a retry action. Errors that have not been sent are open until it is resumed."""
    return _command(action_id, "pause")


@route("POST", "/retries/<id:action_id>/resume", "act")
def resume_retries(action_id: int) -> progress.Batch:
    """Resume a paused retry action."""
    return _command(action_id, "resume")


@route("POST", "/retries/<id:action_id>/cancel", "act")
def cancel_retries(action_id: int) -> progress.Batch:
    """Cancel a retry action. Errors that have not been sent are open again."""
    return _command(action_id, "cancel")


@route("GET", "/errors/<id:error_id>/retries", "read")
def get_error_retries(error_id: int) -> progress.ErrorRetries:
    """Read an error's retries, and its edited record if it has one."""
    return progress.of_error(context(), error_id)


@route("PUT", "/errors/<id:error_id>/record", "act", takes=dict[str, Any], gives=editing.Edit)
def edit_record(error_id: int) -> object:
    """Set the record that this error's retries send. The body is the record. The original is kept."""
    return editing.save_edit(context(), error_id, raw_body(), caller())


@route("DELETE", "/errors/<id:error_id>/record", "act")
def revert_record(error_id: int) -> None:
    """Drop the edit, so that retries send the original record."""
    editing.save_edit(context(), error_id, None, caller())


@route("GET", "/webhook-secret", "administer")
def get_webhook_secret() -> WebhookSecret:
    """Read the secret with which webhooks are signed."""
    return WebhookSecret(context().config.webhook_secret())
