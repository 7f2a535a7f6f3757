"""What the list's and the panel's buttons do."""

from typing import Any
from urllib.parse import parse_qsl

from flask import request
from werkzeug import Response

from errmgr.domain.problems import InvalidInput
from errmgr.services import actions
from errmgr.services.bulk import Selection
from errmgr_web.current import context
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.links import back
from errmgr_web.pages.routing import form, page
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast, toast_outcome


def posted_selection() -> dict[str, Any]:
    """The arguments of a Selection: `ids`, or a `filter` as a query string with its `asOf` and `except`."""
    if "filter" not in request.form:
        if not (ids := _items("ids")):
            raise InvalidInput("ids", "select some errors first")
        return {"ids": ids}
    wanted = dict(parse_qsl(form("filter"), keep_blank_values=True))
    return {"filter": wanted, "as_of": form("asOf"), "excepted": _items("except")}


def _items(name: str) -> list[str]:
    return [item for part in form(name).split(",") if (item := part.strip())]


@page("/errors/resolve", "act", ["POST"])
def resolve() -> Response:
    toast_outcome("Resolved", actions.resolve(context(), Selection(**posted_selection()), actor()))
    return back("/errors")


@page("/errors/assign", "act", ["POST"])
def assign() -> Response:
    assignee = form("assignee") or None
    outcome = actions.assign(context(), actions.Assignment(assignee=assignee, **posted_selection()), actor())
    toast_outcome("Assigned", outcome, f"to {assignee or 'no one'}")
    return back("/errors")


@page("/errors/tag", "act", ["POST"])
def tag() -> Response:
    # `untag` is one whole tag, because one that came through the API may hold a comma.
    remove = [form("untag")] if form("untag") else _items("remove")
    tagging = actions.Tagging(add=_items("add"), remove=remove, **posted_selection())
    toast_outcome("Changed the tags of" if remove else "Tagged", actions.tag(context(), tagging, actor()))
    return back("/errors")


@page("/errors/note", "act", ["POST"])
def note() -> Response:
    outcome = actions.note(context(), actions.Noting(text=form("text"), **posted_selection()), actor())
    toast(f"Added a note to {plural(outcome.changed, 'error')}.", undo=outcome.action_id)
    return back("/errors")
