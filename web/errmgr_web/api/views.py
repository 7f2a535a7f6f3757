"""Saved views"""

from errmgr.domain.shapes import Shape
from errmgr.services import views
from errmgr_web.api.routing import route
from errmgr_web.current import context


class NewView(Shape):
    name: str
    filter: dict[str, str]


@route("GET", "/users/<id:user_id>/views", "administer")
def list_views(user_id: int) -> list[views.View]:
    """List a user's saved views."""
    return views.list_views(context(), user_id)


@route("POST", "/users/<id:user_id>/views", "administer")
def save_view(user_id: int, body: NewView) -> views.View:
    """Save a filter for a user, in place of any view of theirs with that name."""
    return views.save_view(context(), user_id, body.name, body.filter)


@route("DELETE", "/users/<id:user_id>/views/<id:view_id>", "administer")
def delete_view(user_id: int, view_id: int) -> None:
    """Delete a saved view."""
    views.delete_view(context(), user_id, view_id)
