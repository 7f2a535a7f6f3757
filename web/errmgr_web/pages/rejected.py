"""Rejected events: see why, correct and send again, or discard."""

from flask import Response, redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain.filters import parse_id
from errmgr.services import rejects
from errmgr_web.api.inputs import query, query_number
from errmgr_web.current import context
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.links import url
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast

# A text area that holds more makes a browser crawl.
LONGEST_EDITED = 200_000


def _place() -> dict[str, str]:
    return {name: value for name, value in query(("flow", "step", "before")).items() if name != "before"}


@page("/rejects")
def list_rejects() -> Response:
    place, before = _place(), query_number("before")
    found = rejects.list_rejects(context(), place.get("flow"), place.get("step"), before)
    return render("rejects/list.html", found=found, place=place, before=before)


@page("/rejects/<id:reject_id>")
def show_reject(reject_id: int) -> Response:
    return _reject_page(rejects.get_reject(context(), reject_id))


@page("/rejects/<id:reject_id>/text")
def whole_text(reject_id: int) -> Response:
    return Response(rejects.get_reject(context(), reject_id).body, mimetype="text/plain")


@page("/rejects/<id:reject_id>", "administer", ["POST"])
def resend(reject_id: int) -> ResponseReturnValue:
    reject = rejects.get_reject(context(), reject_id)
    typed = form("body") if "body" in request.form else reject.body
    # The page shows bytes that are not UTF-8 as escapes, so only a text that was edited takes the original's place.
    edited = typed.strip() != reject.body.replace("\r\n", "\n").strip() and typed != reject.body
    receipt = rejects.resend(context(), reject_id, typed.encode() if edited else None, actor())
    if receipt.rejected:
        return _reject_page(reject, 422, typed=typed, problem=receipt.rejected[0].reason)
    toast("The event was accepted.")
    return redirect(url("/rejects", _place()), 303)


@page("/rejects/<id:reject_id>/discard", "administer", ["POST"])
def discard(reject_id: int) -> ResponseReturnValue:
    rejects.discard(context(), [reject_id], actor(), rejects.get_reject(context(), reject_id).flow)
    toast("Discarded the event.")
    return redirect(url("/rejects", _place()), 303)


@page("/rejects/discard", "administer", ["POST"])
def discard_all() -> ResponseReturnValue:
    place, up_to = _place(), parse_id("upTo", form("upTo"))
    count = rejects.discard_all(context(), place.get("flow"), place.get("step"), up_to, actor())
    toast(f"Discarded {plural(count, 'event')}.")
    return redirect(url("/rejects", place), 303)


def _reject_page(reject: rejects.RejectedEvent, status: int = 200, **tried: str) -> Response:
    return render("rejects/one.html", status, reject=reject, place=_place(), longest=LONGEST_EDITED, **tried)
