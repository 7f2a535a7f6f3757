"""A trigram index that narrows a text search.

It is built behind ingest, from the errors' search text and cause, so it is no part of the stored format and may be
dropped at any time. A search reads the errors that it does not hold yet, and checks every candidate.
"""

from itertools import accumulate

from sqlalchemy import Connection, Select, func, select

from errmgr.store.search_index.postgres import TrigramTable
from errmgr.store.search_index.sqlite import FullTextTable
from errmgr.store.sql import contains, fetch_ids, fetch_plain, is_sqlite
from errmgr.store.tables import errors

LEAST_NEW = 2_000
_CHARACTERS_EACH = 200
_MOST_CANDIDATES = 100_000


def _index(conn: Connection) -> FullTextTable | TrigramTable:
    return FullTextTable(conn) if is_sqlite(conn) else TrigramTable(conn)


def is_behind(conn: Connection) -> bool:
    """By enough to matter. A small store never has an index."""
    index, newest = _index(conn), conn.scalar(select(func.max(errors.c.id))) or 0
    return newest >= LEAST_NEW and newest - (index.last_id() or 0) >= LEAST_NEW and index.is_possible()


def extend(conn: Connection) -> None:
    """Adds the next errors. Call it inside `database.change()`."""
    index = _index(conn)
    if (after := index.last_id()) is None:
        index.create()
    new = errors.c.id > (after or 0)
    lengths = select(errors.c.id, func.length(errors.c.search_text)).where(new).order_by(errors.c.id)
    if sizes := sorted(map(tuple, fetch_plain(conn, lengths.limit(index.PART)))):
        totals = accumulate(size for _, size in sizes)
        fitting = sum(total <= index.PART * _CHARACTERS_EACH for total in totals)
        index.add(after or 0, sizes[max(fitting, 1) - 1][0])


def drop(conn: Connection) -> None:
    if (index := _index(conn)).last_id() is not None:
        index.drop()


def candidates(conn: Connection, text: str, cause_ids: Select[int] | None) -> list[int] | None:
    """The errors that may hold the text, and be of these causes. None where reading them all is quicker."""
    index = _index(conn)
    if (last_id := index.last_id()) is None or (held := index.holding(text, cause_ids)) is None:
        return None
    ids: list[int] = []
    for query in (held, select(errors.c.id).where(errors.c.id > last_id, contains(conn, errors.c.search_text, text))):
        ids += fetch_ids(conn, query.limit(_MOST_CANDIDATES + 1 - len(ids)))
        if len(ids) > _MOST_CANDIDATES:
            return None
    return ids
