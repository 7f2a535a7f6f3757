"""Saved views: filters that a user keeps under a name."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from errmgr.domain.filters import parse_filter
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name, printable
from errmgr.services.context import Context
from errmgr.store import accounts, views
from errmgr.store.errors import AnyRow

MAX_VIEWS = 50


class View(Shape):
    id: int
    name: str
    filter: dict[str, str]


def list_views(ctx: Context, user_id: int) -> list[View]:
    with ctx.database.read() as conn:
        return sorted(map(_view, views.of_user(conn, user_id)), key=lambda view: view.name.casefold())


def save_view(ctx: Context, user_id: int, name: str, wanted: Mapping[str, str]) -> View:
    """It takes the place of the user's view of that name, if there is one."""
    name = checked_name("name", printable(" ".join(name.split())))
    parse_filter(wanted)
    query = urlencode({field: printable(value) for field, value in wanted.items()})
    with ctx.database.change() as conn:
        if accounts.user_by_id(conn, user_id) is None:
            raise NotFound(f"There is no user with the id {user_id}.")
        if sum(row.name != name for row in views.of_user(conn, user_id)) >= MAX_VIEWS:
            raise InvalidInput("name", f"the limit is {MAX_VIEWS} views for a user. Delete one first.")
        return _view(views.put(conn, user_id, name, query))


def delete_view(ctx: Context, user_id: int, view_id: int) -> View:
    with ctx.database.write() as conn:
        row = views.remove(conn, user_id, view_id)
    if row is None:
        raise NotFound(f"There is no view with the id {view_id} among this user's.")
    return _view(row)


def _view(row: AnyRow) -> View:
    return View(row.id, row.name, dict(parse_qsl(row.query, keep_blank_values=True)))
