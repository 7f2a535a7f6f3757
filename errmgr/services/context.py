"""What every service is handed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from errmgr.config import Config
from errmgr.store.database import Database
from errmgr.store.schema import migrate

T = TypeVar("T")


def system_clock() -> int:
    return time.time_ns() // 1000


@dataclass
class Context:
    config: Config
    database: Database
    wake: Callable[[], None] = field(default=lambda: None)
    """Tells a worker that there is work in the database. It never blocks, and it may be lost."""
    clock: Callable[[], int] = system_clock
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the process is shutting down. Long work then ends after the batch in hand."""
    applying: threading.Lock = field(default_factory=threading.Lock)
    rest_until: float = 0
    """By `time.monotonic`. A worker that is woken sooner lets more events gather first."""
    recent: dict[object, tuple[float, Any]] = field(default_factory=dict)

    def rest_left(self) -> float:
        return max(self.rest_until - time.monotonic(), 0)

    def recently(self, key: object, read: Callable[[], T]) -> T:
        """What `read` gave within the last second, for what every request needs. None is not remembered."""
        now = time.monotonic()
        until, value = self.recent.get(key, (0, None))
        if until <= now and (value := read()) is not None:
            self.recent[key] = now + 1, value
        return cast(T, value)

    @classmethod
    def open(cls, config: Config) -> "Context":
        database = Database(config.database())
        migrate(database)
        return cls(config, database)
