"""Counts a filter's matches by one of the things that people filter by."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION, unpack_tags
from errmgr.store.matches import Matches
from errmgr.store.sql import among

# Each column with the number of joins that lead to it from the counts.
_COLUMNS: dict[str, tuple[ColumnElement[Any], int]] = {
    "flow": (t.flows.c.name, 4),
    "step": (t.steps.c.name, 3),
    "classification": (CLASSIFICATION, 2),
    "code": (t.causes.c.code, 2),
    "source": (t.cohorts.c.source, 1),
    "assignee": (t.cohorts.c.assignee, 1),
    "tag": (t.cohorts.c.tags, 1),
}
_OWN = {"causeId": "cause_id", "resolvedReason": "reason", "status": "status"}
NAMES = (*_COLUMNS, *_OWN, "runId")

Counts = list[tuple[str, int]]
"""Values with their counts, largest first. An empty value stands for the errors that have none."""


def largest(conn: Connection, matches: Matches, name: str, limit: int) -> Counts:
    counts = matches.counts(by_reason=name == "resolvedReason")
    column, joins = (counts.c[_OWN[name]], 0) if name in _OWN else _COLUMNS[name]
    total = func.sum(counts.c["count"])
    query = select(column, total).select_from(counts).group_by(column)
    path = (
        (t.cohorts, counts.c.cohort_id),
        (t.causes, t.cohorts.c.cause_id),
        (t.steps, t.causes.c.step_id),
        (t.flows, t.steps.c.flow_id),
    )
    for table, pointer in path[:joins]:
        query = query.join(table, table.c.id == pointer)
    if name != "tag":
        rows = conn.execute(query.order_by(total.desc(), column).limit(limit))
        return [(str(value or ""), int(count)) for value, count in rows]
    tags: Counter[str] = Counter()
    for packed, count in conn.execute(query.order_by(column)):
        tags.update(dict.fromkeys(unpack_tags(packed) or [""], int(count)))
    return tags.most_common(limit)


def by_run(conn: Connection, error_ids: Collection[int], limit: int) -> Counts:
    source = t.errors.outerjoin(t.runs, t.runs.c.id == t.errors.c.run_id)
    query = select(t.runs.c.name, func.count()).select_from(source).where(among(conn, t.errors.c.id, error_ids))
    rows = conn.execute(query.group_by(t.runs.c.name).order_by(func.count().desc(), t.runs.c.name).limit(limit))
    return [(name or "", count) for name, count in rows]


def cause_titles(conn: Connection, cause_ids: Collection[int]) -> dict[int, str]:
    rows = conn.execute(select(t.causes.c.id, t.causes.c.title).where(among(conn, t.causes.c.id, cause_ids)))
    return {row.id: row.title for row in rows}
