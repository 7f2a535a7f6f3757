"""Whether this process can take requests. It needs no broker and no worker for that: accepted events wait in SQL."""

from sqlalchemy import exc

from errmgr.domain.problems import Unavailable
from errmgr.services.context import Context
from errmgr.store import schema


def check(ctx: Context) -> None:
    """Anyone may ask, so the refusal names no host and no user."""
    if ctx.stopping.is_set():
        raise Unavailable("This process is shutting down.")
    try:
        with ctx.database.read() as conn:
            revision = schema.stored_revision(conn)
    except (Unavailable, exc.DBAPIError):
        raise Unavailable("The database cannot be used just now. `errmgr doctor` says why.") from None
    if revision != schema.revisions()[-1]:
        raise Unavailable("The database has another format than this process. Restart it with the newest errmgr.")
