"""Rejected events: see why, send again, discard."""

from datetime import datetime

from errmgr.domain.masking import mask_body, mask_text, unmask_body
from errmgr.domain.problems import NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.services.intake import Receipt, check_events
from errmgr.store import actions, inbox, rejects
from errmgr.store.errors import AnyRow

PREVIEW_BYTES = 2_000


class RejectedEvent(Shape):
    id: int
    received_at: datetime
    flow: str | None
    step: str | None
    reason: str
    body: str


class RejectPage(Shape):
    rejects: list[RejectedEvent]
    total: int
    next_before: int | None


def list_rejects(
    ctx: Context, flow: str | None = None, step: str | None = None, before: int | None = None, limit: int = 50
) -> RejectPage:
    """Newest first, each with the start of its body. An empty `flow` finds those that name none."""
    with ctx.database.read() as conn:
        rows = rejects.page(conn, flow, step, before, limit + 1, PREVIEW_BYTES)
        total = rejects.total(conn, flow, step)
    return RejectPage([_view(row) for row in rows[:limit]], total, rows[limit - 1].id if len(rows) > limit else None)


def count_rejects(ctx: Context, at_most: int, flow: str | None = None, step: str | None = None) -> int:
    with ctx.database.read() as conn:
        return rejects.total(conn, flow, step, at_most)


def get_reject(ctx: Context, reject_id: int) -> RejectedEvent:
    with ctx.database.read() as conn:
        return _view(_existing(rejects.get(conn, reject_id), reject_id))


def resend(ctx: Context, reject_id: int, corrected: bytes | None, actor: str) -> Receipt:
    """Sends the event again, as it came or corrected. If it is still invalid, the reject stays as it is."""
    with ctx.database.change() as conn:
        reject = _existing(rejects.get(conn, reject_id), reject_id)
        valid, rejections = check_events([reject.body if corrected is None else unmask_body(corrected, reject.body)])
        if not valid:
            return Receipt(None, 0, rejections)
        # Under its first time of receipt, or an old success would resolve an error that came after it.
        ingest_id = inbox.add(conn, inbox.pack(valid), reject.received_at)
        rejects.remove(conn, [reject_id])
        actions.add(conn, "resend_reject", actor, ctx.clock(), reject.flow, {"corrected": corrected is not None})
    ctx.wake()
    return Receipt(ingest_id, 1, [])


def discard(ctx: Context, reject_ids: list[int], actor: str, flow: str | None = None) -> int:
    with ctx.database.change() as conn:
        count = rejects.remove(conn, reject_ids)
        actions.count(conn, actions.add(conn, "discard_rejects", actor, ctx.clock(), flow or None, {}), count)
    return count


def discard_all(ctx: Context, flow: str | None, step: str | None, up_to: int, actor: str) -> int:
    """`up_to` is the newest id that the person saw."""
    with ctx.database.read() as conn:
        reject_ids = rejects.ids(conn, flow, step, up_to)
    return discard(ctx, reject_ids, actor, flow)


def _existing(row: AnyRow | None, reject_id: int) -> AnyRow:
    if row is None:
        raise NotFound(f"There is no rejected event with the id {reject_id}.")
    return row


def _view(row: AnyRow) -> RejectedEvent:
    body = printable(mask_body(row.body).decode(errors="backslashreplace"))
    return RejectedEvent(row.id, to_datetime(row.received_at), row.flow, row.step, mask_text(row.reason), body)
