"""The running app's context."""

from flask import current_app

from errmgr.services.context import Context

EXTENSION = "errmgr"


def context() -> Context:
    ctx: Context = current_app.extensions[EXTENSION]
    return ctx
