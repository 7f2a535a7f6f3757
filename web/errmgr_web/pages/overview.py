"""The overview, and a flow's page."""

from flask import Response, redirect
from flask.typing import ResponseReturnValue

from errmgr.domain.problems import InvalidInput
from errmgr.domain.times import SECOND, from_datetime
from errmgr.services import flows, overview
from errmgr.services.activity import MAX_PAGE_SIZE
from errmgr_web.api.inputs import query, query_number
from errmgr_web.current import context
from errmgr_web.pages.charts import period
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast

FLOWS_A_PAGE = 10


@page("/")
def home() -> Response:
    health = overview.overview(context(), period())
    search = query().get("q", "")
    found = [flow for flow in health.flows if search.strip().casefold() in flow.name.casefold()]
    pages = max(1, -(-len(found) // FLOWS_A_PAGE))
    number = min(query_number("page") or 1, pages)
    return render(
        "triage/overview.html",
        health=health,
        age=_age(health),
        flows=found[(number - 1) * FLOWS_A_PAGE : number * FLOWS_A_PAGE],
        searchable=len(health.flows) > FLOWS_A_PAGE,
        search=search,
        number=number,
        pages=pages,
    )


@page("/flow")
def flow_page() -> ResponseReturnValue:
    if not (flow := query().get("flow")):
        return redirect("/", 303)
    runs = query_number("runs") or overview.RUNS_SHOWN
    health = overview.flow_overview(context(), flow, period(), runs)
    more_runs = min(runs * 5, MAX_PAGE_SIZE) if health.more_runs and runs < MAX_PAGE_SIZE else None
    return render("triage/flow.html", flow=flow, health=health, age=_age(health), more_runs=more_runs)


@page("/flow/delete", "administer", ["POST"])
def delete_flow() -> ResponseReturnValue:
    flow = form("flow")
    # A field on one line cannot take a line break, and a page does not show how many spaces there are.
    if form("confirmation").split() != flow.split():
        raise InvalidInput("confirmation", "is not the flow's name, so nothing was deleted")
    flows.delete_flow(context(), flow, actor())
    toast(f"Deleted the flow {flow}.")
    return redirect("/", 303)


def _age(health: overview.Health) -> float | None:
    """Of the oldest open error, in seconds."""
    oldest = health.oldest_open
    return max(0, context().clock() - from_datetime(oldest.occurred_at)) / SECOND if oldest else None
