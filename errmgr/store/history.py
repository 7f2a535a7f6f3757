"""Reads and writes what the auto-resolve table works on."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, Select, case, select

from errmgr.domain.resolution import Report
from errmgr.store import cohorts, remnants
from errmgr.store.sql import fetch_plain, for_each, given, rows_by_digest, update_rows
from errmgr.store.tables import errors, events


class StoredReport(Report, kw_only=True, gc=False):
    step_id: int
    lookup_key: str
    record_key: str | None
    key_rule: int | None
    cohort_id: int | None
    status: str | None
    as_read: tuple[int | None, int, int]

    @property
    def changed(self) -> bool:
        return self.status is not None and (self.caught_by, self.failures, self.failing_since) != self.as_read


_RESOLVING = ("error", "success", remnants.ERROR, remnants.SUCCESS)
_COLUMNS = (
    *events.c["id", "occurred_at", "child", "attempt_id", "step_id", "lookup_key", "record_key", "key_rule"],
    # The remnant of an error has no state left to change, so it counts as caught up with.
    case((events.c.type == remnants.ERROR, events.c.id), else_=errors.c.caught_by).label("caught_by"),
    *errors.c["failures", "failing_since", "cohort_id", "status"],
)


def known_fingerprints(conn: Connection, fingerprints: Collection[bytes]) -> set[bytes]:
    return set(rows_by_digest(conn, events.c.fingerprint, fingerprints))


def around(conn: Connection, since: Mapping[tuple[int, str], int]) -> list[StoredReport]:
    """What `settle` needs of some records. Takes each step id and lookup key, with its earliest new event's time."""
    if not since:
        return []
    wanted = given(
        conn, [events.c.step_id, events.c.lookup_key, events.c.occurred_at], [(*key, at) for key, at in since.items()]
    )
    standing = select(*_COLUMNS).join_from(errors, events, events.c.id == errors.c.id)
    standing = standing.where(
        errors.c.lookup_key == wanted.c.lookup_key, errors.c.step_id == wanted.c.step_id, errors.c.caught_by.is_(None)
    )
    later = select(*_COLUMNS).outerjoin_from(events, errors, errors.c.id == events.c.id)
    later = later.where(
        events.c.lookup_key == wanted.c.lookup_key,
        events.c.step_id == wanted.c.step_id,
        events.c.occurred_at > wanted.c.occurred_at,
        events.c.type.in_(_RESOLVING),
    )
    found = {report.id: report for query in (standing, later) for report in _read(conn, for_each(conn, wanted, query))}
    unresolved = [report for report in found.values() if report.status in ("open", "retrying")]
    labelled = cohorts.by_id(conn, {report.cohort_id for report in unresolved if report.cohort_id})
    for report in unresolved:
        report.labels = labelled[report.cohort_id or 0].labels
    return list(found.values())


def _read(conn: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[StoredReport]:
    rows = fetch_plain(conn, query)
    for id_, at, child, attempt, step, lookup, record, rule, caught_by, failures, since, cohort, status in rows:
        yield StoredReport(
            at,
            id_,
            status is not None or caught_by is not None,
            child,
            attempt,
            caught_by,
            None,
            failures or 0,
            since or 0,
            step_id=step,
            lookup_key=lookup,
            record_key=record,
            key_rule=rule,
            cohort_id=cohort,
            status=status,
            as_read=(caught_by, failures, since),
        )


def save(conn: Connection, reports: Iterable[StoredReport], now: int) -> None:
    """Writes back what `settle` changed. An error that a person resolved keeps that reason."""
    resolved, others = [], []
    for report in reports:
        row = report.id, report.caught_by, report.failures, report.failing_since
        if report.reason and report.status != "resolved":
            resolved.append((*row, "resolved", report.reason, now))
        else:
            others.append(row)
    names = "caught_by", "failures", "failing_since"
    update_rows(conn, errors, (*names, "status", "resolved_reason", "resolved_at"), resolved)
    update_rows(conn, errors, names, others)
