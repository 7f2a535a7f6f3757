"""A trigram index that narrows a text search, on SQLite.

It is built behind ingest, from the errors' search text and cause, so it is no part of the stored format and
may be dropped at any time. A search reads the errors that it does not hold yet, and checks every candidate.
"""

from itertools import accumulate

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    column,
    func,
    literal_column,
    select,
    table,
    union_all,
)

from errmgr.store.sql import contains, fetch_ids, fetch_plain, is_sqlite, listed
from errmgr.store.tables import errors

PREFIX = "search_index"
LEAST_NEW = 2_000
_PART, _PART_CHARACTERS = 10_000, 2_000_000
_MOST_TRIGRAMS = 12
_MOST_CANDIDATES = 100_000

_index = table(PREFIX, column("rowid"), column(PREFIX), column("text"))
_reach = table(f"{PREFIX}_reach", column("last_id"))
# A row's number is its cause and then its error, so a search passes over other causes without a look at their errors.
_ID_BITS = 39
_LAST_CAUSE = 2 ** (63 - _ID_BITS) - 1
_ROW = f"(SELECT min(cause_id, {_LAST_CAUSE}) << {_ID_BITS} FROM cohorts WHERE id = {{0}}.cohort_id) + {{0}}.id".format
_FORGET = f"INSERT INTO {PREFIX} ({PREFIX}, rowid, text) VALUES ('delete', {_ROW('old')}, old.search_text);"
_IS_HELD = f"WHEN old.id <= (SELECT last_id FROM {_reach.name})"
_PARTS = {
    f"TABLE {_reach.name}": "AS SELECT 0 AS last_id",
    f"VIRTUAL TABLE {PREFIX}": "USING fts5(text, content='', detail=none, columnsize=0, "
    "tokenize='trigram case_sensitive 1')",
    f"TRIGGER {PREFIX}_delete": f"AFTER DELETE ON errors {_IS_HELD} BEGIN {_FORGET} END",
    f"TRIGGER {PREFIX}_update": f"AFTER UPDATE OF search_text ON errors {_IS_HELD} BEGIN {_FORGET} "
    f"INSERT INTO {PREFIX} (rowid, text) VALUES ({_ROW('new')}, new.search_text); END",
}


def _last_id(conn: Connection) -> int | None:
    if not (is_sqlite(conn) and conn.exec_driver_sql(f"SELECT 1 FROM sqlite_master WHERE name = '{PREFIX}'").first()):
        return None
    return int(conn.execute(select(_reach.c.last_id)).scalar_one())


def is_behind(conn: Connection) -> bool:
    """By enough to matter. A small store never has an index."""
    if not is_sqlite(conn):
        return False
    return (conn.scalar(select(func.max(errors.c.id))) or 0) - (_last_id(conn) or 0) >= LEAST_NEW


def extend(conn: Connection) -> None:
    """Adds the next errors."""
    after = _last_id(conn)
    if after is None:
        for name, definition in _PARTS.items():
            conn.exec_driver_sql(f"CREATE {name} {definition}")
    new = errors.c.id > (after or 0)
    lengths = select(errors.c.id, func.length(errors.c.search_text)).where(new).order_by(errors.c.id).limit(_PART)
    sizes = sorted(map(tuple, fetch_plain(conn, lengths)))
    if sizes:
        fitting = sum(total <= _PART_CHARACTERS for total in accumulate(size for _, size in sizes))
        last_id = sizes[max(fitting, 1) - 1][0]
        row: ColumnElement[int] = literal_column(_ROW("errors")).label("row")
        # FTS5 writes out what it has gathered whenever a row's number is lower than the last.
        texts = select(row, errors.c.search_text).where(new, errors.c.id <= last_id).order_by(row)
        conn.execute(_index.insert().from_select(["rowid", "text"], texts))
        conn.execute(_reach.update().values(last_id=last_id))


def drop(conn: Connection) -> None:
    if _last_id(conn) is not None:
        for name in reversed(_PARTS):
            conn.exec_driver_sql(f"DROP {name.removeprefix('VIRTUAL ')}")


def candidates(conn: Connection, text: str, cause_ids: Select[int] | None) -> CompoundSelect[int] | None:
    """The errors that may hold the text, and be of these causes. None where reading them all is quicker."""
    if len(text) < 3 or (last_id := _last_id(conn)) is None:
        return None
    starts = range(len(text) - 3, -1, -max(3, len(text) // _MOST_TRIGRAMS))
    trigrams = " AND ".join('"{}"'.format(text[start : start + 3].replace('"', '""')) for start in {0, *starts})
    held = select(_index.c.rowid.op("&")(2**_ID_BITS - 1).label("id")).where(_index.c[PREFIX].match(trigrams))
    if cause_ids is not None:
        numbers = cause_ids.with_only_columns(func.min(*cause_ids.selected_columns, _LAST_CAUSE))
        held = held.where(_index.c.rowid.op(">>")(_ID_BITS).self_group().in_(numbers))
    if len(ids := fetch_ids(conn, held.limit(_MOST_CANDIDATES + 1))) > _MOST_CANDIDATES:
        return None
    newer = errors.alias()
    unheld = select(newer.c.id).where(newer.c.id > last_id, contains(conn, newer.c.search_text, text))
    return union_all(listed(ids), unheld)
