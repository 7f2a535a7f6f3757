"""Everything that a worker does when it is woken."""

import logging
from collections.abc import Callable

from errmgr.domain.problems import Unavailable
from errmgr.services import heartbeats, indexing, muting, notifying, published, rekeying, retention
from errmgr.services.applying import apply_batch
from errmgr.services.context import Context
from errmgr.services.retries import control, sending, starting
from errmgr.services.tracing import publishing

log = logging.getLogger(__name__)

# Each does one bounded piece of its work, and returns whether more is waiting.
JOBS: tuple[Callable[[Context], bool], ...] = (
    heartbeats.beat,
    apply_batch,
    indexing.advance,
    muting.end_spent_mutes,
    control.settle_batches,
    control.expire,
    starting.start_automatic,
    sending.start_lanes,
    rekeying.advance,
    notifying.advance,
    publishing.start_senders,
    retention.advance,
    published.forget_old_messages,
)


def do_waiting_work(ctx: Context) -> None:
    """The jobs take turns, so that a long or a broken one holds up no other."""
    more = True
    while more and not ctx.stopping.is_set():
        more = sum(_run(job, ctx) for job in JOBS) > 0


def _run(job: Callable[[Context], bool], ctx: Context) -> bool:
    try:
        return job(ctx)
    except Unavailable:
        raise
    except Exception:
        log.exception("The job %s failed, and will run again.", job.__module__)
        return False
