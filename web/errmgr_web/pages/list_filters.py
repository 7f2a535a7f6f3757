"""The error list's filter: its names for people, its menus with counts, and the forms that change it."""

from flask import Response, redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.filters import FILTER_NAMES, TIME_FILTERS, Filter, parse_filter
from errmgr.domain.resolution import REASONS
from errmgr.domain.text import printable
from errmgr.domain.times import DAY, HOUR, MINUTE, iso, parse_time
from errmgr.services import errors, facets
from errmgr_web.api.inputs import query
from errmgr_web.current import context
from errmgr_web.pages.links import errors_url
from errmgr_web.pages.routing import page, render
from errmgr_web.pages.session import user
from errmgr_web.pages.tracing import traced_address

_NAMED = {
    "flow": "Flow",
    "step": "Step",
    "traceKey": "Trace key",
    "runId": "Run",
    "classification": "Class",
    "causeId": "Cause",
    "from": "Occurred from",
    "to": "Occurred before",
    "batchId": "Batch ID",
    "traceId": "Trace ID",
    "transGeneratorId": "Generator ID",
    "originId": "Origin ID",
    "originRowIdentity": "Origin row",
    "originColumnId": "Origin column",
    "dataSetId": "Data set",
    "resolvedReason": "Resolved as",
    "resolvedFrom": "Resolved from",
    "resolvedTo": "Resolved before",
    "actionId": "Action",
}
LABELS = {name: _NAMED.get(name, name.capitalize()) for name in FILTER_NAMES if name not in ("status", "q")}
_PERIODS = {"Last hour": HOUR, "Last 24 hours": DAY, "Last 7 days": 7 * DAY, "Last 30 days": 30 * DAY}
_ONLY_RESOLVED = ("resolvedReason", "resolvedFrom", "resolvedTo")


def list_filter(*others: str) -> tuple[dict[str, str], Filter]:
    """The filter in the address, apart from the page's `others`: as text for links, and parsed."""
    values = {name: value for name, value in query().items() if name not in others}
    if text := values.pop("q", "").strip():
        values["q"] = text
    return values, parse_filter(values)


def filter_controls(values: dict[str, str], wanted: Filter) -> dict[str, object]:
    """What errors/filters.html needs."""
    now = context().clock() // MINUTE * MINUTE
    return {
        "labels": LABELS,
        "choices": {"classification": CLASSIFICATIONS, "resolvedReason": REASONS},
        "time_filters": TIME_FILTERS,
        "times": {name: parse_time(name, values[name]) for name in TIME_FILTERS if name in values},
        "periods": {name: iso(now - length) for name, length in _PERIODS.items()},
        "cause": None if wanted.cause_id is None else facets.cause_title(context(), wanted.cause_id),
    }


@page("/errors/facet")
def facet_menu() -> Response:
    values, wanted = list_filter("by")
    by = request.args.get("by", "")
    return render("errors/facet.html", values=values, by=by, facet=facets.facet(context(), wanted, by))


@page("/errors/filter")
def apply_filters() -> ResponseReturnValue:
    """In the form a blank field is no filter, while in an address it means "has none". `none` names those."""
    given = {name: printable(value) for name, value in request.args.items() if value.strip() and name != "none"}
    values = dict.fromkeys(request.args.getlist("none"), "") | given
    if "status" not in values and any(name in values for name in _ONLY_RESOLVED):
        values["status"] = "resolved"
    return redirect(errors_url(values), 303)


@page("/mine")
def mine() -> ResponseReturnValue:
    return redirect(errors_url(assignee=user().name), 303)


@page("/search")
def search() -> ResponseReturnValue:
    """A trace key finds its record, and an ID what it names. Other text is looked for in keys, messages and codes."""
    text = printable(request.args.get("q", "").strip())
    if text and errors.count_errors(context(), Filter(status="all", trace_key=text)):
        return redirect(errors_url(status="all", traceKey=text), 303)
    return redirect((text and traced_address(text)) or errors_url(status="all", q=text or None), 303)
