"""Turns a filter into queries."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Subquery, func, literal_column, or_, select, tuple_

from errmgr.domain.filters import Filter, search_text
from errmgr.domain.trace_keys import SHOWN, lookup_keys
from errmgr.store import runs, search_index
from errmgr.store import tables as t
from errmgr.store.cohorts import CLASSIFICATION, WITH_PLACES, pack_tags
from errmgr.store.sql import Condition, among, contains, fetch_ids, unindexed
from errmgr.store.tables import errors, events, tallies

# Up to this many matches are quicker to collect and sort than to find by walking back in time.
_FEW = 5_000
_FEW_COHORTS = 8
_MOST_KEPT = 200_000
# From the narrowest to the widest.
_TRACING = (
    *("origin_row_identity", "trace_id", "batch_id"),
    *("origin_column_id", "origin_id", "trans_generator_id", "data_set_id"),
)
# Spelt out and not bound, so that the planner sees that the partial indexes apply.
IS_ERROR = events.c.type == literal_column("'error'")

Position = tuple[int, int]
"""An error's time and id."""


def _equals(column: ColumnElement[Any], value: str) -> Condition:
    return column == value if value else column.is_(None)


class Matches:
    """The errors that a filter matches, within one snapshot."""

    def __init__(self, conn: Connection, wanted: Filter, as_of: int | None = None) -> None:
        self._conn = conn
        self._filter = wanted
        self._as_of = as_of

    def counts(self) -> Subquery:
        """Rows of cohort_id, status, reason, count, first_at and last_at. The times may be wider than the matches."""
        if self.tallied:
            return select(tallies).where(*self._tally_conditions).subquery()
        reason = errors.c.resolved_reason
        times = func.min(errors.c.occurred_at).label("first_at"), func.max(errors.c.occurred_at).label("last_at")
        columns = errors.c.cohort_id, errors.c.status, func.coalesce(reason, "").label("reason")
        query = select(*columns, func.count().label("count"), *times).where(*self._conditions())
        # An index would give the groups in order, but a text search would then fetch every row through it.
        group = [unindexed(self._conn, c) if self._filter.q else c for c in (errors.c.status, errors.c.cohort_id)]
        return query.group_by(*group, reason).subquery()

    def total(self) -> int:
        if self.tallied:
            return self._extent[0]
        if self._found is not None:
            return len(self._found)
        return self._conn.execute(select(func.count()).select_from(errors).where(*self._conditions())).scalar_one()

    @property
    def tallied(self) -> bool:
        """Whether the counts need no look at the errors themselves."""
        return not (self._row_conditions or self._pointers)

    def stored_after(self, mark: int, at_most: int) -> int:
        """How many of the matches came in after the mark. It reads only those that did."""
        status = unindexed(self._conn, errors.c.status).in_(self._filter.statuses)
        newer = select(errors.c.id).where(errors.c.id > mark, status, *self._in_cohorts(indexed=False), *self._checks)
        return self._conn.execute(select(func.count()).select_from(newer.limit(at_most).subquery())).scalar_one()

    def ids(self) -> list[int]:
        if self._found is not None:
            return sorted(self._found)
        return sorted(fetch_ids(self._conn, select(errors.c.id).where(*self._conditions())))

    def among(self, ids: Collection[int]) -> list[int]:
        """Those of these errors that match."""
        status = unindexed(self._conn, errors.c.status).in_(self._filter.statuses)
        conditions = among(self._conn, errors.c.id, ids), status, *self._in_cohorts(indexed=False), *self._checks
        return list(self._conn.scalars(select(errors.c.id).where(*conditions)))

    def stream_ids(self) -> Iterator[int]:
        """In no order, and never all in memory."""
        query = select(errors.c.id).where(*self._conditions()).execution_options(yield_per=10_000)
        for part in self._conn.scalars(query).partitions():
            yield from part

    def page(self, limit: int, after: Position | None = None, *, oldest_first: bool = False) -> list[Position]:
        """Newest first by default."""
        position = errors.c.occurred_at, errors.c.id
        query = select(*position).order_by(*(position if oldest_first else [c.desc() for c in position])).limit(limit)
        first_at, last_at = self._span
        # The bounds narrow too: SQLite starts from them, and would step over all the earlier pages.
        if after and oldest_first:
            query, first_at = query.where(tuple_(*position) > after), max(first_at, after[0])
        elif after:
            query, last_at = query.where(tuple_(*position) < after), min(last_at, after[0])
        walks = self._walks(errors.c.occurred_at.between(first_at, last_at))
        rows = [(at, id_) for walk in walks for at, id_ in self._conn.execute(query.where(*walk))]
        return sorted(rows, reverse=not oldest_first)[:limit]

    def _walks(self, bounds: Condition) -> Iterator[list[Condition]]:
        """Conditions that between them cover the matches. Each follows one index in order of time, or finds few."""
        conn, statuses = self._conn, self._filter.statuses
        if self._found is not None and len(self._found) <= _FEW:
            yield [among(conn, errors.c.id, self._found)]
        elif self._cohort_conditions and self._extent[1] <= _FEW_COHORTS:
            pairs = select(tallies.c.cohort_id, tallies.c.status).where(*self._tally_conditions).distinct()
            for cohort_id, status in conn.execute(pairs).all():
                yield [errors.c.cohort_id == cohort_id, errors.c.status == status, *self._checks]
        else:
            for status in statuses:
                yield [errors.c.status == status, *self._in_cohorts(indexed=False), bounds, *self._checks]

    @cached_property
    def _found(self) -> list[int] | None:
        """All the matches, where collecting them once is quicker than looking for them again for each answer."""
        if self._extent[0] == 0:
            return []
        if not (self._pointers or self._filter.q or self._extent[0] <= _FEW):
            return None
        most = _FEW if self._candidates is None else _MOST_KEPT
        found = fetch_ids(self._conn, select(errors.c.id).where(*self._search()).limit(most + 1))
        return found if len(found) <= most else None

    def _conditions(self) -> list[Condition]:
        return self._search() if self._found is None else [among(self._conn, errors.c.id, self._found)]

    def _search(self) -> list[Condition]:
        """Every condition, written so that the narrowest one leads."""
        conn, statuses = self._conn, self._filter.statuses
        any_status = unindexed(conn, errors.c.status).in_(statuses)
        if self._candidates is not None:
            return [errors.c.id.in_(self._candidates), any_status, *self._in_cohorts(indexed=False), *self._checks]
        # For a text search, reading the table in order beats fetching a large part of it through an index.
        if self._pointers or (self._filter.q and self._extent[0] * 3 > self._stored):
            return [any_status, *self._in_cohorts(indexed=False), *self._checks]
        return [errors.c.status.in_(statuses), *self._in_cohorts(indexed=True), *self._bounds, *self._checks]

    @cached_property
    def _candidates(self) -> CompoundSelect[int] | None:
        if not self._filter.q or self._pointers or self._extent[0] <= _FEW:
            return None
        return search_index.candidates(self._conn, search_text(self._filter.q))

    @cached_property
    def _stored(self) -> int:
        return int(self._conn.scalar(select(func.sum(tallies.c["count"]))) or 0)

    @cached_property
    def _extent(self) -> tuple[int, int, int, int]:
        """From the tallies alone: at most how many errors match, in how many groups, and between which times."""
        sums = func.sum(tallies.c["count"]), func.count(), func.min(tallies.c.first_at), func.max(tallies.c.last_at)
        total, groups, first_at, last_at = self._conn.execute(select(*sums).where(*self._tally_conditions)).one()
        return int(total or 0), groups, first_at or 0, last_at or 0

    @property
    def _bounds(self) -> list[Condition]:
        return [errors.c.occurred_at.between(*self._span)]

    @cached_property
    def _span(self) -> tuple[int, int]:
        _, _, first_at, last_at = self._extent
        wanted = self._filter
        if wanted.run_id:
            span = select(func.min(t.runs.c.first_at), func.max(t.runs.c.last_at))
            began, ended = self._conn.execute(span.where(t.runs.c.id.in_(runs.named(wanted.run_id)))).one()
            first_at, last_at = max(first_at, began or 0), min(last_at, ended or 0)
        if wanted.occurred_from is not None:
            first_at = max(first_at, wanted.occurred_from)
        if wanted.occurred_to is not None:
            last_at = min(last_at, wanted.occurred_to - 1)
        return first_at, last_at

    @cached_property
    def _tally_conditions(self) -> list[Condition]:
        conditions = [tallies.c["count"] > 0, tallies.c.status.in_(self._filter.statuses)]
        if self._filter.resolved_reason:
            conditions.append(tallies.c.reason.in_(self._filter.resolved_reason))
        if self._cohort_conditions:
            conditions.append(tallies.c.cohort_id.in_(self._cohorts))
        return conditions

    @property
    def _cohorts(self) -> Any:
        return select(t.cohorts.c.id).select_from(WITH_PLACES).where(*self._cohort_conditions).correlate(None)

    def _in_cohorts(self, *, indexed: bool) -> list[Condition]:
        column = errors.c.cohort_id if indexed else unindexed(self._conn, errors.c.cohort_id)
        return [column.in_(self._cohorts)] if self._cohort_conditions else []

    @cached_property
    def _cohort_conditions(self) -> list[Condition]:
        wanted = self._filter
        texts = (
            (t.flows.c.name, wanted.flow),
            (t.steps.c.name, wanted.step),
            (t.causes.c.code, wanted.code),
            (t.cohorts.c.source, wanted.source),
            (t.cohorts.c.assignee, wanted.assignee),
            (CLASSIFICATION, wanted.classification),
        )
        conditions = [_equals(column, value) for column, value in texts if value is not None]
        if wanted.cause_id is not None:
            conditions.append(t.causes.c.id == wanted.cause_id)
        if wanted.tag is not None:
            tags = t.cohorts.c.tags
            conditions.append(contains(self._conn, tags, pack_tags([wanted.tag])) if wanted.tag else tags == "")
        return conditions

    @property
    def _checks(self) -> list[Condition]:
        """Everything but status and cohort."""
        reasons = self._filter.resolved_reason
        return [*self._row_conditions, *self._pointers, *([errors.c.resolved_reason.in_(reasons)] if reasons else [])]

    @cached_property
    def _row_conditions(self) -> list[Condition]:
        """What the tallies cannot answer."""
        conn, wanted = self._conn, self._filter
        conditions: list[Condition] = []
        if wanted.run_id is not None:
            conditions.append(
                errors.c.run_id.in_(runs.named(wanted.run_id)) if wanted.run_id else errors.c.run_id.is_(None)
            )
        occurred_at = unindexed(conn, errors.c.occurred_at)
        for column, start, end in (
            (occurred_at, wanted.occurred_from, wanted.occurred_to),
            (errors.c.resolved_at, wanted.resolved_from, wanted.resolved_to),
        ):
            conditions += [] if start is None else [column >= start]
            conditions += [] if end is None else [column < end]
        if wanted.trace_key == "":
            conditions.append(errors.c.lookup_key.is_(None))
        if wanted.q:
            conditions.append(contains(conn, errors.c.search_text, search_text(wanted.q)))
        if self._as_of is not None:
            conditions.append(unindexed(conn, errors.c.id) <= self._as_of)
            conditions.append(func.coalesce(errors.c.reopened_mark, 0) <= self._as_of)
            if wanted.assignee is not None or wanted.tag is not None:
                conditions.append(func.coalesce(errors.c.labelled_mark, 0) <= self._as_of)
        return conditions

    @cached_property
    def _pointers(self) -> list[Condition]:
        """Conditions that name their errors by id, through another table."""
        wanted = self._filter
        given = {name: value for name in _TRACING if (value := getattr(wanted, name)) is not None}
        leader = None if wanted.trace_key else next((name for name, value in given.items() if value), None)
        about = [
            _equals(events.c[name] if name == leader else unindexed(self._conn, events.c[name]), value)
            for name, value in given.items()
        ]
        if given:
            about.append(IS_ERROR)
        if wanted.trace_key:
            about += with_trace_key(wanted.trace_key)
        conditions = [errors.c.id.in_(select(events.c.id).where(*about))] if about else []
        if wanted.action_id is not None:
            acted = select(t.action_errors.c.error_id).where(t.action_errors.c.action_id == wanted.action_id)
            conditions.append(errors.c.id.in_(acted))
        return list(conditions)


def with_trace_key(key: str) -> list[Condition]:
    """The events with this whole key, shown or full, and those about the children of the record with it."""
    keys = events.c.trace_key, events.c.record_key
    cut = [func.substr(column, 1, SHOWN) for column in keys] if len(key) == SHOWN else keys
    return [events.c.lookup_key.in_(lookup_keys(key)), or_(*(column == key for column in cut))]
