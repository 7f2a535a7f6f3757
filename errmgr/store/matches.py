"""Finds the errors that a filter matches, each time by the quickest way."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Subquery,
    func,
    select,
    tuple_,
    union_all,
)

from errmgr.domain.filters import Filter, search_text
from errmgr.store import conditions, runs, search_index
from errmgr.store import tables as t
from errmgr.store.sql import IDS_AT_ONCE, Condition, among, fetch_ids, fetch_plain, is_sqlite, never_indexed, unindexed
from errmgr.store.tables import errors, tallies

# Up to this many matches are quicker to collect and sort than to find by walking back in time.
_FEW = 5_000
# Each of these gives a whole page, of which the best are kept.
_FEW_COHORTS = 8
_MOST_GATHERED = 20_000
_MOST_KEPT = 200_000

Position = tuple[int, int]
"""An error's time and id."""


class Matches:
    """The errors that a filter matches, within one snapshot."""

    def __init__(
        self, conn: Connection, wanted: Filter, as_of: int | None = None, worded: Condition | None = None
    ) -> None:
        """`worded` is a further condition on the errors' causes."""
        self._conn = conn
        self._filter = wanted
        self._as_of = as_of
        self._pointers = conditions.pointers(conn, wanted)
        self._steps = conditions.steps_of(wanted)
        self._cohorts = conditions.cohorts_of(conn, wanted, worded)

    def counts(self, *, by_reason: bool = False) -> Subquery:
        """Rows of cohort_id, cause_id, status and count, to be summed. No index has the reason, so it costs more."""
        return union_all(*(half._counts(by_reason) for half in self._halves)).subquery()

    def _counts(self, by_reason: bool) -> Select[*tuple[Any, ...]]:
        if self.tallied:
            query = select(*tallies.c["cohort_id", "cause_id", "status", "count"]).where(*self._tally_conditions)
            return query.add_columns(tallies.c.reason) if by_reason else query
        cause_id = select(t.cohorts.c.cause_id).where(t.cohorts.c.id == errors.c.cohort_id).scalar_subquery()
        query = select(errors.c.cohort_id, cause_id.label("cause_id"), errors.c.status, func.count().label("count"))
        group = errors.c["cohort_id", "status"]
        if by_reason:
            reason = errors.c.resolved_reason
            query = query.add_columns(func.coalesce(reason, "").label("reason")).group_by(reason)
        elif is_sqlite(self._conn) and self._found is None and len(self._checks) == len(self._times):
            # The index by cohort has all that is needed, in order. PostgreSQL would still look at each new row.
            return query.where(*self._by_cohort).group_by(*group)
        return query.where(*self._conditions()).group_by(*(unindexed(self._conn, column) for column in group))

    def total(self) -> int:
        return sum(half._total() for half in self._halves)

    def _total(self) -> int:
        if self.tallied:
            return self._extent[0]
        if self._found is not None:
            return len(self._found)
        return self._conn.execute(select(func.count()).select_from(errors).where(*self._conditions())).scalar_one()

    @cached_property
    def _halves(self) -> list["Matches"]:
        """Text that many errors hold is mostly in the wording of their causes. Those errors need not be read."""
        conn, wanted = self._conn, self._filter
        if not wanted.q or self._pointers or self._extent[0] <= _FEW:
            return [self]
        if (worded := conditions.in_wording(conn, search_text(wanted.q))) is None:
            return [self]
        textless = replace(wanted, q=None)
        sure = Matches(conn, textless, self._as_of, worded)
        if sure._extent[0] <= _FEW:
            return [self]
        if sure._extent[0] == self._extent[0]:
            return [Matches(conn, textless, self._as_of)]
        return [sure, Matches(conn, wanted, self._as_of, ~worded)]

    @property
    def tallied(self) -> bool:
        """Whether the counts need no look at the errors themselves."""
        return not (self._row_conditions or self._pointers)

    def stored_after(self, mark: int, at_most: int) -> int:
        """How many of the matches came in after the mark. It reads only those that did."""
        newer = select(errors.c.id).where(errors.c.id > mark, *self._row_by_row)
        return self._conn.execute(select(func.count()).select_from(newer.limit(at_most).subquery())).scalar_one()

    def ids(self) -> Sequence[int]:
        """In order. A great many take eight bytes each."""
        if self._found is not None:
            return sorted(self._found)
        if self._pointers or self._extent[0] <= IDS_AT_ONCE:
            return sorted(fetch_ids(self._conn, select(errors.c.id).where(*self._conditions())))
        ids, in_order = array("q"), select(errors.c.id).where(*self._row_by_row).order_by(errors.c.id)
        while part := fetch_ids(self._conn, in_order.where(errors.c.id > (ids[-1] if ids else 0)).limit(IDS_AT_ONCE)):
            ids.extend(sorted(part))
        return ids

    def among(self, ids: Collection[int]) -> list[int]:
        """Those of these errors that match."""
        return fetch_ids(self._conn, select(errors.c.id).where(among(self._conn, errors.c.id, ids), *self._row_by_row))

    def page(self, limit: int, after: Position | None = None, *, oldest_first: bool = False) -> list[Position]:
        """Newest first by default."""
        rows = [row for half in self._halves for row in half._pages(limit, after, oldest_first=oldest_first)]
        return sorted(rows, reverse=not oldest_first)[:limit]

    def _pages(self, limit: int, after: Position | None, *, oldest_first: bool) -> list[Position]:
        position = errors.c.occurred_at, errors.c.id
        query = select(*position).order_by(*(position if oldest_first else [c.desc() for c in position])).limit(limit)
        first_at, last_at = self._span
        # The bounds narrow too: SQLite starts from them, and would step over all the earlier pages.
        if after and oldest_first:
            query, first_at = query.where(tuple_(*position) > after), max(first_at, after[0])
        elif after:
            query, last_at = query.where(tuple_(*position) < after), min(last_at, after[0])
        walks = self._walks(errors.c.occurred_at.between(first_at, last_at), limit)
        return [(at, id_) for walk in walks for at, id_ in fetch_plain(self._conn, query.where(*walk))]

    def _walks(self, bounds: Condition, limit: int) -> Iterator[list[Condition]]:
        """Conditions that between them cover the matches. Each follows one index in order of time, or finds few."""
        conn, statuses = self._conn, self._filter.statuses
        if self._found is not None and (len(self._found) <= _FEW or self._pointers):
            yield [among(conn, errors.c.id, self._found)]
        elif self._suits_cohorts and self._extent[1] <= min(_FEW_COHORTS, 1 + _MOST_GATHERED // limit):
            pairs = select(tallies.c.cohort_id, tallies.c.status).where(*self._tally_conditions).distinct()
            for cohort_id, status in conn.execute(pairs).all():
                yield [errors.c.cohort_id == cohort_id, errors.c.status == status, bounds, *self._checks]
        else:
            for status in statuses:
                yield [errors.c.status == status, *self._placed, bounds, *self._checks]

    @cached_property
    def _found(self) -> list[int] | None:
        """All the matches, where collecting them once is quicker than looking for them again for each answer."""
        if self._extent[0] == 0:
            return []
        if not (self._pointers or self._filter.q or self._extent[0] <= _FEW):
            return None
        most = _MOST_KEPT if self._pointers or self._candidates is not None else _FEW
        found = fetch_ids(self._conn, select(errors.c.id).where(*self._search()).limit(most + 1))
        return found if len(found) <= most else None

    def _conditions(self) -> list[Condition]:
        return self._search() if self._found is None else [among(self._conn, errors.c.id, self._found)]

    def _search(self) -> list[Condition]:
        """Every condition, written so that the narrowest one leads."""
        if self._candidates is not None:
            return [among(self._conn, errors.c.id, self._candidates), *self._row_by_row]
        # For a text search, reading the table in order beats fetching a large part of it through an index.
        if self._pointers or (self._filter.q and self._extent[0] * 6 > self._stored):
            return self._row_by_row
        if self._suits_cohorts and self._extent[0] * 3 <= self._stored:
            return self._by_cohort
        return [errors.c.status.in_(self._filter.statuses), *self._placed, *self._bounds, *self._checks]

    @property
    def _by_cohort(self) -> list[Condition]:
        cohorts = errors.c.cohort_id.in_(select(tallies.c.cohort_id).where(*self._tally_conditions))
        return [cohorts, errors.c.status.in_(self._filter.statuses), *self._bounds, *self._checks]

    @property
    def _row_by_row(self) -> list[Condition]:
        """Every condition, for errors that are reached by their ids."""
        status = unindexed(self._conn, errors.c.status).in_(self._filter.statuses)
        return [status, *self._among_places(errors.c.step_id, never_indexed(errors.c.cohort_id)), *self._checks]

    @cached_property
    def _candidates(self) -> list[int] | None:
        if not self._filter.q or self._pointers or self._extent[0] <= _FEW:
            return None
        causes = select(tallies.c.cause_id).where(*self._tally_conditions) if self._is_narrowed else None
        return search_index.candidates(self._conn, search_text(self._filter.q), causes)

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
            began, ended = runs.span(self._conn, wanted.run_id)
            first_at, last_at = max(first_at, began), min(last_at, ended)
        if wanted.occurred_from is not None:
            first_at = max(first_at, wanted.occurred_from)
        if wanted.occurred_to is not None:
            last_at = min(last_at, wanted.occurred_to - 1)
        return first_at, last_at

    @cached_property
    def _tally_conditions(self) -> list[Condition]:
        counted = [tallies.c["count"] > 0, tallies.c.status.in_(self._filter.statuses)]
        if self._filter.resolved_reason:
            counted.append(tallies.c.reason.in_(self._filter.resolved_reason))
        return counted + self._among_places(tallies.c.step_id, tallies.c.cohort_id)

    @property
    def _is_narrowed(self) -> bool:
        return self._steps is not None or self._cohorts is not None

    @property
    def _suits_cohorts(self) -> bool:
        """The index by cohort has few columns. For a run, say, the one by time saves a look at each row."""
        wanted = self._filter
        has_own_index = (
            wanted.trace_key == "" or (wanted.run_id, wanted.resolved_from, wanted.resolved_to) != (None,) * 3
        )
        return self._is_narrowed and (self._extent[0] <= _FEW or not has_own_index)

    @property
    def _placed(self) -> list[Condition]:
        return self._among_places(errors.c.step_id, unindexed(self._conn, errors.c.cohort_id))

    def _among_places(self, step_id: ColumnElement[int], cohort_id: ColumnElement[int]) -> list[Condition]:
        pairs = (step_id, self._steps), (cohort_id, self._cohorts)
        return [column.in_(ids) for column, ids in pairs if ids is not None]

    @property
    def _checks(self) -> list[Condition]:
        """Everything but status and cohort."""
        reasons = self._filter.resolved_reason
        return [*self._row_conditions, *self._pointers, *([errors.c.resolved_reason.in_(reasons)] if reasons else [])]

    @cached_property
    def _row_conditions(self) -> list[Condition]:
        """What the tallies cannot answer."""
        return [*self._times, *conditions.on_errors(self._conn, self._filter, self._as_of)]

    @cached_property
    def _times(self) -> list[Condition]:
        """Without those that the tallies show to be true of every match, as "the last 24 hours" often is."""
        start, end = self._filter.occurred_from, self._filter.occurred_to
        occurred_at = unindexed(self._conn, errors.c.occurred_at)
        since = [occurred_at >= start] if start is not None and start > self._extent[2] else []
        return [*since, occurred_at < end] if end is not None and end <= self._extent[3] else since
