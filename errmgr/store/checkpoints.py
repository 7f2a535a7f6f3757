"""Fits SQLite's log to the store and to the load."""

import time
from pathlib import Path

from sqlalchemy import Connection

from errmgr.store.database import WAIT_SECONDS, Database
from errmgr.store.sql import is_sqlite

_FEWEST_PAGES, _MOST_PAGES = 10_000, 60_000
_SMALL_BYTES = 1024 * 1024
QUIET_SECONDS = 0.5


def allow_long_log(conn: Connection) -> None:
    """For the writer. A page that changes many times is then copied from the log to the database only once."""
    if is_sqlite(conn):
        pages = conn.exec_driver_sql("PRAGMA page_count").scalar_one()
        conn.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {min(max(pages // 8, _FEWEST_PAGES), _MOST_PAGES)}").all()


def empty_idle_log(database: Database) -> None:
    """Gives its space back, unless it is in use."""
    with database.bare() as conn:
        log = Path(f"{conn.exec_driver_sql('PRAGMA database_list').all()[0].file}-wal").stat()
        if log.st_size < _SMALL_BYTES or time.time() - log.st_mtime < QUIET_SECONDS:
            return
        # Emptying keeps the writers out. So the copying goes first, and no reader is waited for.
        conn.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        conn.exec_driver_sql("PRAGMA busy_timeout = 0").all()
        try:
            conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            conn.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}").all()
