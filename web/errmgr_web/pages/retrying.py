"""Retries: starting them, their progress, and the editor for a record."""

import difflib

from flask import Response, redirect, session
from flask.typing import ResponseReturnValue

from errmgr.domain import jsontext
from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import printable
from errmgr.services import activity, errors, overview
from errmgr.services.bulk import Selection
from errmgr.services.retries import control, editing, progress, starting
from errmgr_web.api.inputs import query, query_number
from errmgr_web.current import context
from errmgr_web.pages.error_actions import posted_selection
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.json_view import line_of
from errmgr_web.pages.links import back
from errmgr_web.pages.list_filters import list_filter
from errmgr_web.pages.routing import blueprint, form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast

_MOST_COMPARED_LINES = 5_000
_MOST_SHOWN_LINES = 400


@page("/retries")
def batches() -> Response:
    ctx, flow = context(), query().get("flow") or None
    found = progress.list_batches(ctx, flow, query_number("before"))
    return render("retries.html", flow=flow, found=found, flow_names=overview.flow_names(ctx))


@page("/retries/<id:action_id>")
def batch(action_id: int) -> Response:
    ctx, state = context(), query().get("state")
    found = progress.list_retries(ctx, action_id, state, query_number("before"))
    shown, action = progress.get_batch(ctx, action_id), activity.get_action(ctx, action_id, with_accounts=False)
    return render("retry.html", batch=shown, action=action, state=state, found=found)


@page("/retries/<id:action_id>/<any(pause, resume, cancel):verb>", "act", ["POST"])
def command(action_id: int, verb: str) -> ResponseReturnValue:
    control.command(context(), action_id, verb, actor())
    return back("/retries")


@page("/errors/retry", "act", ["POST"])
def retry() -> ResponseReturnValue:
    return _start(Selection(**posted_selection()))


def _start(selection: Selection) -> ResponseReturnValue:
    """A large retry leads to its progress, where a pause cannot go unseen."""
    outcome = starting.retry(context(), selection, actor())
    skipped = " ".join(f"{count:,} skipped: {reason}" for reason, count in outcome.skipped_reasons.items())
    if not outcome.changed:
        toast(f"Nothing was retried. {skipped}", kind="error")
        return back()
    toast(f"Retrying {plural(outcome.changed, 'error')}. {skipped}")
    if outcome.changed > 1:
        return redirect(f"/retries/{outcome.action_id}", 303)
    if selection.ids and len(selection.ids) == 1:
        # A quick retry can end before the next page is drawn, and its panel must still follow the outcome.
        session["retried"] = selection.ids[0]
    return back()


@blueprint.app_template_global()
def retries_of(error_id: int) -> progress.ErrorRetries:
    return progress.of_error(context(), error_id)


@page("/errors/<id:error_id>/edit", "act")
def editor(error_id: int) -> Response:
    edited = retries_of(error_id).edited_record
    record = _original(error_id) if edited is None else edited
    child_line = line_of(record, errors.get_event(context(), error_id).child_path or ())
    return _editor(error_id, _pretty(record), child_line=child_line)


@page("/errors/<id:error_id>/edit/check", "act", ["POST"])
def check(error_id: int) -> Response:
    return render("record_difference.html", **_difference(error_id, form("record")))


@page("/errors/<id:error_id>/edit", "act", ["POST"])
def save(error_id: int) -> ResponseReturnValue:
    text = form("record")
    try:
        editing.save_edit(context(), error_id, None if form("then") == "revert" else text.encode(), actor())
    except InvalidInput as problem:
        return _editor(error_id, text, str(problem))
    if form("then") == "retry":
        return _start(Selection(ids=[error_id]))
    toast("Retries will send the original record." if form("then") == "revert" else "Retries will send your edit.")
    return back()


def _editor(error_id: int, text: str, refusal: str | None = None, child_line: int = 0) -> Response:
    # `values` is the list that the person came from, and goes back to.
    values = _difference(error_id, text) | {"values": list_filter()[0], "child_line": child_line}
    values["problem"] = refusal or values["problem"]
    return render("record_editor.html", 422 if refusal else 200, text=text, retries=retries_of(error_id), **values)


def _original(error_id: int) -> object:
    record = errors.get_event(context(), error_id).record
    return {} if record is None else record


def _pretty(record: object) -> str:
    text = jsontext.dumps(record, indent=2, ascii_only=False)
    # A lone surrogate survives the trip through a browser only as its escape.
    return text if printable(text) == text else jsontext.dumps(record, indent=2)


def _difference(error_id: int, text: str) -> dict[str, object]:
    error = errors.get_error(context(), error_id)
    try:
        edit = editing.check_edit(context(), error_id, text.encode())
    except InvalidInput as problem:
        return {"error": error, "problem": f"The record {problem.problem}"}
    before, after = (_pretty(record).split("\n") for record in (_original(error_id), edit.record))
    lines: list[str] | None = None
    # Comparing takes time that grows with the square of the lines.
    if max(len(before), len(after)) <= _MOST_COMPARED_LINES:
        lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3 : 3 + _MOST_SHOWN_LINES]
    return {"error": error, "problem": None, "edit": edit, "lines": lines}
