"""Bounded samples of a cause's errors, and of the other events at its step. The same data gives the same sample."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, select

from errmgr.domain.masking import mask_body
from errmgr.store import event_bodies
from errmgr.store.database import current_mark
from errmgr.store.sql import Condition, among, fetch_ids, unindexed
from errmgr.store.tables import causes, cohorts, errors, events, tallies

# Multiples of the golden ratio spread evenly, and never fall into step with data that repeats every nth row.
_GOLDEN = (5**0.5 - 1) / 2
_PRIME = 2**31 - 1
# Fetching a row by its id costs about as much as passing this many in an index.
_LOOKUP_COST = 25
_PROBES = 1_000
# Reading stops at _BYTES, but goes on to _MOST_BYTES where that would leave fewer than _FEWEST events.
_BYTES = 400_000
_MOST_BYTES = 2_000_000
_FEWEST = 12


def of_cause(conn: Connection, cause_id: int, statuses: Sequence[str], size: int) -> list[int]:
    return _of_causes(conn, causes.c.id == cause_id, statuses, size)


def of_others(conn: Connection, step_id: int, cause_id: int, own: Sequence[int], size: int) -> list[int]:
    """The step's successes and its errors of other causes. `own` is the cause's sample.

    No index leads from a step to its successes, so this tries ids: all over, then where the step is known to be busy.
    """
    if not own:
        return []
    other_cause = errors.c.cohort_id.not_in(select(cohorts.c.id).where(cohorts.c.cause_id == cause_id))
    query = select(events.c.id).outerjoin_from(events, errors, errors.c.id == events.c.id)
    query = query.where(unindexed(conn, events.c.step_id) == step_id, (events.c.type == "success") | other_cause)
    found: set[int] = set()
    for tried in (
        _spread(1, current_mark(conn), _PROBES),
        _spread(min(own) - size, max(own) + size, _PROBES),
        {error_id + offset for error_id in own for offset in (-7, -1, 1, 7)},
    ):
        found.update(conn.scalars(query.where(among(conn, events.c.id, tried))))
        if len(found) >= size // 2:
            break
    else:
        siblings = (causes.c.step_id == step_id) & (causes.c.id != cause_id)
        found.update(_of_causes(conn, siblings, ("open", "retrying", "resolved"), size // 2))
    return _evenly_ordered(found)[:size]


def bodies(conn: Connection, ids: Sequence[int]) -> list[bytes]:
    """The events, masked. Where they are large, only the first of them."""
    rows = conn.execute(select(events.c.id, event_bodies.BODY_SIZE).where(among(conn, events.c.id, ids)))
    size_of = {event_id: size for event_id, size in rows}  # noqa: C416
    sizes = [(event_id, size_of[event_id]) for event_id in ids]
    chosen = max(event_bodies.within(sizes, _BYTES), event_bodies.within(sizes[:_FEWEST], _MOST_BYTES), key=len)
    return [mask_body(body) for _, body in sorted(event_bodies.bodies(conn, chosen))]


def _of_causes(conn: Connection, which: Condition, statuses: Sequence[str], size: int) -> list[int]:
    # As values, so that PostgreSQL's planner sees how many errors they have.
    cohort_ids = fetch_ids(conn, select(cohorts.c.id).join_from(cohorts, causes).where(which))
    counted = among(conn, tallies.c.cohort_id, cohort_ids), tallies.c.status.in_(statuses)
    total = int(conn.scalar(select(func.sum(tallies.c["count"])).where(*counted)) or 0)
    if not total:
        return []
    share, newest = 1.5 * size / total, current_mark(conn)
    if share * newest * _LOOKUP_COST < total:
        # So many of all events are wanted ones that trying ids finds enough of them sooner than the index would.
        conditions = [
            among(conn, errors.c.id, _spread(1, newest, int(share * newest))),
            among(conn, unindexed(conn, errors.c.cohort_id), cohort_ids),
            unindexed(conn, errors.c.status).in_(statuses),
        ]
    else:
        conditions = [among(conn, errors.c.cohort_id, cohort_ids), errors.c.status.in_(statuses)]
        if share < 1:
            conditions.append(errors.c.id % _PRIME * int(_GOLDEN * _PRIME) % _PRIME < int(share * _PRIME))
    return _evenly_ordered(conn.scalars(select(errors.c.id).where(*conditions)).all())[:size]


def _spread(first: int, last: int, count: int) -> set[int]:
    span = last - first + 1
    if span <= count:
        return set(range(first, last + 1))
    return {first + int(number * _GOLDEN % 1 * span) for number in range(count)}


def _evenly_ordered(ids: Collection[int]) -> list[int]:
    """In an order such that the first few, however many, are spread over all of them."""
    return [id_ for _, id_ in sorted((place * _GOLDEN % 1, id_) for place, id_ in enumerate(sorted(ids)))]
