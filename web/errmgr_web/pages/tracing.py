"""The Trace tab, canonical items and batches, and the search box's way to them."""

from flask import Response
from flask.typing import ResponseReturnValue

from errmgr.domain.filters import Filter, parse_id
from errmgr.services import errors
from errmgr.services.tracing import batches, items, lookup, traces
from errmgr_web.api.inputs import query, query_number
from errmgr_web.current import context
from errmgr_web.pages.links import back, errors_url, url
from errmgr_web.pages.routing import blueprint, form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast

_LISTED_ITEMS = 20


@blueprint.app_template_global()
def trace_of(error_id: int) -> traces.Trace:
    return traces.trace(context(), error_id)


@page("/errors/<id:error_id>/retry-export", "act", ["POST"])
def retry_with_export(error_id: int) -> ResponseReturnValue:
    outcome = traces.retry_with_export(context(), error_id, parse_id("exportId", form("exportId")), actor())
    if outcome.changed:
        toast("Retrying with the newer export.")
    else:
        toast(f"Nothing was retried. {' '.join(outcome.skipped_reasons)}", kind="error")
    return back(f"/errors/{error_id}")


@page("/items")
def list_items() -> Response:
    wanted = {name: value for name, value in query([*items.FILTERS, "cursor"]).items() if name != "cursor"}
    found = items.list_items(context(), wanted, _LISTED_ITEMS, query_number("cursor"))
    return render("tracing/items.html", wanted=wanted, found=found)


@page("/batches")
def show_batches() -> Response:
    given = query(["batchId", "flow", "cursor"])
    flow = given.get("flow") or None
    if not given.get("batchId"):
        return render("tracing/batches.html", flow=flow, batches=batches.list_batches(context(), flow).batches)
    batch = batches.get_batch(context(), given["batchId"], flow, query_number("cursor") or 0)
    return render("tracing/batch.html", batch=batch, paged="cursor" in given)


def traced_address(text: str) -> str | None:
    """Where to go for a batch ID, trace ID, UUID or origin."""
    named = lookup.look_up(context(), text)
    if named.batch:
        return url("/batches", batchId=text)
    if "traceId" in named.error_filters:
        return errors_url(status="all", traceId=text)
    if named.item_filter:
        return url("/items", {named.item_filter: text})
    # A store or a column may be named by a common word, which people would rather find in messages.
    if named.error_filters and not errors.count_errors(context(), Filter(status="all", q=text)):
        return errors_url({named.error_filters[0]: text}, status="all")
    return None
