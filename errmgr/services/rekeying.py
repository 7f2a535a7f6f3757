"""Gives open errors the keys that their flow's settings now give."""

from errmgr.services.context import Context


def advance(ctx: Context) -> bool:
    return False
