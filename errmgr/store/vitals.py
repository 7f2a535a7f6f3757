"""What the metrics and the doctor read. No query here touches the errors or the finished retries."""

from sqlalchemy import Connection, func, inspect, select, text

from errmgr.domain.retries import AWAITING, HELD, QUEUED, SENDING
from errmgr.store.sql import is_sqlite
from errmgr.store.tables import inbox
from errmgr.store.tables.retries import batches, retries, scheduled

_POSTGRES_SETTINGS = ("fsync", "synchronous_commit", "full_page_writes", "server_encoding", "transaction_read_only")


def backlog(conn: Connection) -> tuple[int, int]:
    """The requests that wait to be applied, and their bytes."""
    requests, size = conn.execute(select(func.count(), func.coalesce(func.sum(inbox.c.size), 0))).one()
    return int(requests), int(size)


def unfinished_retries(conn: Connection) -> dict[str, int]:
    """By state. SQLite takes a partial index only for its condition word for word, and a range of its first column."""
    count = select(func.count()).select_from(retries)
    paused = select(batches.c.action_id).where(batches.c.state == "paused")
    queries = {
        "scheduled": select(func.count()).select_from(scheduled),
        QUEUED: count.where(retries.c.step_id > 0, text(f"state = '{QUEUED}'")),
        SENDING: count.where(retries.c.step_id > 0, text(f"state = '{SENDING}'")),
        AWAITING: count.where(retries.c.deadline > 0, retries.c.state == AWAITING),
        HELD: count.where(retries.c.action_id.in_(paused), retries.c.state == HELD),
    }
    counts = conn.execute(select(*(query.scalar_subquery() for query in queries.values()))).one()
    return dict(zip(queries, counts, strict=True))


def server_settings(conn: Connection) -> dict[str, str]:
    """Those on which durability depends, as they hold for errmgr's own connections."""
    if is_sqlite(conn):
        names = "journal_mode", "synchronous"
        return {name: str(conn.exec_driver_sql(f"PRAGMA {name}").scalar()) for name in names}
    values = conn.execute(select(*(func.current_setting(name) for name in _POSTGRES_SETTINGS))).one()
    return dict(zip(_POSTGRES_SETTINGS, values, strict=True))


def stored_columns(conn: Connection) -> set[tuple[str, str]]:
    tables = inspect(conn).get_multi_columns()
    return {(table, column["name"]) for (_, table), columns in tables.items() for column in columns}
