"""Finds and removes what is stored about one record."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection, Table, delete, func, or_, select, update

from errmgr.domain.text import digest
from errmgr.domain.trace_keys import lookup_keys, shown
from errmgr.store import removal
from errmgr.store import tables as t
from errmgr.store.errors import AnyRow
from errmgr.store.remnants import IS_WHOLE
from errmgr.store.sql import Condition, among, fetch_by_digest, fetch_ids, unindexed
from errmgr.store.tables import errors, events
from errmgr.store.tables.rekeying import old_keys, rekeys
from errmgr.store.tables.retries import edits, retries
from errmgr.store.tables.tracing import batch_steps, item_events, items


def _has_key(table: Table, key: str) -> Condition:
    # Never by its first 128 characters, as a filter may: those can be another record's too.
    return table.c.lookup_key.in_(lookup_keys(key)) & ((table.c.trace_key == key) | (table.c.record_key == key))


def keyed_events(conn: Connection, key: str, step_ids: Collection[int]) -> set[int]:
    """Those that have the key, or had it before they were re-keyed."""
    at_steps = select(events.c.id).where(among(conn, unindexed(conn, events.c.step_id), step_ids))
    rekeyed = events.c.id.in_(select(old_keys.c.event_id).where(_has_key(old_keys, key)))
    return {id_ for condition in (_has_key(events, key), rekeyed) for id_ in fetch_ids(conn, at_steps.where(condition))}


def keyed_otherwise(conn: Connection, signatures: Mapping[int, int | None]) -> Iterator[AnyRow]:
    """The id, step and body of each event that was keyed under other settings than its step has now."""
    for signature in set(signatures.values()):
        step_ids = [step_id for step_id, its_own in signatures.items() if its_own == signature]
        stale = among(conn, events.c.step_id, step_ids), events.c.key_rule.is_distinct_from(signature), IS_WHOLE
        query = select(*events.c["id", "step_id", "body"]).where(*stale)
        yield from conn.execute(query.execution_options(yield_per=100))


def other_keys(conn: Connection, key: str, ids: Collection[int]) -> set[tuple[int, str]]:
    """The other record keys that these events have or had, each with its step's id."""
    names = set(conn.execute(select(*events.c["step_id", "record_key"]).where(among(conn, events.c.id, ids))).all())
    earlier = select(events.c.step_id, old_keys.c.record_key).join_from(
        old_keys, events, events.c.id == old_keys.c.event_id
    )
    names.update(conn.execute(earlier.where(among(conn, old_keys.c.event_id, ids))).all())
    # A child's key leaves its record alone.
    return {(step_id, name) for step_id, name in names if name and shown(name) not in lookup_keys(key)}


def remnants_under(conn: Connection, others: Collection[tuple[int, str]]) -> set[int]:
    """A remnant has no record to key anew, so it is known by its key alone."""
    query = select(*events.c["id", "step_id", "record_key"]).where(
        events.c.lookup_key.is_not(None),
        among(conn, events.c.lookup_key, {shown(name) or "" for _, name in others}),
        ~IS_WHOLE,
    )
    return {id_ for id_, step_id, name in conn.execute(query) if (step_id, name) in others}


def all_rejects(conn: Connection, flow: str | None) -> Iterator[AnyRow]:
    """With a flow, also those that name none."""
    of_flow = [] if flow is None else [or_(t.rejects.c.flow == flow, t.rejects.c.flow.is_(None))]
    yield from conn.execute(select(t.rejects).where(*of_flow).execution_options(yield_per=100))


def all_views(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(select(t.saved_views)).all()


def remove_views(conn: Connection, ids: Collection[int]) -> None:
    conn.execute(delete(t.saved_views).where(among(conn, t.saved_views.c.id, ids)))


def actions_with_text(
    conn: Connection, flow: str | None, event_ids: Collection[int]
) -> Iterator[tuple[int, str, bool]]:
    """Each action's id and detail, and whether its errors are all among these events."""
    links = t.action_errors
    linked = select(links.c.action_id).where(among(conn, links.c.error_id, event_ids)).correlate(None)
    others = select(1).where(links.c.action_id == t.actions.c.id, ~among(conn, links.c.error_id, event_ids))
    wholly = set(fetch_ids(conn, select(t.actions.c.id).where(t.actions.c.id.in_(linked), ~others.exists())))
    of_flow = [] if flow is None else [or_(t.actions.c.flow == flow, t.actions.c.flow.is_(None))]
    for id_, detail in conn.execute(
        select(*t.actions.c["id", "detail"]).where(*of_flow).execution_options(yield_per=1_000)
    ):
        yield id_, detail, id_ in wholly


def counts(conn: Connection, ids: Collection[int]) -> dict[str, int]:
    def count(table: Table, *conditions: Condition) -> int:
        return conn.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    exports = removal.exports_among(conn, ids).subquery()
    return {
        "events": len(ids),
        "errors": count(errors, among(conn, errors.c.id, ids)),
        "unresolved": count(errors, among(conn, errors.c.id, ids), errors.c.resolved_at.is_(None)),
        "items": count(items, items.c.key_id.in_(select(exports.c.key_id))),
        "retries": count(retries, among(conn, retries.c.error_id, ids)),
        "edits": count(edits, among(conn, edits.c.error_id, ids)),
    }


def flows_of(conn: Connection, ids: Collection[int]) -> list[str]:
    steps = select(events.c.step_id).where(among(conn, events.c.id, ids))
    return sorted(conn.scalars(select(t.flows.c.name).join(t.steps).where(t.steps.c.id.in_(steps)).distinct()))


def remove(conn: Connection, ids: Collection[int]) -> None:
    """The events, and whatever was there for their sake alone. Call it inside `database.change()`."""
    exports = removal.exports_among(conn, ids).subquery()
    if uuids := conn.scalars(select(items.c.uuid).where(items.c.key_id.in_(select(exports.c.key_id)))).all():
        about = among(conn, item_events.c.uuid, uuids) | among(conn, item_events.c.into_uuid, uuids)
        conn.execute(delete(item_events).where(about))
    theirs = select(errors.c.cohort_id).where(among(conn, errors.c.id, ids))
    cause_ids = set(conn.scalars(select(t.cohorts.c.cause_id).where(t.cohorts.c.id.in_(theirs))))
    _remove_own_runs(conn, ids)
    removal.remove_events(conn, ids)
    removal.remove_empty_causes(conn, cause_ids, even_with_settings=True)
    conn.execute(update(rekeys).where(rekeys.c.phase == "done").values(after_key=""))


def _remove_own_runs(conn: Connection, ids: Collection[int]) -> None:
    """A listener may name a run or a batch after the one record in it."""
    query = select(*events.c["step_id", "batch_id"], t.runs.c.name).outerjoin(t.runs, t.runs.c.id == events.c.run_id)
    rows = conn.execute(query.where(among(conn, events.c.id, ids))).all()
    for table, place in ((batch_steps, 1), (t.runs, 2)):
        going = Counter((row[0], digest(row[place])) for row in rows if row[place])
        size = table.c.errors + table.c.successes + table.c.exported + table.c.ignored
        counted = select(*table.c["id", "step_id", "name_digest"], size)
        found = fetch_by_digest(conn, counted, table.c.name_digest, {name for _, name in going})
        own = {id_ for id_, step_id, name, total in found if 0 < going[step_id, name] >= total}
        if own and table is t.runs:
            # The outcome of a retry joins its error's run uncounted, so the sum alone could mislead.
            others = among(conn, errors.c.run_id, own), ~among(conn, errors.c.id, ids)
            own -= set(conn.scalars(select(errors.c.run_id).where(*others)))
        conn.execute(delete(table).where(among(conn, table.c.id, own)))
