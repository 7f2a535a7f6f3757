"""Connections and transactions, on SQLite or PostgreSQL."""

import os
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select, text, update

from errmgr.domain.problems import InvalidInput, Unavailable
from errmgr.store.tables import marks

WAIT_SECONDS = 30
_READER_CACHE_KB = 1_000
_WRITER_CACHE_KB = 10_000

# A time-out on idle transactions would miss a process that froze while it was sending or receiving rows.
_EVICT_FROZEN = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'errmgr'
      AND wait_event_type = 'Client' AND state <> 'idle' AND state_change < clock_timestamp() - interval '6 seconds'
      AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock')
""")


T = TypeVar("T")


@dataclass(slots=True)
class _SharedWrite:
    write: Callable[[Connection], object]
    done: bool = False
    result: object = None
    error: BaseException | None = None


class Database:
    def __init__(self, url: str) -> None:
        address = _address(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self._reader = _sqlite_engine(address, _READER_CACHE_KB, pool_size=4, max_overflow=-1)
            # SQLite has one writer. Threads queue for this connection, which is quicker than polling for its lock.
            self._writer = _sqlite_engine(address, _WRITER_CACHE_KB, pool_size=1, max_overflow=0)
        else:
            self._writer = _postgres_engine(address)
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
        self._waiting: deque[_SharedWrite] = deque()
        self._committing = threading.Lock()
        _open.add(self)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with _reachable(), self._reader.connect() as conn:
            if self.is_sqlite:
                conn.exec_driver_sql("BEGIN")
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends."""
        with _reachable(), self._writer.begin() as conn:
            if self.is_sqlite:
                conn.exec_driver_sql("BEGIN IMMEDIATE")
            yield conn

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A transaction that changes errors or what they belong to. These run one at a time, across all processes."""
        with self.write() as conn:
            if not self.is_sqlite:
                conn.execute(select(marks.c.last).with_for_update())
            yield conn

    @contextmanager
    def bare(self, *, writer: bool = False) -> Iterator[Connection]:
        """SQLite, outside any transaction. With `writer`, this process's writes wait."""
        with _reachable(), (self._writer if writer else self._reader).connect() as conn:
            yield conn

    def write_together(self, write: Callable[[Connection], T]) -> T:
        """A small write. Those that come while another is being committed share the next commit."""
        mine = _SharedWrite(write)
        self._waiting.append(mine)
        with self._committing:
            if not mine.done:
                self._commit_waiting()
        if mine.error:
            raise mine.error
        return cast(T, mine.result)

    def _commit_waiting(self) -> None:
        group: list[_SharedWrite] = []
        try:
            with self.write() as conn:
                # Only now, for those that came while a long transaction was waited for.
                group = [self._waiting.popleft() for _ in range(len(self._waiting))]
                for shared in group:
                    shared.result = shared.write(conn)
        except BaseException as error:
            group = group or [self._waiting.popleft() for _ in range(len(self._waiting))]
            for shared in group:
                shared.error = error
        finally:
            for shared in group:
                shared.done = True

    def evict_frozen(self) -> int:
        """Ends the sessions that others wait for, and whose process has gone silent inside a transaction."""
        if self.is_sqlite:
            return 0
        with self.write() as conn:
            return len(conn.execute(_EVICT_FROZEN).all())

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def _forget_connections(self) -> None:
        self._reader.dispose(close=False)
        self._writer.dispose(close=False)


def lock_until_commit(conn: Connection, name: str) -> None:
    """A write transaction in SQLite is exclusive as it is."""
    if conn.dialect.name == "postgresql":
        conn.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"errmgr.{name}".encode()))))


def current_mark(conn: Connection) -> int:
    return int(conn.execute(select(marks.c.last)).scalar_one())


def take_marks(conn: Connection, count: int = 1) -> int:
    """Returns the first of `count` new marks."""
    last = conn.execute(update(marks).values(last=marks.c.last + count).returning(marks.c.last)).scalar_one()
    return int(last) - count + 1


_open: weakref.WeakSet[Database] = weakref.WeakSet()


def _after_fork() -> None:
    for database in _open:
        database._forget_connections()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, exc.InternalError) as error:
        # PostgreSQL reports a failure of its own, such as a log that it cannot write, in the class XX.
        if isinstance(error, exc.InternalError) and not str(getattr(error.orig, "sqlstate", "")).startswith("XX"):
            raise
        cause = str(getattr(error, "orig", None) or "it stayed busy for too long").strip().splitlines()[0]
        raise Unavailable(f"The database cannot be used just now: {cause}") from error


def _address(url: str) -> URL:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise InvalidInput("ERRMGR_DATABASE_URL", "is not a URL such as postgresql://user@host/database") from None
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() != "sqlite":
        raise InvalidInput("ERRMGR_DATABASE_URL", f"must be a postgresql:// URL, not {address.drivername}://")
    return address


def _sqlite_engine(address: URL, cache_kb: int, **pool: int) -> Engine:
    engine = create_engine(
        address,
        # With no isolation level the driver begins no transactions of its own.
        connect_args={"isolation_level": None, "timeout": WAIT_SECONDS},
        pool_timeout=WAIT_SECONDS,
        pool_use_lifo=True,
        hide_parameters=True,
        **pool,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(f"""
            PRAGMA page_size = 4096;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = FAST;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -{cache_kb};
            PRAGMA wal_autocheckpoint = 10000;
        """)

    return engine


def _postgres_engine(address: URL) -> Engine:
    try:
        engine = create_engine(
            address,
            # A prepared statement would keep the plan that suited its table while that was nearly empty.
            connect_args={
                "prepare_threshold": None,
                "connect_timeout": 5,
                "client_encoding": "utf8",
                "application_name": "errmgr",
            },
            pool_size=8,
            max_overflow=24,
            pool_pre_ping=True,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
        )
    except ImportError:
        raise InvalidInput("ERRMGR_DATABASE_URL", "needs the driver. Install errmgr's extra `postgres`.") from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Compiling takes longer than any of these queries. Their pages are nearly always in memory.
        connection.execute("SET jit = off; SET random_page_cost = 1.1; SET work_mem = '32MB'")
        connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        connection.commit()

    return engine
