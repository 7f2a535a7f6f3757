"""Errors"""

from flask import request

from errmgr.services import facets, notes
from errmgr_web.api.errors import FILTER
from errmgr_web.api.inputs import query_filter
from errmgr_web.api.routing import route
from errmgr_web.current import context


@route("GET", "/errors/facets", "read", parameters={"by": f"One of {', '.join(facets.NAMES)}."} | FILTER)
def count_errors_by() -> facets.Facet:
    """Count the errors by one filter's values, largest first.

    The filter's own value for `by` is left out, so each count is what choosing that value would find.
    """
    return facets.facet(context(), query_filter("by"), request.args.get("by", ""))


@route("GET", "/errors/<id:error_id>/notes", "read")
def list_notes(error_id: int) -> list[notes.Note]:
    """List an error's notes, newest first, with those on the record's earlier errors since it last got through."""
    return notes.list_notes(context(), error_id)
