"""What stays of an expired event, so that a replay finds the record as it was left.

A remnant is the event's row with its key, time, attempt and fingerprint, and nothing of what it said. Its own type
keeps it out of every query that asks for errors or successes.
"""

from collections.abc import Collection

from sqlalchemy import Connection, literal, update

from errmgr.store.sql import among
from errmgr.store.tables import ORIGIN_COLUMNS, events

PREFIX = "expired_"
LEAVING_ONE = ("error", "success", "retry_success")
ERROR, SUCCESS, RETRY_SUCCESS = TYPES = tuple(PREFIX + kind for kind in LEAVING_ONE)
IS_WHOLE = events.c.type.not_in(TYPES)


def strip(conn: Connection, ids: Collection[int]) -> None:
    emptied = dict.fromkeys(("run_id", "event_id", "batch_id", "trace_id", "message", *ORIGIN_COLUMNS))
    change = update(events).values(type=literal(PREFIX) + events.c.type, key_explanation="", body=b"", **emptied)
    conn.execute(change.where(among(conn, events.c.id, ids), IS_WHOLE))
