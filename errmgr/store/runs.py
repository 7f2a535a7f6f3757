"""What each run did at each step."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Select, Table, select

from errmgr.domain.text import digest
from errmgr.store.sql import greatest, least, upsert
from errmgr.store.tables import runs

_COUNTERS = {"error": "errors", "success": "successes", "exported": "exported", "ignored": "ignored"}


def named(name: str) -> Select[int]:
    return select(runs.c.id).where(runs.c.name_digest == digest(name))


def record(
    conn: Connection, events: Iterable[tuple[int, str, str, int]], table: Table = runs
) -> dict[tuple[int, str], int]:
    """Counts events, each given as its step, run, type and time. Returns the row ids by step and run.

    Batches are counted in the same way, in a `table` of their own.
    """
    totals: dict[tuple[int, str], dict[str, Any]] = {}
    for step_id, name, kind, at in events:
        total = totals.get((step_id, name))
        if total is None:
            total = totals[step_id, name] = dict.fromkeys(_COUNTERS.values(), 0)
            total.update(step_id=step_id, name=name, name_digest=digest(name), first_at=at, last_at=at)
        total[_COUNTERS[kind]] += 1
        if at > total["last_at"]:
            total["last_at"] = at
        elif at < total["first_at"]:
            total["first_at"] = at
    if not totals:
        return {}
    add = upsert(conn, table)
    changes = {name: table.c[name] + add.excluded[name] for name in _COUNTERS.values()}
    changes["first_at"] = least(conn, table.c.first_at, add.excluded.first_at)
    changes["last_at"] = greatest(conn, table.c.last_at, add.excluded.last_at)
    add = add.on_conflict_do_update(index_elements=["name_digest", "step_id"], set_=changes)
    rows = conn.execute(add.returning(table.c.step_id, table.c.name, table.c.id), list(totals.values()))
    return {(step_id, name): run_id for step_id, name, run_id in rows}
