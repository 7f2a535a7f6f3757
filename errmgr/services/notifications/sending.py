"""Empties the outbox, on one thread for each channel.

A crash before the lease leaves the message due. After it, the message is due again when the lease ends. So it is sent
twice only if the process dies between the destination's answer and the commit that records it.
"""

import logging

from errmgr.domain.notifications.rules import next_attempt_at
from errmgr.domain.notifications.wording import Message
from errmgr.domain.problems import Unavailable
from errmgr.domain.times import MINUTE
from errmgr.services.context import Context
from errmgr.services.notifications import destinations
from errmgr.store.notifications import outbox, setup

log = logging.getLogger(__name__)

LEASE = MINUTE


def drain(ctx: Context, channel_id: int) -> None:
    try:
        while not ctx.stopping.is_set() and _send_next(ctx, channel_id):
            pass
    except Unavailable as error:
        log.warning("%s Notifications stay in the outbox.", error)
    except Exception:
        log.exception("Notifications for channel %d stay in the outbox.", channel_id)


def _send_next(ctx: Context, channel_id: int) -> bool:
    with ctx.database.write() as conn:
        now = ctx.clock()
        channel, letter = setup.channel(conn, channel_id), outbox.lease(conn, channel_id, now, now + LEASE)
    if channel is None or letter is None:
        return False
    problem = destinations.send(channel.url, Message(letter.title, letter.body), letter.email)
    with ctx.database.write() as conn:
        now = ctx.clock()
        setup.note_result(conn, channel_id, now, problem)
        if problem is None:
            outbox.mark_sent(conn, letter.id, now)
        else:
            log.warning("A notification for channel %d was not sent. %s", channel_id, problem)
            due_at = next_attempt_at(letter.attempts, letter.created_at, now)
            outbox.mark_failed(conn, letter.id, letter.attempts, problem, due_at)
    return True
