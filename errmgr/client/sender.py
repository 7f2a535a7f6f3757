"""The thread that empties the spool, and what happens to it at a fork and at exit."""

import atexit
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from errmgr.client.connection import ApiError, Connection
from errmgr.client.posting import log, post_completion, post_events, spoil_runs
from errmgr.client.spool import FILE_BYTES, Spool
from errmgr.client.stamps import stamps

BATCH_SECONDS = 0.2
MEMORY_BYTES = 32 * 1024 * 1024
_MAX_BACKOFF = 30.0
_REMINDER_SECONDS = 60.0

_senders: "weakref.WeakSet[Sender]" = weakref.WeakSet()


class Sender:
    def __init__(self, connection: Connection, spool: Spool, exit_timeout: float) -> None:
        self.spool = spool
        self._connection = connection
        self._exit_timeout = exit_timeout
        self._retiring = False
        self._reset()
        _senders.add(self)
        self.start()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._closed = False
        self._finalizer: object = None
        # Events that the disk would not take.
        self._memory: deque[bytes] = deque()
        self._memory_bytes = 0
        self._dropped = 0
        self._batches_sent = 0
        self._hold_until = 0.0
        self._logged_at: dict[str, float] = {}

    def after_fork(self) -> None:
        """What is waiting is the parent's to send. The child starts a thread of its own if it reports."""
        self._reset()
        self._connection.renew()
        self.spool.renew()

    def add(self, line: bytes) -> None:
        try:
            self.spool.append(line)
        except OSError as error:
            self._keep_in_memory(line, error)
        if self._thread is None or self._closed or self._retiring:
            self.start()

    def start(self) -> None:
        with self._lock:
            self._closed = False
            # A child of multiprocessing skips atexit, but runs these finalizers.
            if not self._finalizer and (util := sys.modules.get("multiprocessing.util")):
                self._finalizer = util.Finalize(None, _close_one, (weakref.ref(self),), exitpriority=0)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="errmgr-client", daemon=True)
                try:
                    self._thread.start()
                except RuntimeError as error:
                    self._thread = None
                    self._complain("thread", f"Events wait in {self.spool.folder}, as no thread can start: {error}")

    def hurry(self) -> None:
        """Sends now, without waiting for a batch to fill."""
        self.start()
        self._wake.set()

    def flush(self, timeout: float | None) -> bool:
        self.start()
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        return self._drain(lambda: deadline)

    def close(self) -> bool:
        """Waits for as long as the server keeps taking batches."""
        seen, deadline = -1, 0.0

        def while_it_moves() -> float:
            nonlocal seen, deadline
            if seen != self._batches_sent:
                seen, deadline = self._batches_sent, time.monotonic() + self._exit_timeout
            return deadline

        sent = self._drain(while_it_moves)
        self._closed = True
        self._wake.set()
        if files := [] if sent else self.spool.waiting():
            with suppress(OSError):
                for name in files:
                    self.spool.sync(name)
            log.warning("Unsent events wait in %s. The next errmgr client that starts sends them.", self.spool.folder)
        if lost := self._dropped + len(self._memory):
            log.error("%d events are lost: neither errmgr nor the folder %s took them", lost, self.spool.folder)
        return sent

    def close_if_used(self) -> None:
        if self._thread is not None and not self._closed:
            self.close()

    def retire(self) -> None:
        """No one can report through this sender any more, so its thread may end once it has sent everything."""
        self._retiring = True

    def _drain(self, deadline: Callable[[], float]) -> bool:
        self.spool.seal()
        now = stamps.new_id()
        pause = 0.005
        while self._memory or any(name < now for name in self.spool.waiting()[:1]):
            left = deadline() - time.monotonic()
            if left <= 0:
                return False
            self.hurry()
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, 0.25)
        return True

    def _run(self) -> None:
        pause = BATCH_SECONDS
        while True:
            self._wake.wait(pause)
            self._wake.clear()
            # A flush may cut a backoff short, but not a wait that the server asked for.
            if not self._closed and time.monotonic() >= self._hold_until:
                pause = BATCH_SECONDS if self._try_sending() else min(pause * 2, _MAX_BACKOFF)
            with self._lock:
                if self._closed or (self._retiring and not self._memory and not self.spool.waiting()):
                    self._thread = None
                    return

    def _try_sending(self) -> bool:
        try:
            self._send_waiting()
        except Exception as error:
            if isinstance(error, ApiError):
                self._hold_until = time.monotonic() + error.retry_after
            self._complain("send", f"Events wait in {self.spool.folder}, to be sent later. {error}")
            return False
        if self._logged_at.pop("send", None):
            log.info("Events reach errmgr again")
        return True

    def _send_waiting(self) -> None:
        self.spool.seal()
        self._send_memory()
        for name in self.spool.waiting():
            is_events = name.endswith(".events")
            if self._closed or (not is_events and self.spool.has_events_before(name)):
                continue
            with self.spool.claimed(name) as content:
                if content is None:
                    continue
                try:
                    if is_events:
                        post_events(self._connection, self.spool, content)
                    else:
                        post_completion(self._connection, content)
                except ApiError:
                    self.spool.sync(name)
                    raise
                self.spool.remove(name)
                self._batches_sent += 1

    def _keep_in_memory(self, line: bytes, error: OSError) -> None:
        # No other process can see what is in this one's memory, so none could tell when the run may be completed.
        spoil_runs(self.spool, [line])
        with self._lock:
            if self._memory_bytes + len(line) <= MEMORY_BYTES:
                self._memory.append(line)
                self._memory_bytes += len(line)
                self._complain("disk", f"Events are kept in memory, as the spool cannot be written: {error}")
            else:
                self._dropped += 1
                self._complain("drop", f"Events are being dropped, {self._dropped} so far. The spool failed: {error}")

    def _send_memory(self) -> None:
        while self._memory:
            batch: list[bytes] = []
            size = 0
            with self._lock:
                for line in self._memory:
                    if batch and size + len(line) > FILE_BYTES:
                        break
                    batch.append(line)
                    size += len(line)
            post_events(self._connection, self.spool, b"".join(batch))
            with self._lock:
                for _ in batch:
                    self._memory.popleft()
                self._memory_bytes -= size
            self._batches_sent += 1

    def _complain(self, subject: str, message: str) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(subject, -_REMINDER_SECONDS) >= _REMINDER_SECONDS:
            self._logged_at[subject] = now
            (log.error if subject == "drop" else log.warning)("%s", message)


def _close_one(reference: "weakref.ref[Sender]") -> None:
    if sender := reference():
        sender.close_if_used()


@atexit.register
def _close_all() -> None:
    for sender in list(_senders):
        sender.close_if_used()


def _after_fork() -> None:
    for sender in list(_senders):
        sender.after_fork()


os.register_at_fork(after_in_child=_after_fork)
