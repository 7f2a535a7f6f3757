"""The highest id that each table has given out, which may be past its highest row."""

from sqlalchemy import Connection, Table, func, select, text

from errmgr.store.sql import is_sqlite


def last_id(conn: Connection, table: Table) -> int:
    """0 for a table that does not number its own rows."""
    if is_sqlite(conn):
        return int(conn.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}) or 0)
    sequence = _sequence(conn, table)
    if sequence is None:
        return 0
    return int(conn.execute(text(f"SELECT last_value - (NOT is_called)::int FROM {sequence}")).scalar_one())


def move_past(conn: Connection, table: Table, floor: int) -> None:
    """The next id will be above `floor`, above every row's, and above every id that was given out here."""
    if "id" not in table.c or not table.c.id.primary_key or table.c.id.type.python_type is not int:
        return
    if is_sqlite(conn):
        # SQLite takes the rows into account by itself.
        if floor > last_id(conn, table):
            conn.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
            conn.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :seq)"), {"name": table.name, "seq": floor})
    elif sequence := _sequence(conn, table):
        floor = max(floor, conn.scalar(select(func.max(table.c.id))) or 0)
        if floor > last_id(conn, table):
            conn.execute(text("SELECT setval(CAST(:name AS regclass), :seq)"), {"name": sequence, "seq": floor})


def _sequence(conn: Connection, table: Table) -> str | None:
    """Its name, quoted by the server."""
    return conn.scalar(select(func.pg_get_serial_sequence(table.name, "id"))) if "id" in table.c else None
