"""Finds or creates the causes and cohorts that errors point to."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Row, Table, func, select

from errmgr.domain.causes import classify
from errmgr.domain.resolution import NO_LABELS, Labels
from errmgr.domain.text import digest
from errmgr.store import tables as t
from errmgr.store.sql import among, fetch_by_digest, insert_rows

K = TypeVar("K", bound=tuple[Any, ...])

CLASSIFICATION = func.coalesce(t.causes.c.chosen_class, t.cohorts.c.sent_class, t.causes.c.derived_class)
WITH_PLACES = t.cohorts.join(t.causes).join(t.steps).join(t.flows)


class Cause(NamedTuple):
    step_id: int
    code: str | None
    title: str


class Cohort(NamedTuple):
    cause_id: int
    sent_class: str | None
    source: str | None
    labels: Labels


def pack_tags(tags: Collection[str]) -> str:
    """Each tag stands between two line breaks, so that one search finds a whole tag."""
    return "".join(f"\n{tag}" for tag in tags) + "\n" if tags else ""


def unpack_tags(packed: str) -> tuple[str, ...]:
    return tuple(packed.split("\n")[1:-1])


def ensure_causes(conn: Connection, causes: Collection[Cause]) -> dict[Cause, Row[*tuple[Any, ...]]]:
    """Each row has the cause's digest, id, muted_until, mute_action_id, chosen_class and derived_class."""

    def columns(cause: Cause) -> dict[str, object]:
        return {**cause._asdict(), "derived_class": classify(cause.code, cause.title)}

    return _ensure(conn, t.causes, causes, columns, "muted_until", "mute_action_id", "chosen_class", "derived_class")


def ensure_cohorts(conn: Connection, cohorts: Collection[Cohort]) -> dict[Cohort, int]:
    def columns(cohort: Cohort) -> dict[str, object]:
        labels = {"assignee": cohort.labels.assignee, "tags": pack_tags(cohort.labels.tags)}
        return {"cause_id": cohort.cause_id, "sent_class": cohort.sent_class, "source": cohort.source, **labels}

    return {cohort: row.id for cohort, row in _ensure(conn, t.cohorts, cohorts, columns).items()}


def by_id(conn: Connection, ids: Collection[int]) -> dict[int, Cohort]:
    if not ids:
        return {}
    return {
        row.id: Cohort(
            row.cause_id,
            row.sent_class,
            row.source,
            Labels(row.assignee, unpack_tags(row.tags)) if row.assignee or row.tags else NO_LABELS,
        )
        for row in conn.execute(select(t.cohorts).where(among(conn, t.cohorts.c.id, ids)))
    }


def _ensure(
    conn: Connection, table: Table, keys: Collection[K], columns: Callable[[K], Mapping[str, object]], *wanted: str
) -> dict[K, Row[*tuple[Any, ...]]]:
    # Nothing is cached between transactions: a rollback or a deleted flow would leave ids that lead nowhere.
    if not keys:
        return {}
    by_digest = {digest(*key): key for key in keys}
    query = select(table.c.digest, table.c.id, *(table.c[name] for name in wanted))
    found = {row.digest: row for row in fetch_by_digest(conn, query, table.c.digest, by_digest)}
    if missing := [key_digest for key_digest in by_digest if key_digest not in found]:
        rows = [columns(by_digest[key_digest]) for key_digest in missing]
        insert_rows(conn, table, {"digest": missing, **{name: [row[name] for row in rows] for name in rows[0]}})
        found.update({row.digest: row for row in fetch_by_digest(conn, query, table.c.digest, missing)})
    return {key: found[key_digest] for key_digest, key in by_digest.items()}
