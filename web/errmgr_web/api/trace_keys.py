"""Trace keys"""

from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.templates import HELPERS
from errmgr.domain.text import printable
from errmgr.services import key_health, key_impact, key_samples, rekeying
from errmgr_web.api.inputs import query
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context

_FLOW = {"flow": "The flow's name. Required."}


class FlowName(Shape):
    flow: str


class Helpers(Shape):
    helpers: list[dict[str, str]]


def required(name: str) -> str:
    if not (value := query().get(name)):
        raise InvalidInput(name, "is required")
    return value


@route("GET", "/trace-keys/helpers", "read")
def list_template_helpers() -> Helpers:
    """List the helpers that a template can call."""
    return Helpers([helper._asdict() for helper in HELPERS])


@route("GET", "/trace-keys/records", "read", parameters=_FLOW)
def list_recent_records() -> key_samples.RecentRecords:
    """List a few of a flow's recent records, to try a template on."""
    return key_samples.recent_records(context(), required("flow"))


@route("POST", "/trace-keys/impact", "read")
def preview_settings(body: key_impact.Proposal) -> key_impact.Impact:
    """See what other settings would do to a flow's recent records and open errors. Stores nothing."""
    body.flow = printable(body.flow)
    return key_impact.impact(context(), body)


@route("GET", "/trace-keys/health", "read", parameters=_FLOW | {"step": "The step's name. Required."})
def get_key_health() -> key_health.StepHealth:
    """Judge a step's keys by a sample of its recent events, and suggest a template."""
    return key_health.step_health(context(), required("flow"), required("step"))


@route("GET", "/rekeys", "read", parameters=_FLOW)
def list_rekeys() -> rekeying.Rekeyings:
    """List a flow's re-keying jobs with their progress, newest first."""
    return rekeying.list_jobs(context(), required("flow"))


@route("POST", "/rekeys", "administer")
def start_rekey(body: FlowName) -> rekeying.Rekeyings:
    """Re-key a flow's errors under its present settings.

    `PUT /flows/{flow}` does this by itself, unless it is given `rekey=false`.
    """
    return rekeying.start(context(), printable(body.flow), caller())
