"""The part of a filter that is settled by an error's step, cause and cohort, and so by the tallies."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select

from errmgr.domain.filters import BETWEEN_TEXTS, Filter
from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION, pack_tags
from errmgr.store.sql import Condition, contains


def equals(column: ColumnElement[Any], value: str) -> Condition:
    return column == value if value else column.is_(None)


def _all_equal(*pairs: tuple[ColumnElement[Any], str | None]) -> Iterator[Condition]:
    return (equals(column, value) for column, value in pairs if value is not None)


def steps_of(wanted: Filter) -> Select[int] | None:
    """None where any step will do."""
    conditions = list(_all_equal((t.flows.c.name, wanted.flow), (t.steps.c.name, wanted.step)))
    return select(t.steps.c.id).join(t.flows).where(*conditions).correlate(None) if conditions else None


def cohorts_of(conn: Connection, wanted: Filter, worded: Condition | None = None) -> Select[int] | None:
    """Whatever their step. None where any cohort will do."""
    of_cohort = list(_all_equal((t.cohorts.c.source, wanted.source), (t.cohorts.c.assignee, wanted.assignee)))
    if wanted.cause_id is not None:
        of_cohort.append(t.cohorts.c.cause_id == wanted.cause_id)
    if wanted.tag is not None:
        tags = t.cohorts.c.tags
        of_cohort.append(contains(conn, tags, pack_tags([wanted.tag])) if wanted.tag else tags == "")
    of_cause = list(_all_equal((t.causes.c.code, wanted.code), (CLASSIFICATION, wanted.classification)))
    if worded is not None:
        of_cause.append(worded)
    query = select(t.cohorts.c.id).where(*of_cohort, *of_cause).correlate(None)
    return query.join(t.causes) if of_cause else query if of_cohort else None


def in_wording(conn: Connection, text: str) -> Condition | None:
    """True of the causes whose every error holds the text, and false of all others."""
    if BETWEEN_TEXTS in text:
        return None
    return t.causes.c.wording.is_not(None) & contains(conn, t.causes.c.wording, text)
