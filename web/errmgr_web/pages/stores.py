"""The store registry, and where item events are published."""

from flask import Response, redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain.data_sets import StoreSettings
from errmgr.domain.problems import Problem
from errmgr.domain.shapes import convert
from errmgr.services import summary
from errmgr.services.tracing import publishing, stores
from errmgr_web.current import context
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast

_HERE = "/admin/stores"


@page(_HERE, "administer")
def list_stores() -> Response:
    return _page()


@page(_HERE, "administer", ["POST"])
def save_store() -> ResponseReturnValue:
    try:
        settings = convert({name: form(name) for name in ("kind", "dataSet", "workflow")}, StoreSettings)
        saved = stores.put_store(context(), form("name").strip(), settings, actor())
    except Problem as problem:
        return _page("store", str(problem))
    toast(f"Saved the store {saved.name}.")
    return redirect(_HERE, 303)


@page(f"{_HERE}/remove", "administer", ["POST"])
def remove_store() -> ResponseReturnValue:
    stores.remove_store(context(), form("name"), actor())
    toast("Removed the store.")
    return redirect(_HERE, 303)


@page(f"{_HERE}/outlets", "administer", ["POST"])
def save_outlet() -> ResponseReturnValue:
    names = ("webhook",) if form("by") == "webhook" else ("celeryTask", "queue", "broker")
    destination = convert({name: form(name).strip() or None for name in names}, publishing.Destination)
    try:
        publishing.put_outlet(context(), form("flow"), destination, actor())
    except Problem as problem:
        return _page("outlet", str(problem))
    toast("Item events are published from now on.")
    return redirect(_HERE, 303)


@page(f"{_HERE}/outlets/remove", "administer", ["POST"])
def remove_outlet() -> ResponseReturnValue:
    publishing.remove_outlet(context(), form("flow"), actor())
    toast("Stopped publishing. The events stay in the feed.")
    return redirect(_HERE, 303)


def _page(refused: str | None = None, problem: str | None = None) -> Response:
    """A form that was `refused` opens again with what was typed."""
    ctx = context()
    return render(
        "tracing/stores.html",
        422 if refused else 200,
        registry=stores.registry(ctx),
        outlets=publishing.list_outlets(ctx).outlets,
        most_counted=publishing.MOST_COUNTED,
        flows=[flow.name for flow in summary.summarize(ctx).flows],
        refused=refused,
        problem=problem,
        typed=request.form,
    )
