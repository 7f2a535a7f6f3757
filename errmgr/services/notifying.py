"""Finds what people asked to be told, and tells them."""

from errmgr.services.context import Context


def advance(ctx: Context) -> bool:
    return False
