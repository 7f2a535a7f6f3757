"""The log of actions, and a record's timeline."""

import re

from flask import Response

from errmgr.domain.times import parse_time
from errmgr.services import activity, overview, timeline
from errmgr_web.api.inputs import query
from errmgr_web.current import context
from errmgr_web.pages.routing import blueprint, page, render
from errmgr_web.pages.session import can


@blueprint.app_template_filter()
def parsed_time(text: str) -> int:
    return parse_time("time", text)


@blueprint.app_template_filter()
def spaced(name: str) -> str:
    """`runId` as "run Id"."""
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name)


@page("/activity")
def activity_page() -> Response:
    flow, actor, cursor = (query().get(name) or None for name in ("flow", "actor", "cursor"))
    listed = activity.list_actions(context(), with_accounts=can("administer"), flow=flow, actor=actor, cursor=cursor)
    names = overview.flow_names(context())
    return render("triage/activity.html", listed=listed, flow=flow, actor=actor, cursor=cursor, flow_names=names)


@page("/actions/running")
def running_actions() -> Response:
    return render("progress.html", running=activity.list_actions(context(), with_accounts=False, running=True).actions)


@page("/actions/<id:action_id>")
def action_page(action_id: int) -> Response:
    action = activity.get_action(context(), action_id, with_accounts=can("administer"))
    return render("triage/action.html", action=action)


@page("/timeline")
def timeline_page() -> Response:
    key, flow, cursor = (query().get(name) or None for name in ("traceKey", "flow", "cursor"))
    found = timeline.get_timeline(context(), key, flow, cursor=cursor) if key else None
    if key and found and not found.entries and key != key.strip() != "":
        # A pasted key often brings a space along, but a key may also really have one.
        key = key.strip()
        found = timeline.get_timeline(context(), key, flow, cursor=cursor)
    return render(
        "triage/timeline.html",
        timeline=found,
        key=key,
        flow=flow,
        cursor=cursor,
        capped=found and found.open + found.retrying >= timeline.MOST_COUNTED,
        flow_names=overview.flow_names(context()),
    )
