"""Sends wake-ups from a thread of its own, so that a slow or absent broker never holds up a request."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

# Requests that come within this time share one wake-up, and so one batch and one commit.
GATHER_SECONDS = 0.025
BROKER_DOWN_SECONDS = 5.0


class Waker:
    def __init__(self, publish: Callable[[], object]) -> None:
        self._publish = publish
        self._wanted = threading.Event()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        self._wanted.set()
        with self._starting:
            # Started on first use, and again after a fork, which no thread survives.
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="errmgr-waker", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self._publish()
            except Exception as error:
                log.warning("The broker cannot be reached (%s). Workers find new events by themselves.", error)
                time.sleep(BROKER_DOWN_SECONDS)
            time.sleep(GATHER_SECONDS)
