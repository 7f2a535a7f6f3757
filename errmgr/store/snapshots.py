"""Every table at once: what a backup reads, and what a restore replaces."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    Connection,
    MetaData,
    Table,
    create_engine,
    delete,
    exc,
    func,
    insert,
    inspect,
    literal,
    select,
    update,
)

from errmgr.domain.problems import Unavailable
from errmgr.store import schema, search_index, sequences
from errmgr.store.database import WAIT_SECONDS, take_marks
from errmgr.store.sql import is_sqlite
from errmgr.store.tables import errors, inbox, metadata

# About the running processes and not about the data.
NOT_BACKED_UP = frozenset({"heartbeats", "action_progress", "inbox_claims", "stored_messages", "retention"})
# One row each, of numbers that only ever rise.
_COUNTERS = ("marks", "item_counters")
# What a server writes by merely running.
_NOT_DATA = NOT_BACKED_UP | {*_COUNTERS, "setup_links", "sign_in_failures"}


def tables_of(conn: Connection, revision: str | None) -> list[Table]:
    """errmgr's tables in a database of this format, parents first. Anyone else's tables there are left out."""
    if revision is None:
        return []
    if revision == schema.revisions()[-1]:
        names = set(metadata.tables)
    else:
        with create_engine("sqlite://").begin() as scratch:
            schema.upgrade(scratch, revision)
            names = set(inspect(scratch).get_table_names()) - {"alembic_version"}
    found = MetaData()
    found.reflect(conn, only=lambda name, _: name in names, resolve_fks=False)
    return found.sorted_tables


def has_data(conn: Connection, tables: Sequence[Table]) -> bool:
    kept = (table for table in tables if table.name not in _NOT_DATA)
    return any(conn.scalar(select(literal(1)).select_from(table).limit(1)) for table in kept)


def keep_others_out(conn: Connection, tables: Sequence[Table], *, readers_too: bool) -> None:
    """Until the transaction ends. A write transaction in SQLite is exclusive as it is."""
    if is_sqlite(conn) or not tables:
        return
    names = ", ".join(conn.dialect.identifier_preparer.format_table(table) for table in tables)
    deadline = time.monotonic() + WAIT_SECONDS
    # Others lock these tables in other orders. Letting go after a moment keeps them from deadlocking with us.
    conn.exec_driver_sql("SET LOCAL lock_timeout = '400ms'")
    while True:
        try:
            with conn.begin_nested():
                conn.exec_driver_sql(f"LOCK TABLE {names} IN {'ACCESS ' if readers_too else ''}EXCLUSIVE MODE")
            break
        except exc.OperationalError as error:
            if error.connection_invalidated:
                raise
            if time.monotonic() > deadline:
                raise Unavailable("The database stayed busy for too long. Stop the workers, and try again.") from error
    conn.exec_driver_sql("SET LOCAL lock_timeout = 0")


def empty(conn: Connection, tables: Sequence[Table]) -> None:
    if is_sqlite(conn):  # On PostgreSQL that would shut readers out. There it empties along with the errors.
        search_index.drop(conn)
    # Not TRUNCATE, which would show those who are reading an empty store.
    for table in reversed(tables):
        if table.name != "heartbeats":  # Those processes are still running.
            conn.execute(delete(table))


def drop(conn: Connection, tables: Sequence[Table]) -> None:
    search_index.drop(conn)
    for table in reversed(tables):
        table.drop(conn)
    conn.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")


def last_ids(conn: Connection, tables: Sequence[Table]) -> dict[str, int]:
    return {str(table.name): last for table in tables if (last := sequences.last_id(conn, table))}


def move_ids_past(conn: Connection, tables: Sequence[Table], floors: Mapping[str, int]) -> None:
    for table in tables:
        sequences.move_past(conn, table, floors.get(table.name, 0))


def counters(conn: Connection, tables: Sequence[Table]) -> dict[str, dict[str, Any]]:
    rows = {table.name: conn.execute(select(table)).mappings().first() for table in tables if table.name in _COUNTERS}
    return {name: dict(row) for name, row in rows.items() if row}


def move_counters_past(conn: Connection, tables: Sequence[Table], floors: Mapping[str, Mapping[str, Any]]) -> None:
    present = counters(conn, tables)
    for table in tables:
        if floor := floors.get(table.name):
            row = present.get(table.name, {})
            values = {name: max(floor.get(name, 0), row.get(name, 0)) for name in table.c.keys()}  # noqa: SIM118
            conn.execute((update(table) if row else insert(table)).values(values))


def renumber_inbox(conn: Connection, floor: int) -> None:
    """A worker may hold a request of the replaced store, and must not strike off a restored one that has its id."""
    first, last = conn.execute(select(func.min(inbox.c.id), func.max(inbox.c.id))).one()
    if first is not None:
        # By way of negative ids, since the old and the new ones may overlap.
        conn.execute(update(inbox).values(id=first - 1 - inbox.c.id))
        conn.execute(update(inbox).values(id=floor - inbox.c.id))
        sequences.move_past(conn, inbox, floor + last - first + 1)


def outdate_lists(conn: Connection) -> None:
    """A list from before the restore showed other errors than these, so its `asOf` must cover none of them."""
    conn.execute(update(errors).where(errors.c.status != "resolved").values(reopened_mark=take_marks(conn)))
