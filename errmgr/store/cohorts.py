"""Finds or creates the causes and cohorts that errors point to."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Table, func, select

from errmgr.domain.causes import classify
from errmgr.domain.causes.wording import suggested_wording
from errmgr.domain.resolution import NO_LABELS, Labels
from errmgr.domain.text import digest
from errmgr.store import tables as t
from errmgr.store.sql import among, insert_rows, rows_by_digest, update_rows

K = TypeVar("K", bound=tuple[Any, ...])

CLASSIFICATION = func.coalesce(t.causes.c.chosen_class, t.cohorts.c.sent_class, t.causes.c.derived_class)
WITH_PLACES = t.cohorts.join(t.causes).join(t.steps).join(t.flows)


CauseKey = tuple[int, str | None, str]
"""A step's id, a code and a title."""
CohortKey = tuple[int, str | None, str | None, Labels]
"""The fields of a Cohort."""


class Cause(NamedTuple):
    id: int
    muted_until: int | None
    mute_action_id: int | None
    chosen_class: str | None
    derived_class: str | None
    wording: str | None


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


def ensure_causes(conn: Connection, keys: Collection[CauseKey]) -> list[Cause]:
    """In the order of the keys."""

    def columns(key: CauseKey) -> dict[str, object]:
        step_id, code, title = key
        derived = {"derived_class": classify(code, title), "wording": suggested_wording(code, title)}
        return {"step_id": step_id, "code": code, "title": title, **derived}

    return list(map(Cause._make, _ensure(conn, t.causes, keys, columns, Cause._fields)))


def reword(conn: Connection, wordings: Mapping[int, str]) -> None:
    update_rows(conn, t.causes, ["wording"], list(wordings.items()))


def ensure_cohorts(conn: Connection, keys: Collection[CohortKey]) -> list[int]:
    """Their ids, in the order of the keys."""

    def columns(key: CohortKey) -> dict[str, object]:
        cause_id, sent_class, source, labels = key
        labelled = {"assignee": labels.assignee, "tags": pack_tags(labels.tags)}
        return {"cause_id": cause_id, "sent_class": sent_class, "source": source, **labelled}

    return [id_ for (id_,) in _ensure(conn, t.cohorts, keys, columns, ["id"])]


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
    conn: Connection,
    table: Table,
    keys: Collection[K],
    columns: Callable[[K], Mapping[str, object]],
    wanted: Sequence[str],
) -> list[Sequence[Any]]:
    # Nothing is cached between transactions: a rollback or a deleted flow would leave ids that lead nowhere.
    by_digest = {digest(*key): key for key in keys}
    found = rows_by_digest(conn, table.c.digest, by_digest, wanted)
    if missing := [key_digest for key_digest in by_digest if key_digest not in found]:
        rows = [columns(by_digest[key_digest]) for key_digest in missing]
        insert_rows(conn, table, {"digest": missing, **{name: [row[name] for row in rows] for name in rows[0]}})
        found |= rows_by_digest(conn, table.c.digest, missing, wanted)
    return [found[key_digest] for key_digest in by_digest]
