"""Keeps the counts by cohort and by hour in step with the errors. Every change to an error goes through here."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, func, literal_column, select

from errmgr.domain.times import HOUR
from errmgr.store.sql import Condition, add_up, among, fetch_plain
from errmgr.store.tables import cohorts, errors, tallies, trends

_HOUR: ColumnElement[int] = literal_column(str(HOUR))
_GROUP = (
    errors.c.cohort_id,
    errors.c.step_id,
    errors.c.status,
    errors.c.resolved_reason,
    errors.c.occurred_at.op("/")(_HOUR),
    errors.c.resolved_at.op("/")(_HOUR),
)
_CAUSE = select(cohorts.c.cause_id).where(cohorts.c.id == errors.c.cohort_id).scalar_subquery()
_COUNTS = select(_CAUSE, *_GROUP, func.count(), func.min(errors.c.occurred_at), func.max(errors.c.occurred_at))


@contextmanager
def recounting(conn: Connection, changed: Collection[int], added: range = range(0)) -> Iterator[None]:
    """Wrap it around whatever changes or deletes the errors `changed`, or inserts errors with ids in `added`."""
    difference = _Difference()
    if changed:
        difference.count(conn, among(conn, errors.c.id, changed), -1)
    yield
    if changed:
        difference.count(conn, among(conn, errors.c.id, changed), 1)
    if added:
        difference.count(conn, errors.c.id.between(added[0], added[-1]), 1)
    difference.save(conn)


class _Difference:
    def __init__(self) -> None:
        self._tallies: dict[tuple[int, str, str, int, int], tuple[int, int, int]] = {}
        self._trends: defaultdict[tuple[int, int, int], list[int]] = defaultdict(lambda: [0, 0])

    def count(self, conn: Connection, which: Condition, sign: int) -> None:
        rows = fetch_plain(conn, _COUNTS.where(which).group_by(*_GROUP))
        for cause_id, cohort_id, step_id, status, reason, hour, resolved_hour, count, first_at, last_at in rows:
            key = cohort_id, status, reason or "", cause_id, step_id
            total, first, last = self._tallies.get(key, (0, first_at, last_at))
            self._tallies[key] = total + sign * count, min(first, first_at), max(last, last_at)
            self._trends[cause_id, hour, step_id][0] += sign * count
            if resolved_hour is not None:
                self._trends[cause_id, resolved_hour, step_id][1] += sign * count

    def save(self, conn: Connection) -> None:
        names = "cohort_id", "status", "reason", "cause_id", "step_id", "count", "first_at", "last_at"
        add_up(conn, tallies, names, names[:3], ["count"], [key + value for key, value in self._tallies.items()])
        hours = [(*key, *value) for key, value in self._trends.items() if any(value)]
        counters = "occurred", "resolved"
        add_up(conn, trends, ("cause_id", "hour", "step_id", *counters), ("cause_id", "hour"), counters, hours)
