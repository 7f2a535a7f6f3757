"""What the frame around every page shows."""

from typing import NamedTuple

from flask import request

from errmgr.domain.filters import FILTER_NAMES
from errmgr.services import activity, heartbeats, intake, rejects, views
from errmgr_web.current import context
from errmgr_web.pages.links import errors_url
from errmgr_web.pages.session import can, user

BEHIND_SECONDS = 15
_MOST_COUNTED = 999

# Each place with its icon, and the first parts of the addresses that belong to it.
_WORK = (
    ("Overview", "/", "layout-dashboard", ("", "flow", "notifications")),
    ("Errors", "/errors", "circle-alert", ("errors", "events")),
    ("Causes", "/causes", "layers", ("causes",)),
    ("Mine", "/mine", "user", ("mine",)),
    ("Retries", "/retries", "rotate-cw", ("retries",)),
    ("Rejects", "/rejects", "ban", ("rejects",)),
    ("Activity", "/activity", "activity", ("activity", "actions")),
)
# What is needed less often is folded away, until one of its pages is shown.
_TRACING = (
    ("Timeline", "/timeline", "git-commit-horizontal", ("timeline",)),
    ("Batches", "/batches", "boxes", ("batches", "items")),
    ("Origins", "/origins", "locate", ("origins",)),
)
_FILES = (("Reports", "/reports", "file-spreadsheet", ("reports",)),)
_ADMIN = (
    ("Users", "/admin/users", "users"),
    ("Tokens", "/admin/tokens", "key-round"),
    ("Stores", "/admin/stores", "database"),
    ("Privacy", "/admin/privacy", "shield"),
)


class Link(NamedTuple):
    name: str
    href: str
    icon: str
    current: bool
    badge: str = ""


class Frame(NamedTuple):
    work: list[Link]
    views: list[Link]
    folded: dict[str, list[Link]]
    seconds_behind: float
    """0 while the workers keep up."""
    workers_absent: bool
    running: list[activity.Action]


def frame() -> Frame:
    ctx, section = context(), request.path.split("/")[1]
    listed = {n: v for n, v in request.args.items() if n in FILTER_NAMES} if section == "errors" else None
    saved = [
        Link(view.name, errors_url(view.filter), "bookmark", view.filter == listed)
        for view in views.list_views(ctx, user().id)
    ]
    if any(link.current for link in saved):
        section = "views"
    mine = section == "errors" and request.args.get("assignee") == user().name
    rejected = rejects.count_rejects(ctx, _MOST_COUNTED + 1)
    counts = {"/rejects": f"{_MOST_COUNTED}+" if rejected > _MOST_COUNTED else str(rejected or "")}
    choosing_flow = request.path == "/flow/settings" and not request.args.get("flow")
    if mine or choosing_flow:
        section = "mine" if mine else "flows"
    work, tracing, files = (
        [Link(name, href, icon, section in sections, counts.get(href, "")) for name, href, icon, sections in places]
        for places in (_WORK, _TRACING, _FILES)
    )
    settings = [Link("Flows", "/flow/settings", "workflow", choosing_flow)]
    if can("administer"):
        files.append(Link("Import", "/import", "upload", section == "import"))
        settings += [Link(name, href, icon, request.path.startswith(href)) for name, href, icon in _ADMIN]
    behind = intake.seconds_behind(ctx)
    return Frame(
        work,
        saved,
        {"Tracing": tracing, "Files": files, "Settings": settings},
        behind if behind >= BEHIND_SECONDS else 0,
        heartbeats.workers_absent(ctx),
        activity.list_actions(ctx, with_accounts=False, running=True).actions,
    )
