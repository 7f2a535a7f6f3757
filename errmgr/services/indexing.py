"""Builds the search index while no events are waiting."""

from errmgr.services.context import Context
from errmgr.store import inbox, search_index


def advance(ctx: Context) -> bool:
    with ctx.database.read() as conn:
        if inbox.oldest_id(conn) is not None or not search_index.is_behind(conn):
            return False
    with ctx.database.change() as conn:
        search_index.extend(conn)
    return True
