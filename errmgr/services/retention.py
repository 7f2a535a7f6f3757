"""Lets old data expire: a pass over the store every few hours, in pieces that take turns with ingest."""

from errmgr.domain.times import DAY, HOUR
from errmgr.services.bulk import let_others_write
from errmgr.services.context import Context
from errmgr.store import rekeys, sweeps
from errmgr.store.sweeps import SWEEPS, Position

BETWEEN_PASSES = 6 * HOUR
# The setting may be any number, and a time must fit into 64 bits.
_MOST_DAYS = 100_000


def advance(ctx: Context) -> bool:
    """The worker's job. Returns whether more is waiting."""
    keep = min(ctx.config.retention_days, _MOST_DAYS) * DAY
    if not keep:
        return False

    def due_at() -> int | None:
        with ctx.database.read() as conn:
            return (found := sweeps.position(conn, keep)) and found.due_at

    now = ctx.clock()
    if (ctx.recently("retention", due_at) or now) >= now:
        return False
    with ctx.database.read() as conn:
        start = sweeps.position(conn, keep)
        # What stands in for what depends on the keys, so those must hold still.
        if start is None or start.due_at >= now or rekeys.running(conn):
            return False
        write, after_id = sweeps.next_piece(conn, SWEEPS[start.sweep % len(SWEEPS)], start.after_id, now - keep)
    with ctx.database.change() as conn:
        if rekeys.running(conn):
            return False
        if sweeps.move(conn, start, _next(start, after_id, now)) and write:
            write(conn)
    let_others_write()
    return True


def _next(start: Position, after_id: int | None, now: int) -> Position:
    if after_id is not None:
        return Position(start.turn + 1, start.due_at, start.sweep, after_id)
    if start.sweep + 1 < len(SWEEPS):
        return Position(start.turn + 1, start.due_at, start.sweep + 1, 0)
    return Position(start.turn + 1, now + BETWEEN_PASSES, 0, 0)
