"""The search index as an FTS5 table, which keeps the trigrams and not the text."""

from sqlalchemy import ColumnElement, Connection, Select, column, func, literal_column, select, table

from errmgr.store.tables import errors

_MOST_TRIGRAMS = 12
_NAME = "search_index"
_index = table(_NAME, column("rowid"), column(_NAME), column("text"))
_reach = table(f"{_NAME}_reach", column("last_id"))
# A row's number is its cause and then its error, so a search passes over other causes without a look at their errors.
_ID_BITS = 39
_LAST_CAUSE = 2 ** (63 - _ID_BITS) - 1
_ROW = f"(SELECT min(cause_id, {_LAST_CAUSE}) << {_ID_BITS} FROM cohorts WHERE id = {{0}}.cohort_id) + {{0}}.id".format
_FORGET = f"INSERT INTO {_NAME} ({_NAME}, rowid, text) VALUES ('delete', {_ROW('old')}, old.search_text);"
_IS_HELD = f"WHEN old.id <= (SELECT last_id FROM {_reach.name})"
_PARTS = {
    f"TABLE {_reach.name}": "AS SELECT 0 AS last_id",
    f"VIRTUAL TABLE {_NAME}": "USING fts5(text, content='', detail=none, columnsize=0, "
    "tokenize='trigram case_sensitive 1')",
    f"TRIGGER {_NAME}_delete": f"AFTER DELETE ON errors {_IS_HELD} BEGIN {_FORGET} END",
    f"TRIGGER {_NAME}_update": f"AFTER UPDATE OF search_text ON errors {_IS_HELD} BEGIN {_FORGET} "
    f"INSERT INTO {_NAME} (rowid, text) VALUES ({_ROW('new')}, new.search_text); END",
}


class FullTextTable:
    PART = 10_000

    def __init__(self, conn: Connection) -> None:
        self._conn = conn

    def is_possible(self) -> bool:
        return True

    def last_id(self) -> int | None:
        if not self._conn.exec_driver_sql(f"SELECT 1 FROM sqlite_master WHERE name = '{_NAME}'").first():
            return None
        return int(self._conn.execute(select(_reach.c.last_id)).scalar_one())

    def create(self) -> None:
        for name, definition in _PARTS.items():
            self._conn.exec_driver_sql(f"CREATE {name} {definition}")

    def drop(self) -> None:
        for name in reversed(_PARTS):
            self._conn.exec_driver_sql(f"DROP {name.removeprefix('VIRTUAL ')}")

    def add(self, after: int, last_id: int) -> None:
        row: ColumnElement[int] = literal_column(_ROW("errors")).label("row")
        # FTS5 writes out what it has gathered whenever a row's number is lower than the last.
        texts = select(row, errors.c.search_text).where(errors.c.id.between(after + 1, last_id)).order_by(row)
        self._conn.execute(_index.insert().from_select(["rowid", "text"], texts))
        self._conn.execute(_reach.update().values(last_id=last_id))

    def holding(self, text: str, cause_ids: Select[int] | None) -> Select[int] | None:
        if len(text) < 3:
            return None
        starts = {0, *range(len(text) - 3, -1, -max(3, len(text) // _MOST_TRIGRAMS))}
        trigrams = " AND ".join('"{}"'.format(text[start : start + 3].replace('"', '""')) for start in starts)
        held = select(_index.c.rowid.op("&")(2**_ID_BITS - 1).label("id")).where(_index.c[_NAME].match(trigrams))
        if cause_ids is None:
            return held
        numbers = cause_ids.with_only_columns(func.min(*cause_ids.selected_columns, _LAST_CAUSE))
        return held.where(_index.c.rowid.op(">>")(_ID_BITS).self_group().in_(numbers))
