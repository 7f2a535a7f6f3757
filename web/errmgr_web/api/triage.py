"""Overview, timeline and activity"""

from flask import g

from errmgr.domain.roles import allows
from errmgr.services import activity, overview, timeline
from errmgr.services.trends import DEFAULT_PERIOD
from errmgr_web.api.causes import PERIOD
from errmgr_web.api.inputs import query, query_flag, query_number
from errmgr_web.api.routing import route
from errmgr_web.current import context

_FLOW = {"flow": "The flow's name."}
_PAGING = {"limit": "From 1 to 1,000, and 50 if absent.", "cursor": "The `nextCursor` of the page before."}
_WHICH_ACTIONS = {
    "actor": "The name of a user or token.",
    "running": "With `true`, only those that are being carried out or undone now. Each has its `progress`.",
}


def _number(name: str, default: int) -> int:
    given = query_number(name)
    return default if given is None else given


@route("GET", "/overview", "read", parameters=PERIOD)
def get_overview() -> overview.Overview:
    """Read the totals, the trend, the leading causes, and the flows ranked by what needs attention."""
    return overview.overview(context(), query().get("period", DEFAULT_PERIOD))


@route("GET", "/overview/<name:flow>", "read", parameters=PERIOD | {"runs": "How many runs: 10 if absent, to 1,000."})
def get_flow_overview(flow: str) -> overview.FlowOverview:
    """Read one flow's totals, trend and causes, its steps in order, and its newest runs."""
    period = query().get("period", DEFAULT_PERIOD)
    return overview.flow_overview(context(), flow, period, _number("runs", overview.RUNS_SHOWN))


@route("GET", "/timeline", "read", parameters={"traceKey": "The whole key, shown or full."} | _FLOW | _PAGING)
def get_timeline() -> timeline.Timeline:
    """List what happened to a record and its children, newest first.

    A page holds `limit` events, and the actions on the errors among them.
    """
    given, limit = query(), _number("limit", activity.PAGE_SIZE)
    return timeline.get_timeline(context(), given.get("traceKey", ""), given.get("flow"), limit, given.get("cursor"))


@route("GET", "/actions", "read", parameters=_FLOW | _WHICH_ACTIONS | _PAGING)
def list_actions() -> activity.ActionPage:
    """List actions and settings changes, newest first. Only admins see those on users and tokens."""
    given = query()
    return activity.list_actions(
        context(),
        with_accounts=allows(g.token.role, "administer"),
        flow=given.get("flow"),
        actor=given.get("actor"),
        running=query_flag("running"),
        limit=_number("limit", activity.PAGE_SIZE),
        cursor=given.get("cursor"),
    )


@route("GET", "/actions/<id:action_id>", "read")
def get_action(action_id: int) -> activity.Action:
    """Read one action."""
    return activity.get_action(context(), action_id, with_accounts=allows(g.token.role, "administer"))
