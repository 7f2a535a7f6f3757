"""Flows"""

from flask import Response, request
from werkzeug.exceptions import PreconditionFailed

from errmgr.domain.filters import parse_id
from errmgr.domain.redaction import without_secrets
from errmgr.domain.settings import FlowSettings, parse_settings
from errmgr.services import flows, summary
from errmgr_web.api.inputs import json_body, query_flag
from errmgr_web.api.replies import reply
from errmgr_web.api.routing import caller, is_admin, route
from errmgr_web.current import context

_REKEY = "`false` leaves stored errors under their old keys. By default a change of keys re-keys them."


@route("GET", "/flows", "read")
def list_flows() -> summary.Summary:
    """List the flows and their steps, with counts of errors and rejects."""
    return summary.summarize(context())


@route("GET", "/flows/<name:flow>", "read", gives=FlowSettings)
def get_flow(flow: str) -> Response:
    """Read a flow's settings.

    The URL of a webhook or a broker may hold a secret, so roles other than admin get only its host.
    """
    settings, version = flows.get_versioned_settings(context(), flow)
    response = reply(settings if is_admin() else without_secrets(settings))
    response.set_etag(str(version))
    return response


@route("PUT", "/flows/<name:flow>", "administer", takes=FlowSettings, gives=FlowSettings, parameters={"rekey": _REKEY})
def put_flow(flow: str) -> Response:
    """Set a flow's settings, in place of the old ones.

    They hold for every event that is accepted after the reply. With the `ETag` of a read as `If-Match`, the reply is
    412 if someone has changed them since.
    """
    rekey = query_flag("rekey", default=True)
    tags = request.if_match.as_set(include_weak=True)
    version = parse_id("If-Match", max(tags)) if tags else None
    try:
        settings = parse_settings(json_body())
        flows.put_settings(context(), flow, settings, caller(), rekey=rekey, version=version)
    except flows.Outdated as outdated:
        raise PreconditionFailed(f"If-Match: {outdated}") from None
    return get_flow(flow)


@route("DELETE", "/flows/<name:flow>", "administer")
def delete_flow(flow: str) -> None:
    """Delete a flow with all its events, for good."""
    flows.delete_flow(context(), flow, caller())


@route("POST", "/trace-keys/preview", "read")
def preview_trace_key(body: flows.KeyTrial) -> flows.KeyPreview:
    """See the trace key that a record would get. Stores nothing."""
    return flows.preview_key(body)
