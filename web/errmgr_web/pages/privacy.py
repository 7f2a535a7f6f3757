"""Erasing a record, and revealing credentials. Keys and secrets travel in forms, so that no address holds them."""

from flask import Response, redirect
from flask.typing import ResponseReturnValue

from errmgr.domain.masking import MASK
from errmgr.domain.problems import Problem
from errmgr.services import downloads, erasure, revealing
from errmgr_web.current import context
from errmgr_web.pages.routing import blueprint, form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast


@page("/admin/privacy", "administer")
def show_privacy() -> Response:
    return _page()


@page("/admin/privacy", "administer", ["POST"])
def preview_erasure() -> Response:
    try:
        return _page(holdings=erasure.preview(context(), _subject()))
    except Problem as problem:
        return _page(422, problem=str(problem))


@page("/admin/privacy/erase", "administer", ["POST"])
def erase() -> ResponseReturnValue:
    if warning := erasure.erase(context(), _subject(), actor()).warning:
        toast(warning, kind="error")
    else:
        toast("Erased the record.")
    return redirect("/admin/privacy", 303)


@page("/events/<id:event_id>/reveal", "administer", ["POST"])
def reveal_event(event_id: int) -> Response:
    revealed = revealing.reveal_event(context(), event_id, actor())
    return render("admin/revealed.html", revealed=revealed, crumb=(f"Event {event_id}", f"/events/{event_id}"))


@page("/rejects/<id:reject_id>/reveal", "administer", ["POST"])
def reveal_reject(reject_id: int) -> Response:
    revealed = revealing.reveal_reject(context(), reject_id, actor())
    return render("admin/revealed.html", revealed=revealed, crumb=("Rejected event", f"/rejects/{reject_id}"))


@blueprint.app_template_test("masked")
def is_masked(value: object) -> bool:
    return MASK in str(value)


def _subject() -> erasure.Subject:
    return erasure.Subject(form("traceKey"), form("flow") or None, not form("flow"))


def _page(status: int = 200, **shown: object) -> Response:
    ctx = context()
    flows, days = list(downloads.steps_by_flow(ctx)), ctx.config.retention_days
    return render("admin/privacy.html", status, subject=_subject(), flows=flows, days=days, **shown)
