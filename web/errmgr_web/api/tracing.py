"""Tracing"""

from errmgr.services.retries.starting import RetryOutcome
from errmgr.services.tracing import batches, origins, traces
from errmgr_web.api.errors import FILTER
from errmgr_web.api.inputs import query, query_filter, query_number
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context


@route("GET", "/errors/<id:error_id>/trace", "read")
def trace_error(error_id: int) -> traces.Trace:
    """Read the items behind an error's record, what changed since it last got through, and any newer export."""
    return traces.trace(context(), error_id)


@route("POST", "/errors/<id:error_id>/retry-export", "act")
def retry_with_export(error_id: int, body: traces.ExportRetry) -> RetryOutcome:
    """Retry an error with its record's newest export, as that came."""
    return traces.retry_with_export(context(), error_id, body.export_id, caller())


@route("GET", "/origins", "read", parameters=FILTER)
def list_origins() -> origins.Origins:
    """Group errors by origin store, row and column, largest first."""
    return origins.list_origins(context(), query_filter())


@route("GET", "/batches", "read", parameters={"flow": "The flow's name."})
def list_batches() -> batches.Batches:
    """List the 50 batches that began last."""
    return batches.list_batches(context(), query().get("flow"))


_BATCH = {"flow": "The flow that last reported on it, if absent.", "cursor": "The `nextCursor` of the page before."}


@route("GET", "/batches/<name:batch_id>", "read", parameters=_BATCH)
def get_batch(batch_id: str) -> batches.Batch:
    """See how a batch's records fared at each step."""
    return batches.get_batch(context(), batch_id, query().get("flow"), query_number("cursor") or 0)
