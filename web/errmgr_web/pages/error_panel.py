"""One error or one other event, whole."""

from flask import Response, redirect, session
from flask.typing import ResponseReturnValue

from errmgr.domain import jsontext
from errmgr.services import browsing, errors, facets, notes
from errmgr.services.actions import MAX_NOTE
from errmgr_web.current import context
from errmgr_web.pages.error_fields import MOST_OTHER_FIELDS, error_fields, event_fields
from errmgr_web.pages.json_view import json_text
from errmgr_web.pages.routing import page, render


def panel(error_id: int) -> dict[str, object]:
    """What errors/panel.html needs."""
    ctx = context()
    error, event = errors.get_error(ctx, error_id), errors.get_event(ctx, error_id)
    just_retried = "retried" in session and session.pop("retried") == error_id
    return {
        "error": error,
        "awaiting_retry": error.status == "retrying" or just_retried,
        "event": event,
        "error_cause": facets.cause_title(ctx, error.cause_id),
        "sections": error_fields(error, event),
        "fields_left_out": max(len(event.other_fields) - MOST_OTHER_FIELDS, 0),
        "longest_note": MAX_NOTE,
        "notes": notes.list_notes(ctx, error_id),
    }


@page("/events/<id:event_id>")
def show_event(event_id: int) -> ResponseReturnValue:
    event = errors.get_event(context(), event_id)
    if event.type == "error":
        return redirect(f"/errors/{event_id}", 303)
    sections = event_fields(event, jsontext.loads_exact(browsing.sent_text(context(), event_id)))
    left_out = max(len(event.other_fields) - MOST_OTHER_FIELDS, 0)
    return render("event.html", event=event, sections=sections, fields_left_out=left_out)


@page("/events/<id:event_id>/message")
def whole_message(event_id: int) -> Response:
    return Response(errors.get_event(context(), event_id).message or "", mimetype="text/plain")


@page("/events/<id:event_id>/record")
def whole_record(event_id: int) -> Response:
    text = json_text(errors.get_event(context(), event_id).record)
    # A lone surrogate goes back to being a JSON escape.
    return Response(text.encode(errors="backslashreplace"), mimetype="text/plain")


@page("/events/<id:event_id>/sent")
def as_sent(event_id: int) -> Response:
    return Response(browsing.sent_text(context(), event_id), mimetype="text/plain")
