"""The Undo button, wherever it stands."""

from werkzeug import Response

from errmgr.services import undo
from errmgr_web.current import context
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.links import back
from errmgr_web.pages.routing import page
from errmgr_web.pages.session import actor, can
from errmgr_web.pages.toasts import toast


@page("/actions/<id:action_id>/undo", "act", ["POST"])
def undo_action(action_id: int) -> Response:
    undone = undo.undo(context(), action_id, actor(), is_admin=can("administer"))
    left = f" {undone.skipped:,} had changed since, and stayed as they are." if undone.skipped else ""
    toast(f"Undone for {plural(undone.changed, 'error')}.{left}" if undone.changed or left else "Undone.")
    return back()
