"""The error list, alone or with one error open beside it."""

from flask import Response, request

from errmgr.services import browsing, rejects, users, views
from errmgr.services.actions import MAX_NOTE
from errmgr_web.api.inputs import query_number
from errmgr_web.current import context
from errmgr_web.pages.error_panel import panel
from errmgr_web.pages.list_filters import filter_controls, list_filter
from errmgr_web.pages.routing import page, render
from errmgr_web.pages.session import can, user

_PAGING = ("after", "before")
_MOST_REJECTS = 1_000


@page("/errors")
def list_errors() -> Response:
    return _list_page()


@page("/errors/<id:error_id>")
def show_error(error_id: int) -> Response:
    return _list_page(**panel(error_id))


@page("/errors/<id:error_id>/panel")
def only_panel(error_id: int) -> Response:
    return render("errors/panel.html", values=list_filter(*_PAGING)[0], paging=_paging(), **panel(error_id))


@page("/errors/news")
def list_news() -> Response:
    """The parts of the list's page that change by themselves. `asOf` and `total` say what it shows."""
    values, wanted = list_filter("asOf", "total")
    news = browsing.news(context(), wanted, query_number("asOf") or 0)
    changed = news.counts[wanted.status] != query_number("total")
    return render(
        "errors/news.html", values=values, counts=news.counts, new=news.new, most=browsing.MOST_NEW, changed=changed
    )


def _paging() -> dict[str, str]:
    return {name: request.args[name] for name in _PAGING if name in request.args}


def _list_page(**opened: object) -> Response:
    ctx, (values, wanted), paging = context(), list_filter(*_PAGING), _paging()
    listing = browsing.browse(ctx, wanted, **paging)
    return render(
        "errors/page.html",
        values=values,
        paging=paging,
        listing=listing,
        view=next((view for view in views.list_views(ctx, user().id) if view.filter == values), None),
        people=[person.name for person in users.list_users(ctx)] if can("act") else [],
        rejected=0 if listing.errors else rejects.count_rejects(ctx, _MOST_REJECTS, wanted.flow, wanted.step),
        most_rejects=_MOST_REJECTS,
        **filter_controls(values, wanted),
        **{"longest_note": MAX_NOTE, **opened},
    )
