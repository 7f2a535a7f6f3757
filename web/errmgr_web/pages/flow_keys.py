"""Key health, and the flow's re-keying jobs."""

from flask import redirect
from flask.typing import ResponseReturnValue

from errmgr.services import flows, key_health, rekeying, summary
from errmgr_web.api.inputs import query
from errmgr_web.api.trace_keys import required
from errmgr_web.current import context
from errmgr_web.pages.links import back
from errmgr_web.pages.routing import page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast


@page("/flow/keys")
def keys() -> ResponseReturnValue:
    """One step at a time, so that the work does not grow with the steps. By default, that with the most open."""
    if not (flow := query().get("flow")):
        return redirect("/flow/settings")
    settings = flows.get_settings(context(), flow)
    listed = (step for found in summary.summarize(context()).flows if found.name == flow for step in found.steps)
    counts = dict.fromkeys(settings.steps, 0) | {step.name: step.open for step in listed if step.name in settings.steps}
    step = query().get("step") or max(counts, key=counts.__getitem__, default=None)
    return render(
        "flow_keys.html",
        flow=flow,
        settings=settings,
        counts=counts,
        health=step and key_health.step_health(context(), flow, step),
        jobs=rekeying.list_jobs(context(), flow).rekeys,
    )


@page("/flow/rekey", "administer", ["POST"])
def rekey() -> ResponseReturnValue:
    rekeying.start(context(), required("flow"), actor())
    toast("Re-keying has begun.")
    return back()
