"""Set-based statements, in the two dialects. What differs between SQLite and PostgreSQL is here."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Row,
    Select,
    Subquery,
    Table,
    Text,
    UnaryExpression,
    any_,
    cast,
    column,
    exc,
    func,
    literal,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.sql.operators import custom_op
from sqlalchemy.types import NullType

# In a list and as JSON, a million ids would take 60 MB.
IDS_AT_ONCE = 50_000
_SQLITE_VARIABLES = 32_000
# Few different statements, so that the driver's cache of prepared ones holds them all.
_SQLITE_ROWS = (256, 32, 4, 1)
# Otherwise SQLite copies each page that a statement touches, to undo that statement alone. We undo the transaction.
_NO_UNDO = "OR FAIL"

Condition = ColumnElement[bool]


def is_sqlite(conn: Connection) -> bool:
    return conn.dialect.name == "sqlite"


def among(conn: Connection, target: ColumnElement[Any], values: Collection[int] | Collection[str]) -> Condition:
    """IN, with any number of values in one parameter."""
    if is_sqlite(conn):
        listed = func.json_each(msgspec.json.encode(list(values)).decode())
        return target.in_(select(column("value")).select_from(listed))
    return target == any_(_array(target, list(values)))


def _array(target: ColumnElement[Any], values: Sequence[Any]) -> ColumnElement[Any]:
    return cast(literal(_array_value(target, values), NullType()), postgresql.ARRAY(target.type))


def _array_value(target: ColumnElement[Any], values: Sequence[Any]) -> str | list[Any]:
    """PostgreSQL's driver is ten times slower on a list than on text. Without escapes, JSON is nearly that text."""
    if isinstance(target.type, LargeBinary) or b"\\" in (text := msgspec.json.encode(values)):
        return list(values)
    return f"{{{text[1:-1].decode()}}}"


def none_among(conn: Connection, target: ColumnElement[int], ids: Select[int]) -> Condition:
    """NOT IN, which PostgreSQL would run anew for each row once the ids outgrow its memory."""
    return target.not_in(ids) if is_sqlite(conn) else ~ids.where(ids.selected_columns[0] == target).exists()


def fetch_by_digest(
    conn: Connection, query: Select[*tuple[Any, ...]], target: ColumnElement[Any], digests: Collection[bytes]
) -> Sequence[Row[*tuple[Any, ...]]]:
    """`among` for binary values, which JSON cannot carry."""
    values = list(digests)
    if not is_sqlite(conn):
        return conn.execute(query.where(target == any_(_array(target, values)))).all()
    parts = (values[start : start + _SQLITE_VARIABLES] for start in range(0, len(values), _SQLITE_VARIABLES))
    return [row for part in parts for row in conn.execute(query.where(target.in_(part))).all()]


def rows_by_digest(
    conn: Connection, target: Column[bytes], digests: Collection[bytes], names: Sequence[str] = ()
) -> dict[bytes, Sequence[Any]]:
    """The text and whole numbers in the columns `names`, for each of these digests that a unique column holds."""
    if not digests:
        return {}
    table = target.table
    if not is_sqlite(conn):
        rows = fetch_by_digest(conn, select(target, *(table.c[name] for name in names)), target, digests)
        return {row[0]: row[1:] for row in rows}
    # In order, they pass each page of the index once.
    ordered, found = sorted(digests), {}
    row = ", ".join([f"hex({target.name})", *names])
    statement = f"SELECT json_group_array(json_array({row})) FROM {table.name} WHERE {target.name} IN ({{}})"
    with _cursor(conn) as cursor:
        for marks, parameters in _sqlite_values([ordered]):
            (text,) = cursor.execute(statement.format(f"VALUES {marks}"), parameters).fetchone()
            found.update({bytes.fromhex(key): values for key, *values in msgspec.json.decode(text)})
    return found


def fetch_plain(conn: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
    """Many rows of text and whole numbers, in no order.

    SQLite's driver gives up the GIL for each row, and must then wait for any busy thread. So they come as one.
    """
    if not is_sqlite(conn):
        return conn.execute(query).all()
    rows = query.subquery()
    return msgspec.json.decode(conn.execute(select(func.json_group_array(func.json_array(*rows.c)))).scalar_one())  # type: ignore[no-any-return]


def fetch_ids(conn: Connection, query: Select[int]) -> list[int]:
    """`fetch_plain` for one column."""
    gather = func.json_group_array if is_sqlite(conn) else func.json_agg
    found = conn.scalar(select(cast(gather(*query.subquery().c), Text)))
    return msgspec.json.decode(found or "[]", type=list[int])


def given(conn: Connection, columns: Sequence[ColumnElement[Any]], rows: Sequence[Sequence[int | str]]) -> Subquery:
    """Rows to join on, under the names and types of `columns`."""
    if is_sqlite(conn):
        each = func.json_each(msgspec.json.encode(rows).decode()).table_valued("value")
        values = (func.json_extract(each.c.value, f"$[{at}]").label(c.name) for at, c in enumerate(columns))
        # With a limit SQLite keeps this a query of its own, and so reads each row's JSON once.
        return select(*values).limit(len(rows)).subquery()
    arrays = (_array(c, [row[at] for row in rows]) for at, c in enumerate(columns))
    return select(*(func.unnest(array).label(c.name) for array, c in zip(arrays, columns, strict=True))).subquery()


def for_each(conn: Connection, rows: Subquery, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Runs the query, whose conditions name the columns of `rows`, for each of them.

    PostgreSQL is left no other order to choose: its statistics lag behind tables that grow this fast.
    """
    if is_sqlite(conn):
        return query
    found = query.correlate(rows).offset(literal_column("0")).lateral()
    return select(*found.c).join_from(rows, found, true())


def prefer_indexes(conn: Connection) -> None:
    """For a transaction that finds its rows by key, in tables whose statistics may be out of date."""
    if not is_sqlite(conn):
        conn.exec_driver_sql("SET LOCAL enable_seqscan = off")


def refresh_statistics(conn: Connection, tables: Sequence[Table]) -> None:
    """After filling tables that are about to be read, sooner than PostgreSQL would look at them by itself."""
    if not is_sqlite(conn):
        conn.exec_driver_sql(f"ANALYZE {', '.join(map(conn.dialect.identifier_preparer.format_table, tables))}")


def unindexed(conn: Connection, target: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keeps SQLite off this column's index. It has no statistics to choose by, while the tallies tell us the sizes."""
    return never_indexed(target) if is_sqlite(conn) else target


def never_indexed(target: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keeps PostgreSQL off it too, where the column is a number. Its planner then has no statistics on it."""
    return UnaryExpression(target, operator=custom_op("+"), type_=target.type)


def contains(conn: Connection, target: ColumnElement[Any], text: str) -> Condition:
    """Unlike LIKE, it has no wildcards and no cap on the length."""
    return (func.instr if is_sqlite(conn) else func.strpos)(target, text) > 0


def greatest(conn: Connection, *values: Any) -> ColumnElement[Any]:
    return (func.max if is_sqlite(conn) else func.greatest)(*values)


def upsert(conn: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if is_sqlite(conn) else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_rows(conn: Connection, table: Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """Takes the rows column by column, and leaves out the columns that are null throughout."""
    filled = {name: v for name, v in columns.items() if v and (v[0] is not None or v.count(None) < len(v))}
    if not filled:
        return
    target = f"{table.name} ({', '.join(filled)})"
    with _cursor(conn) as cursor:
        if is_sqlite(conn):
            for values, parameters in _sqlite_values(list(filled.values())):
                cursor.execute(f"INSERT {_NO_UNDO} INTO {target} VALUES {values}", parameters)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([_postgres_type(conn, table, name) for name in filled])
                for row in zip(*filled.values(), strict=True):
                    copy.write_row(row)


def insert_one(conn: Connection, statement: str, parameters: tuple[Any, ...]) -> int:
    """Returns the row's id. As text, because it runs on every request. Each `?` takes a parameter."""
    if is_sqlite(conn):
        return conn.exec_driver_sql(statement, parameters).lastrowid
    return int(conn.exec_driver_sql(f"{statement.replace('?', '%s')} RETURNING id", parameters).scalar_one())


def all_rows(conn: Connection, table: Table) -> Iterator[Sequence[Any]]:
    """One at a time, however wide they are, in the order of the primary key."""
    query = select(table).order_by(*table.primary_key)
    if is_sqlite(conn):
        yield from map(tuple, conn.execute(query))
        return
    with _cursor(conn) as cursor, cursor.copy(f"COPY ({query.compile(conn)}) TO STDOUT (FORMAT BINARY)") as copy:
        copy.set_types([_postgres_type(conn, table, column.name) for column in table.c])
        yield from copy.rows()


def update_rows(conn: Connection, table: Table, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is an id, and then its values for `names`."""
    changes = ", ".join(f"{name} = given.column{number}" for number, name in enumerate(names, 2))
    verb = f"UPDATE {_NO_UNDO}" if is_sqlite(conn) else "UPDATE"
    statement = f"{verb} {table.name} SET {changes} FROM {{}} WHERE {table.name}.id = given.column1"
    _run_on_rows(conn, statement, table, ("id", *names), rows)


def add_up(
    conn: Connection,
    table: Table,
    names: Sequence[str],
    key: Sequence[str],
    sums: Sequence[str],
    rows: Sequence[Sequence[Any]],
) -> None:
    """Inserts the rows, or adds their `sums` to the row with the same `key`, and widens its first_at and last_at."""
    changes = [f"{name} = {table.name}.{name} + excluded.{name}" for name in sums]
    widen = {"first_at": "min", "last_at": "max"} if is_sqlite(conn) else {"first_at": "least", "last_at": "greatest"}
    changes += [
        f"{name} = {pick}({table.name}.{name}, excluded.{name})" for name, pick in widen.items() if name in names
    ]
    statement = (
        f"INSERT INTO {table.name} ({', '.join(names)}) SELECT * FROM {{}} WHERE true "
        f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {', '.join(changes)}"
    )
    _run_on_rows(conn, statement, table, names, rows)


def _run_on_rows(
    conn: Connection, statement: str, table: Table, names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """In the statement, `{}` stands for the rows: a table named given, with column1, column2 and so on."""
    if not rows:
        return
    columns = list(zip(*rows, strict=True))
    with _cursor(conn) as cursor:
        if is_sqlite(conn):
            for values, parameters in _sqlite_values(columns):
                cursor.execute(statement.format(f"(VALUES {values}) AS given"), parameters)
        else:
            arrays = ", ".join(f"%s::{_postgres_type(conn, table, name)}[]" for name in names)
            aliases = ", ".join(f"column{number}" for number in range(1, len(names) + 1))
            parameters = [_array_value(table.c[name], values) for name, values in zip(names, columns, strict=True)]
            cursor.execute(statement.format(f"unnest({arrays}) AS given ({aliases})"), parameters)


def _sqlite_values(columns: Sequence[Sequence[Any]]) -> Iterator[tuple[str, list[Any]]]:
    # Many rows to a statement. executemany() gives up the GIL for each row, and then waits for a busy thread.
    width, start = len(columns), 0
    flat: list[Any] = [None] * (width * len(columns[0]))
    for place, values in enumerate(columns):
        flat[place::width] = values
    for rows in _SQLITE_ROWS:
        while len(flat) - start >= (size := rows * width):
            yield _placeholders(width, rows), flat[start : start + size]
            start += size


@cache
def _placeholders(width: int, rows: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


def _postgres_type(conn: Connection, table: Table, name: str) -> str:
    return table.c[name].type.compile(conn.dialect).lower()


@contextmanager
def _cursor(conn: Connection) -> Iterator[Any]:
    """The driver's own cursor, with its errors wrapped as SQLAlchemy wraps them."""
    driver_error = sqlite3.Error if is_sqlite(conn) else conn.dialect.loaded_dbapi.Error
    cursor = conn.connection.cursor()
    try:
        yield cursor
    except driver_error as error:
        raise exc.DBAPIError.instance(None, None, error, driver_error) from error
    finally:
        cursor.close()
