"""A Celery worker on a thread of the server's own process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import state

from errmgr.tasks.app import app, context


@contextmanager
def embedded_worker() -> Iterator[None]:
    """When the block ends, the worker finishes the batch in hand and stops."""
    worker = app.WorkController(
        hostname="errmgr@embedded",
        pool_cls="solo",
        # With a limit, the worker would sit out a two-second poll each time that it had reached it.
        prefetch_multiplier=0,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    leaving = threading.Event()

    def run() -> None:
        try:
            worker.start()
        finally:
            # A server without its worker would take events in and show none. Ending it lets it be restarted.
            if not leaving.is_set():
                os._exit(1)

    thread = threading.Thread(target=run, name="errmgr-worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        context().stopping.set()
        state.should_stop = 0  # type: ignore[assignment]
        context().wake()  # The worker looks at that flag between messages.
        thread.join(timeout=30)
