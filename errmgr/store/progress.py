"""How far each action that takes several transactions has come."""

from sqlalchemy import Connection, delete, insert, select

from errmgr.domain.shapes import Shape
from errmgr.domain.times import SECOND
from errmgr.store.database import WAIT_SECONDS
from errmgr.store.tables.operations import action_progress

# A part that waits any longer for its turn fails. So after such a silence, the action's process has died.
_SILENCE = 2 * WAIT_SECONDS * SECOND


class Progress(Shape):
    done: int
    total: int
    undoing: bool = False


def note(conn: Connection, action_id: int, progress: Progress, now: int) -> None:
    """In the transaction of each part."""
    spent = (action_progress.c.action_id == action_id) | (action_progress.c.noted_at < now - _SILENCE)
    conn.execute(delete(action_progress).where(spent))
    if progress.done < progress.total:
        counts = {"done": progress.done, "total": progress.total, "undoing": int(progress.undoing)}
        conn.execute(insert(action_progress), {"action_id": action_id, "noted_at": now, **counts})


def running(conn: Connection, now: int) -> dict[int, Progress]:
    """By the action's id."""
    rows = conn.execute(select(action_progress).where(action_progress.c.noted_at >= now - _SILENCE))
    return {row.action_id: Progress(row.done, row.total, bool(row.undoing)) for row in rows}
