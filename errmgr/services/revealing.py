"""Shows an admin an event with its credentials, and logs that it did."""

from errmgr.domain.problems import Missing, NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.services.context import Context
from errmgr.store import actions, errors, rejects


class Revealed(Shape):
    action_id: int
    text: str
    """The event as it came."""


def reveal_event(ctx: Context, event_id: int, actor: str) -> Revealed:
    with ctx.database.write() as conn:
        if (row := errors.event(conn, event_id)) is None:
            raise Missing("event", event_id)
        return _revealed(actions.add(conn, "reveal", actor, ctx.clock(), row.flow, {"eventId": event_id}), row.body)


def reveal_reject(ctx: Context, reject_id: int, actor: str) -> Revealed:
    with ctx.database.write() as conn:
        if (row := rejects.get(conn, reject_id)) is None:
            raise NotFound(f"There is no rejected event with the id {reject_id}.")
        action_id = actions.add(conn, "reveal_reject", actor, ctx.clock(), row.flow, {"rejectId": reject_id})
        return _revealed(action_id, row.body)


def _revealed(action_id: int, body: bytes) -> Revealed:
    return Revealed(action_id, printable(str(body, errors="backslashreplace")))
