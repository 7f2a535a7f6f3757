"""Holds successes back until the database has committed what they stand for."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from tempfile import TemporaryFile
from types import TracebackType
from typing import IO, Any, Generic, Self, TypeVar

from errmgr.client.posting import log
from errmgr.client.sender import Sender
from errmgr.client.spool import FILE_BYTES

T = TypeVar("T")
Ending = Callable[[bool], None]
"""Is told whether the work was committed."""
_ABORTED = 3  # libpq's PQTRANS_INERROR


class Transaction(Generic[T]):
    """Made by `Client.transaction`. One inside another is a savepoint: its successes wait for the outer one too."""

    connection: T
    """Whatever the database's own context manager gave."""

    def __init__(
        self, sender: Sender, current: "ContextVar[Transaction[Any] | None]", database: AbstractContextManager[T] | None
    ) -> None:
        self._sender = sender
        self._current = current
        self._database: AbstractContextManager[Any] = nullcontext() if database is None else database
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._lines: list[bytes] = []
        self._size = 0
        self._overflow: IO[bytes] | None = None
        self._endings: dict[Ending, None] = {}
        self._rolled_back = False
        self._ended = False

    def discard(self) -> None:
        """Says that the work was rolled back, where no exception shows it. No success of this block is reported."""
        self._rolled_back = True

    def __enter__(self) -> Self:
        self.connection = self._database.__enter__()
        self._outer = active(self._current)
        self._token = self._current.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool | None:
        self._current.reset(self._token)
        # PostgreSQL answers the COMMIT of a transaction in which a statement failed with a silent rollback.
        aborted = error is None and (_is_aborted(self._database) or _is_aborted(self.connection))
        if aborted:
            log.warning("A failed statement aborted the transaction, so no success is reported. Use savepoints.")
        committed = False
        try:
            swallowed = self._database.__exit__(kind, error, trace)
            committed = error is None and not aborted
            return swallowed
        finally:
            if self._pid == os.getpid():
                self._end(committed)

    def hold(self, line: bytes | None, ending: Ending | None) -> None:
        with self._lock:
            if self._ended:
                # A task that began in the block has outlived it.
                self._release([line] if line else [], [ending] if ending else [])
                return
            if ending:
                self._endings[ending] = None
            if line:
                self._lines.append(line)
                self._size += len(line)
                if self._size > FILE_BYTES:
                    self._move_to_disk()

    def _move_to_disk(self) -> None:
        self._size = 0
        try:
            if self._overflow is None:
                # Unbuffered, or a forked process would write its copy of the buffer as well.
                self._overflow = TemporaryFile(dir=self._sender.spool.folder, buffering=0)  # noqa: SIM115
            content, start = b"".join(self._lines), self._overflow.tell()
            if self._overflow.write(content) < len(content):
                self._overflow.truncate(self._overflow.seek(start))
            else:
                self._lines.clear()
        except OSError as error:
            log.warning("Successes wait for the commit in memory, as the spool cannot be written: %s", error)

    def _end(self, committed: bool) -> None:
        with self._lock:
            self._ended = True
            self._rolled_back |= not committed
            if self._overflow is not None:
                with self._overflow, open(self._overflow.fileno(), "rb", closefd=False) as file:
                    file.seek(0)
                    while not self._rolled_back and (lines := file.readlines(FILE_BYTES)):
                        self._release(lines, [])
            self._release(self._lines, list(self._endings))
            self._lines, self._endings = [], {}

    def _release(self, lines: list[bytes], endings: list[Ending]) -> None:
        outer = None if self._rolled_back else self._outer
        for line in [] if self._rolled_back else lines:
            if outer:
                outer.hold(line, None)
            else:
                self._sender.add(line)
        for ending in endings:
            if outer:
                outer.hold(None, ending)
            else:
                ending(not self._rolled_back)


def active(current: "ContextVar[Transaction[Any] | None]") -> Transaction[Any] | None:
    """A forked process inherits the variable, but has no part in its parent's transaction."""
    transaction = current.get()
    return transaction if transaction and transaction._pid == os.getpid() else None


def _is_aborted(holder: Any) -> bool:
    """Looks for psycopg's connection, under the wrappers of psycopg and SQLAlchemy."""
    with suppress(Exception):
        for _ in range(4):
            if getattr(getattr(holder, "info", None), "transaction_status", None) == _ABORTED:
                return True
            holder = getattr(holder, "dbapi_connection", None) or holder.connection
    return False
