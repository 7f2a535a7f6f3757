"""The search index as a table of its own under pg_trgm. On `errors` it would slow every change of a status."""

import re

from sqlalchemy import BigInteger, Connection, Select, Text, column, func, select, table

from errmgr.store.sql import among, fetch_ids
from errmgr.store.tables import cohorts, errors

_LONGEST_PATTERN = 60
# Whatever the locale, pg_trgm indexes these.
_TRIGRAM = re.compile("[a-z0-9]{3}")
_index = table("errmgr_search", column("id", BigInteger), column("cause_id", BigInteger), column("text", Text))
_CREATE = """
    CREATE TABLE errmgr_search (id bigint PRIMARY KEY, cause_id bigint NOT NULL, text text NOT NULL);
    CREATE INDEX errmgr_search_causes ON errmgr_search (cause_id);
    CREATE INDEX errmgr_search_trigrams ON errmgr_search USING gin (text gin_trgm_ops);
    CREATE FUNCTION errmgr_search_follow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_OP = 'DELETE' THEN DELETE FROM errmgr_search WHERE id = old.id;
        ELSE UPDATE errmgr_search SET text = new.search_text WHERE id = old.id AND text <> new.search_text;
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER errmgr_search_follow AFTER DELETE OR UPDATE OF search_text ON errors
    FOR EACH ROW EXECUTE FUNCTION errmgr_search_follow()
"""


class TrigramTable:
    PART = 2_000

    def __init__(self, conn: Connection) -> None:
        self._conn = conn

    def is_possible(self) -> bool:
        installed = "SELECT 1 FROM pg_opclass WHERE opcname = 'gin_trgm_ops' AND pg_opclass_is_visible(oid)"
        return self._conn.exec_driver_sql(installed).first() is not None

    def last_id(self) -> int | None:
        if self._conn.scalar(select(func.to_regclass(_index.name))) is None:
            return None
        return self._conn.scalar(select(func.max(_index.c.id))) or 0

    def create(self) -> None:
        self._conn.exec_driver_sql(_CREATE)

    def drop(self) -> None:
        self._conn.exec_driver_sql("DROP FUNCTION errmgr_search_follow CASCADE; DROP TABLE errmgr_search")

    def add(self, after: int, last_id: int) -> None:
        cause_id = select(cohorts.c.cause_id).where(cohorts.c.id == errors.c.cohort_id).scalar_subquery()
        texts = select(errors.c.id, cause_id, errors.c.search_text).where(errors.c.id.between(after + 1, last_id))
        self._conn.execute(_index.insert().from_select(_index.c.keys(), texts))

    def holding(self, text: str, cause_ids: Select[int] | None) -> Select[int] | None:
        if not _TRIGRAM.search(pattern := text[:_LONGEST_PATTERN]):
            return None
        held = select(_index.c.id).where(_index.c.text.contains(pattern, autoescape=True))
        if cause_ids is None:
            return held
        # As values, so that the planner sees how many errors they have.
        return held.where(among(self._conn, _index.c.cause_id, set(fetch_ids(self._conn, cause_ids))))
