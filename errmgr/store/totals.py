"""Totals, read from the tallies."""

from sqlalchemy import Connection, func, select

from errmgr.store.tables import causes, cohorts, tallies


def by_step(conn: Connection) -> dict[tuple[int | None, str], int]:
    """By step id and status."""
    source = cohorts.join(causes).join(tallies, tallies.c.cohort_id == cohorts.c.id)
    group = causes.c.step_id, tallies.c.status
    rows = conn.execute(select(*group, func.sum(tallies.c["count"])).select_from(source).group_by(*group))
    return {(step_id, status): int(count) for step_id, status, count in rows}
