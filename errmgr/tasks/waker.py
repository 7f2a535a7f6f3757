"""Sends wake-ups from a thread of its own, so that a slow or absent broker never holds up a request."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

# Requests that come close together share one wake-up, and so one batch. The more there are, the longer they gather:
# a lone event shows at once, and a stream of them is not slowed by the fixed cost of many small batches.
GATHER_SECONDS_EACH = 0.004
LONGEST_GATHER_SECONDS = 0.25
BROKER_DOWN_SECONDS = 5.0


class Waker:
    def __init__(self, publish: Callable[[], object], too_early_by: Callable[[], float]) -> None:
        self._publish = publish
        self._too_early_by = too_early_by
        self._wanted = threading.Event()
        self._calls = 0
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        self._calls += 1  # A count that is a little off does no harm, so it takes no lock.
        self._wanted.set()
        with self._starting:
            # Started on first use, and again after a fork, which no thread survives.
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="errmgr-waker", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while self._wanted.wait():
            time.sleep(self._too_early_by())
            self._wanted.clear()
            calls, self._calls = self._calls, 0
            try:
                self._publish()
            except Exception as error:
                log.warning("The broker cannot be reached (%s). Workers find new events by themselves.", error)
                time.sleep(BROKER_DOWN_SECONDS)
            time.sleep(min(calls * GATHER_SECONDS_EACH, LONGEST_GATHER_SECONDS))
