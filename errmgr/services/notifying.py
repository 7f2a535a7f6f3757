"""The worker's job: finds what people asked to be told, and has it sent."""

import logging
import os
import threading
from weakref import WeakKeyDictionary

from errmgr.domain.problems import Unavailable
from errmgr.domain.times import SECOND
from errmgr.services.context import Context
from errmgr.services.notifications import looking, sending
from errmgr.store.database import Database
from errmgr.store.notifications import outbox

log = logging.getLogger(__name__)

_REST = SECOND // 2
_REST_AFTER_FAULT = 10 * SECOND


class _Worker:
    """What one process remembers. It only saves work: all that matters is in the database."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self.resting = range(0)
        self.senders: dict[int, threading.Thread] = {}


_workers: WeakKeyDictionary[Database, _Worker] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.clear)


def advance(ctx: Context) -> bool:
    """Returns whether more is waiting. It never raises, and never waits for a destination."""
    worker = _workers.get(ctx.database) or _workers.setdefault(ctx.database, _Worker())
    now = ctx.clock()
    if now in worker.resting or not worker.busy.acquire(blocking=False):
        return False
    more, rest = False, _REST_AFTER_FAULT
    try:
        try:
            more = looking.look(ctx, now)
        finally:
            _start_senders(ctx, worker)
        rest = 0 if more else _REST
    except Unavailable as error:
        log.warning("%s Notifications will wait.", error)
    except Exception:
        log.exception("Looking for notifications failed, and will be tried again.")
    finally:
        worker.resting = range(now, now + rest)
        worker.busy.release()
    return more and not rest


def _start_senders(ctx: Context, worker: _Worker) -> None:
    with ctx.database.read() as conn:
        due = outbox.due_channels(conn, ctx.clock())
    worker.senders = {channel_id: thread for channel_id, thread in worker.senders.items() if thread.is_alive()}
    for channel_id in set(due) - worker.senders.keys():
        thread = threading.Thread(target=sending.drain, args=(ctx, channel_id), name="errmgr-notify", daemon=True)
        thread.start()
        worker.senders[channel_id] = thread
