"""Times and ids, set where the event happens."""

import os
import threading
import time


class _Stamps:
    def __init__(self) -> None:
        self._last = 0
        self.renew()

    def renew(self) -> None:
        self._lock = threading.RLock()
        self._process = os.urandom(5).hex()

    def now(self) -> int:
        """Microseconds since 1970. Each is later than the one before, even if the system's clock is set back."""
        with self._lock:
            self._last = now = max(time.time_ns() // 1000, self._last + 1)
        return now

    def id_at(self, micros: int) -> str:
        """Unique across processes, and sorts by time."""
        return f"{micros:013x}-{self._process}"

    def new_id(self) -> str:
        return self.id_at(self.now())


stamps = _Stamps()
os.register_at_fork(after_in_child=stamps.renew)
