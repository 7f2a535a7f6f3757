"""The Reports page, and the downloads that it and the error list lead to."""

from flask import Response

from errmgr.domain.events import TYPES
from errmgr.services import downloads
from errmgr_web import attachments
from errmgr_web.api.inputs import query
from errmgr_web.current import context
from errmgr_web.pages.list_filters import list_filter
from errmgr_web.pages.routing import page, render


def _chosen() -> dict[str, str]:
    # A form sends its empty fields too, and there they mean "any".
    return {name: value for name, value in query(downloads.REPORT_FILTERS).items() if value}


@page("/reports")
def reports() -> Response:
    steps = downloads.steps_by_flow(context())
    return render("files/reports.html", steps=steps, values=_chosen(), types=TYPES, columns=downloads.REPORT_COLUMNS)


@page("/reports/sample")
def sample() -> Response:
    return render("files/sample.html", sample=downloads.sample(context(), downloads.parse_report_filter(_chosen())))


@page("/reports/flow-events.csv")
def flow_events() -> Response:
    return attachments.report_csv(downloads.parse_report_filter(_chosen()), bom=True)


@page("/errors.csv")
def errors_csv() -> Response:
    return attachments.errors_csv(list_filter()[1], bom=True)


@page("/errors.ndjson")
def errors_ndjson() -> Response:
    return attachments.errors_ndjson(list_filter()[1])
