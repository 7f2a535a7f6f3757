"""What each run did at each step."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Select, Table, func, select, update

from errmgr.domain.text import digest
from errmgr.store.sql import add_up, among, fetch_by_digest, greatest, unindexed
from errmgr.store.tables import runs

_COUNTERS = {"error": "errors", "success": "successes", "exported": "exported", "ignored": "ignored"}


def named(name: str) -> Select[int]:
    return select(runs.c.id).where(runs.c.name_digest == digest(name))


def span(conn: Connection, name: str) -> tuple[int, int]:
    """The times between which the errors of the runs with this name occurred."""
    last_at = greatest(conn, runs.c.last_at, runs.c.retried_until)
    query = select(func.min(runs.c.first_at), func.max(last_at)).where(runs.c.id.in_(named(name)))
    began, ended = conn.execute(query).one()
    return began or 0, ended or 0


def note_failed_retries(conn: Connection, failures: Iterable[tuple[int, int]]) -> None:
    """Takes the run and the time of each new error."""
    for run_id, at in dict(sorted(failures)).items():
        conn.execute(update(runs).where(runs.c.id == run_id, runs.c.retried_until < at).values(retried_until=at))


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
    names, counted = list(next(iter(totals.values()))), [tuple(total.values()) for total in totals.values()]
    add_up(conn, table, names, ("name_digest", "step_id"), tuple(_COUNTERS.values()), counted)
    of_steps = among(conn, unindexed(conn, table.c.step_id), {step_id for step_id, _ in totals})
    query = select(*table.c["step_id", "name", "id"]).where(of_steps)
    rows = fetch_by_digest(conn, query, table.c.name_digest, {total["name_digest"] for total in totals.values()})
    return {(step_id, name): run_id for step_id, name, run_id in rows}
