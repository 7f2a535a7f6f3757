"""Messages that wait to be sent, and what came of earlier ones."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from errmgr.store.errors import AnyRow
from errmgr.store.tables.notifications import channels, outbox

_IS_DUE = outbox.c.due_at.is_not(None), outbox.c.due_at <= bindparam("now")
_DUE_CHANNELS = select(outbox.c.channel_id).where(*_IS_DUE).distinct()


class Letter(NamedTuple):
    channel_id: int
    flow_id: int | None
    email: str | None
    title: str
    body: str


def add(conn: Connection, letters: Sequence[Letter], now: int) -> None:
    conn.execute(insert(outbox), [{**letter._asdict(), "created_at": now, "due_at": now} for letter in letters])


def forget_before(conn: Connection, before: int) -> None:
    conn.execute(delete(outbox).where(outbox.c.created_at < before, outbox.c.due_at.is_(None)))


def due_channels(conn: Connection, now: int) -> Sequence[int]:
    return conn.scalars(_DUE_CHANNELS, {"now": now}).all()


def lease(conn: Connection, channel_id: int, now: int, until: int) -> AnyRow | None:
    """The channel's oldest message that is due. No other worker gets it before `until`."""
    oldest = select(outbox.c.id).where(outbox.c.channel_id == channel_id, *_IS_DUE).order_by(outbox.c.id).limit(1)
    message_id = conn.scalar(oldest.with_for_update(skip_locked=True), {"now": now})
    if message_id is None:
        return None
    taken = (
        update(outbox)
        .where(outbox.c.id == message_id)
        .values(due_at=until, attempts=outbox.c.attempts + 1, problem=None)
    )
    return conn.execute(taken.returning(outbox)).one()


def mark_sent(conn: Connection, message_id: int, now: int) -> None:
    conn.execute(update(outbox).where(outbox.c.id == message_id).values(due_at=None, sent_at=now, problem=None))


def mark_failed(conn: Connection, message_id: int, attempt: int, problem: str, due_at: int | None) -> None:
    """Changes nothing if the lease ran out and another worker has taken the message since."""
    still_ours = outbox.c.id == message_id, outbox.c.attempts == attempt, outbox.c.sent_at.is_(None)
    conn.execute(update(outbox).where(*still_ours).values(due_at=due_at, problem=problem))


def hasten(conn: Connection, channel_id: int, now: int) -> None:
    """Ends the backoff of the channel's messages. One that is leased just now has no problem, and is left alone."""
    waiting = outbox.c.channel_id == channel_id, outbox.c.due_at.is_not(None), outbox.c.problem.is_not(None)
    conn.execute(update(outbox).where(*waiting).values(due_at=now))


def newest(conn: Connection, flow_id: int, limit: int) -> Sequence[AnyRow]:
    query = select(outbox, channels.c.name.label("channel")).join(channels).where(outbox.c.flow_id == flow_id)
    return conn.execute(query.order_by(outbox.c.id.desc()).limit(limit)).all()
