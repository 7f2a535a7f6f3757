"""A filter in SQL, by the table that each part of it is about."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, literal_column, or_, select

from errmgr.domain.filters import BETWEEN_TEXTS, Filter, search_text
from errmgr.domain.trace_keys import SHOWN, lookup_keys
from errmgr.store import runs
from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION, pack_tags
from errmgr.store.sql import Condition, contains, none_among, unindexed
from errmgr.store.tables import errors, events

# From the narrowest to the widest.
_TRACING = (
    *("origin_row_identity", "trace_id", "batch_id"),
    *("origin_column_id", "origin_id", "trans_generator_id", "data_set_id"),
)
# Spelt out and not bound, so that the planner sees that the partial indexes apply.
IS_ERROR = events.c.type == literal_column("'error'")


def _equals(column: ColumnElement[Any], value: str) -> Condition:
    return column == value if value else column.is_(None)


def _all_equal(*pairs: tuple[ColumnElement[Any], str | None]) -> Iterator[Condition]:
    return (_equals(column, value) for column, value in pairs if value is not None)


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


def on_errors(conn: Connection, wanted: Filter, as_of: int | None) -> Iterator[Condition]:
    """All that an error's own row settles, apart from its status, reason and time."""
    if wanted.run_id is not None:
        yield errors.c.run_id.in_(runs.named(wanted.run_id)) if wanted.run_id else errors.c.run_id.is_(None)
    if wanted.resolved_from is not None:
        yield errors.c.resolved_at >= wanted.resolved_from
    if wanted.resolved_to is not None:
        yield errors.c.resolved_at < wanted.resolved_to
    if wanted.trace_key == "":
        yield errors.c.lookup_key.is_(None)
    if wanted.q:
        yield contains(conn, errors.c.search_text, search_text(wanted.q))
    if as_of is not None:
        yield unindexed(conn, errors.c.id) <= as_of
        yield func.coalesce(errors.c.reopened_mark, 0) <= as_of
        if wanted.assignee is not None or wanted.tag is not None:
            yield func.coalesce(errors.c.labelled_mark, 0) <= as_of
    if not _leads_to_events(wanted):
        for name in _tracing(wanted):
            yield none_among(conn, errors.c.id, select(events.c.id).where(events.c[name].is_not(None), IS_ERROR))


def pointers(conn: Connection, wanted: Filter) -> list[Condition]:
    """Conditions that name their errors by id, through another table."""
    found: list[Condition] = []
    if _leads_to_events(wanted):
        given = _tracing(wanted)
        leader = None if wanted.trace_key else next(name for name, value in given.items() if value)
        about = [
            _equals(events.c[name] if name == leader else unindexed(conn, events.c[name]), value)
            for name, value in given.items()
        ]
        if given:
            about.append(IS_ERROR)
        if wanted.trace_key:
            about += with_trace_key(wanted.trace_key)
        found.append(errors.c.id.in_(select(events.c.id).where(*about)))
    if wanted.action_id is not None:
        acted = select(t.action_errors.c.error_id).where(t.action_errors.c.action_id == wanted.action_id)
        found.append(errors.c.id.in_(acted))
    return found


def _tracing(wanted: Filter) -> dict[str, str]:
    return {name: value for name in _TRACING if (value := getattr(wanted, name)) is not None}


def _leads_to_events(wanted: Filter) -> bool:
    """No index holds the events that lack a value."""
    return bool(wanted.trace_key) or any(_tracing(wanted).values())


def with_trace_key(key: str) -> list[Condition]:
    """The events with this whole key, shown or full, and those about the children of the record with it."""
    keys = events.c.trace_key, events.c.record_key
    cut = [func.substr(column, 1, SHOWN) for column in keys] if len(key) == SHOWN else keys
    return [events.c.lookup_key.in_(lookup_keys(key)), or_(*(column == key for column in cut))]
