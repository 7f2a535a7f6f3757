"""Flows"""

from flask import g, request

from errmgr.domain.problems import InvalidInput
from errmgr.domain.redaction import without_secrets
from errmgr.domain.roles import allows
from errmgr.domain.settings import FlowSettings, parse_settings
from errmgr.services import flows, summary
from errmgr_web.api.inputs import json_body
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context

_REKEY = "`false` leaves stored errors under their old keys. By default a change of keys re-keys them."


@route("GET", "/flows", "read")
def list_flows() -> summary.Summary:
    """List the flows and their steps, with counts of errors and rejects."""
    return summary.summarize(context())


@route("GET", "/flows/<name:flow>", "read")
def get_flow(flow: str) -> FlowSettings:
    """Read a flow's settings.

    A webhook's URL may hold a secret, so roles other than admin get only its host.
    """
    settings = flows.get_settings(context(), flow)
    return settings if allows(g.token.role, "administer") else without_secrets(settings)


@route("PUT", "/flows/<name:flow>", "administer", takes=FlowSettings, parameters={"rekey": _REKEY})
def put_flow(flow: str) -> FlowSettings:
    """Set a flow's settings, in place of the old ones.

    They hold for every event that is accepted after the reply.
    """
    rekey = request.args.get("rekey", "true").lower()
    if rekey not in ("true", "false"):
        raise InvalidInput("rekey", f"must be true or false, not {rekey!r:.60}")
    flows.put_settings(context(), flow, parse_settings(json_body()), caller(), rekey=rekey == "true")
    return flows.get_settings(context(), flow)


@route("DELETE", "/flows/<name:flow>", "administer")
def delete_flow(flow: str) -> None:
    """Delete a flow with all its events, for good."""
    flows.delete_flow(context(), flow, caller())


@route("POST", "/trace-keys/preview", "read")
def preview_trace_key(body: flows.KeyTrial) -> flows.KeyPreview:
    """See the trace key that a record would get. Stores nothing."""
    return flows.preview_key(body)
