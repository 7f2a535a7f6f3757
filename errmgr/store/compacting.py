"""Leaves no deleted text in SQLite's files."""

from errmgr.store import search_index
from errmgr.store.database import Database


def compact(database: Database) -> bool:
    """False on PostgreSQL, which clears its own files in time, and where a reader kept the log from being emptied."""
    if not database.is_sqlite:
        return False
    with database.write() as conn:
        search_index.drop(conn)  # It only notes a deletion, and keeps the letters. Workers build it anew.
    with database.bare(writer=True) as conn:
        # `secure_delete` misses the copies that a row leaves when it moves between pages. Only a rewrite has none.
        conn.exec_driver_sql("PRAGMA temp_store = FILE")
        try:
            conn.exec_driver_sql("VACUUM")
        finally:
            conn.exec_driver_sql("PRAGMA temp_store = MEMORY")
        return not conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
