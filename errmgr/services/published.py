"""Takes in what producers publish to the broker. It may deliver a message many times, and each is stored once."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from sqlalchemy import Connection

from errmgr.domain.bodies import MAX_EVENTS
from errmgr.domain.text import digest, printable
from errmgr.domain.times import HOUR
from errmgr.services import intake
from errmgr.services.context import Context
from errmgr.store import rejects, stored_messages

REMEMBERED = 7 * 24 * HOUR


def accept(ctx: Context, task_id: object, events: Sequence[bytes]) -> None:
    for start in range(0, len(events), MAX_EVENTS):
        part = events[start : start + MAX_EVENTS]
        intake.accept(ctx, part, _first_delivery(ctx, task_id, start, b"\0".join(part)))


def reject(ctx: Context, task_id: object, body: bytes, problem: str) -> None:
    """Keeps a whole message in which no events could be found."""
    with ctx.database.write() as conn:
        if _first_delivery(ctx, task_id, 0, body)(conn):
            rejects.add(conn, [rejects.Reject(ctx.clock(), None, None, printable(f"message: {problem}"[:500]), body)])


def forget_old_messages(ctx: Context) -> bool:
    """A worker's job."""
    before = ctx.clock() - REMEMBERED
    with ctx.database.read() as conn:
        if not stored_messages.any_before(conn, before):
            return False
    with ctx.database.write() as conn:
        stored_messages.forget_some_before(conn, before)
    return False


def _first_delivery(ctx: Context, task_id: object, start: int, content: bytes) -> Callable[[Connection], bool]:
    # With the content, so that an id that is reused for other events drops nothing.
    mark = digest(repr(task_id), start, sha256(content).hexdigest())
    return lambda conn: task_id is None or stored_messages.add(conn, mark, ctx.clock())
