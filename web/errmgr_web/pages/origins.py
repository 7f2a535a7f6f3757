"""Errors by the cell that they came from, and bulk actions on whole cells."""

from urllib.parse import parse_qsl

from flask import Response, redirect
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from errmgr.domain.filters import parse_id
from errmgr.services import actions, users
from errmgr.services.bulk import Selection
from errmgr.services.retries import starting
from errmgr.services.tracing import origins
from errmgr_web.current import context
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.links import back
from errmgr_web.pages.list_filters import LABELS, list_filter
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor, can
from errmgr_web.pages.toasts import toast, toast_outcome


@page("/origins")
def list_origins() -> Response:
    ctx, (values, wanted) = context(), list_filter()
    people = [person.name for person in users.list_users(ctx)] if can("act") else []
    found = origins.list_origins(ctx, wanted)
    retrying = origins.list_origins(ctx, replace(wanted, status="retrying")) if wanted.status == "open" else None
    return render("tracing/origins.html", values=values, found=found, retrying=retrying, people=people, labels=LABELS)


def _selected() -> list[int | str]:
    wanted = dict(parse_qsl(form("filter"), keep_blank_values=True))
    examples = [parse_id("origins", part) for part in form("origins").split(",") if part]
    return [*origins.errors_of_origins(context(), examples, wanted, form("asOf"))]


@page("/origins/resolve", "act", ["POST"])
def resolve_origins() -> ResponseReturnValue:
    toast_outcome("Resolved", actions.resolve(context(), Selection(ids=_selected()), actor()))
    return back("/origins")


@page("/origins/retry", "act", ["POST"])
def retry_origins() -> ResponseReturnValue:
    outcome = starting.retry(context(), Selection(ids=_selected()), actor())
    if not outcome.changed:
        toast(f"Nothing was retried. {' '.join(outcome.skipped_reasons)}", kind="error")
        return back("/origins")
    toast(f"Retrying {plural(outcome.changed, 'error')}.")
    return redirect(f"/retries/{outcome.action_id}", 303)


@page("/origins/assign", "act", ["POST"])
def assign_origins() -> ResponseReturnValue:
    assignee = form("assignee") or None
    outcome = actions.assign(context(), actions.Assignment(assignee=assignee, ids=_selected()), actor())
    toast_outcome("Assigned", outcome, f"to {assignee or 'no one'}")
    return back("/origins")


@page("/origins/tag", "act", ["POST"])
def tag_origins() -> ResponseReturnValue:
    tags = [tag for part in form("add").split(",") if (tag := part.strip())]
    toast_outcome("Tagged", actions.tag(context(), actions.Tagging(add=tags, ids=_selected()), actor()))
    return back("/origins")
