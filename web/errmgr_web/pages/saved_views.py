"""Saves and deletes the signed-in user's views."""

from werkzeug import Response

from errmgr.services import views
from errmgr_web.current import context
from errmgr_web.pages.links import back
from errmgr_web.pages.list_filters import list_filter
from errmgr_web.pages.routing import form, page
from errmgr_web.pages.session import user
from errmgr_web.pages.toasts import toast


@page("/views", "read", ["POST"])
def save_view() -> Response:
    view = views.save_view(context(), user().id, form("name"), list_filter()[0])
    toast(f"Saved the view “{view.name}”.")
    return back("/errors")


@page("/views/<id:view_id>/delete", "read", ["POST"])
def delete_view(view_id: int) -> Response:
    toast(f"Deleted the view “{views.delete_view(context(), user().id, view_id).name}”.")
    return back("/errors")
