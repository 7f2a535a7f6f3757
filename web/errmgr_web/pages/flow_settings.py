"""A flow's settings: the form, the review before a change of keys, and new flows and steps."""

from typing import Any

import msgspec
from flask import redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain import jsontext
from errmgr.domain.action_words import differences
from errmgr.domain.filters import parse_id
from errmgr.domain.key_settings import matrix_row, same_keys
from errmgr.domain.problems import InvalidInput
from errmgr.domain.redaction import without_secrets
from errmgr.domain.settings import ExportSettings, FlowSettings, RetrySettings, StepSettings
from errmgr.domain.templates import HELPERS
from errmgr.domain.text import checked_name
from errmgr.services import flows, key_impact, key_samples, rekeying, summary
from errmgr_web.api.inputs import query
from errmgr_web.api.trace_keys import required
from errmgr_web.current import context
from errmgr_web.pages import settings_form
from errmgr_web.pages.links import url
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor, can
from errmgr_web.pages.settings_form import Draft, as_draft, checked
from errmgr_web.pages.toasts import toast

_TEMPLATE = "traceKeyTemplate"


@page("/flow/settings")
def settings() -> ResponseReturnValue:
    """With a `template`, which is for the export unless there is a `step`, the page opens on its review."""
    asked = query()
    if not (flow := asked.get("flow")):
        return render("flow_choice.html", flows=summary.summarize(context()).flows)
    present, version = flows.get_versioned_settings(context(), flow)
    if not can("administer"):
        return _form(flow, as_draft(without_secrets(present)), version)
    draft = as_draft(present)
    if "template" not in asked:
        return _form(flow, draft, version)
    draft["steps"].get(asked.get("step"), draft["export"])[_TEMPLATE] = asked["template"]
    return _review(flow, draft, checked(draft), version)


@page("/flow/settings", "administer", ["POST"])
def save() -> ResponseReturnValue:
    flow, version = required("flow"), parse_id("version", form("version"))
    base = flows.settings_as_of(context(), flow, version)
    draft = settings_form.read_draft(base)
    intent = form("intent")
    try:
        if intent == "add-step":
            name = checked_name("step", form("newStep").strip())
            if name in draft["steps"]:
                raise InvalidInput("step", f"there is a step named {name!r} already")
            draft["steps"][name] = msgspec.to_builtins(StepSettings())
            return _form(flow, draft, version, added=name, unsaved=True)
        wanted = checked(draft)
        present, newest = flows.get_versioned_settings(context(), flow)
        if newest != version:
            return _conflict(flow, base, draft)
        is_confirmed = intent == "confirm" and form("reviewed") == settings_form.review_mark(wanted)
        if not (is_confirmed or same_keys(present, wanted)):
            review = _impact(flow, wanted, count_all=intent == "count")
            if review.steps or review.open:
                return _review(flow, draft, wanted, version, review)
        rekey = not is_confirmed or "rekey" in request.form
        flows.put_settings(context(), flow, wanted, actor(), rekey=rekey, version=version)
    except flows.Outdated:
        return _conflict(flow, base, draft)
    except InvalidInput as problem:
        return _form(flow, draft, version, 422, problem=str(problem), unsaved=True)
    toast("Settings saved.")
    return redirect(url("/flow/settings", flow=flow), 303)


@page("/flow/new", "administer", ["POST"])
def create() -> ResponseReturnValue:
    flow = form("name").strip()
    flows.create_flow(context(), flow, actor())
    toast("Flow created.")
    return redirect(url("/flow/settings", flow=flow), 303)


def _impact(flow: str, wanted: FlowSettings, *, count_all: bool = False) -> key_impact.Impact:
    return key_impact.impact(context(), key_impact.Proposal(flow, wanted, count_all))


def _review(
    flow: str, draft: Draft, wanted: FlowSettings, version: int, impact: key_impact.Impact | None = None
) -> ResponseReturnValue:
    mark = settings_form.review_mark(wanted)
    return _form(flow, draft, version, impact=impact or _impact(flow, wanted), reviewed=mark, unsaved=True)


def _conflict(flow: str, base: FlowSettings, draft: Draft) -> ResponseReturnValue:
    present, version = flows.get_versioned_settings(context(), flow)
    names = dict.fromkeys([*present.steps, *draft["steps"]])
    before, theirs = (
        as_draft(msgspec.structs.replace(settings, steps={name: settings.step(name) for name in names}))
        for settings in (base, present)
    )
    together = settings_form.merged(before, draft | {"steps": before["steps"] | draft["steps"]}, theirs)
    return _form(flow, together, version, 409, conflict=differences(before, theirs), unsaved=True)


def _form(flow: str, draft: Draft, version: int, status: int = 200, **more: Any) -> ResponseReturnValue:
    export = ExportSettings(trace_key_template=draft["export"][_TEMPLATE])
    return render(
        "flow_settings.html",
        status,
        flow=flow,
        draft=draft,
        version=version,
        step_names=jsontext.dumps(list(draft["steps"])),
        rows=[matrix_row(export, StepSettings(s["oneToMany"], None, s[_TEMPLATE])) for s in draft["steps"].values()],
        records=key_samples.recent_records(context(), flow).records if can("administer") else [],
        sample=form("sample"),
        helpers=HELPERS,
        retry_defaults=RetrySettings(),
        jobs=rekeying.list_jobs(context(), flow).rekeys[:1],
        **{"impact": None, "problem": None, "conflict": None, "added": None, "unsaved": False} | more,
    )
