"""Removes events together with all that copies them or points to them. Expiry and erasure share this."""

from collections.abc import Collection

from sqlalchemy import Connection, Select, delete, select

from errmgr.store import remnants
from errmgr.store import tables as t
from errmgr.store.sql import among, fetch_ids, fetch_plain, given, unindexed
from errmgr.store.tables import errors, events
from errmgr.store.tables.rekeying import old_keys, old_states, rekeys
from errmgr.store.tables.retries import edits, retries, scheduled
from errmgr.store.tables.tracing import item_keys, items, raw_items
from errmgr.store.tallies import recounting

# Each event with the key of its item.
EXPORTS = events.join(t.steps, t.steps.c.id == events.c.step_id).join(
    item_keys,
    (item_keys.c.lookup_key == events.c.lookup_key)
    & (item_keys.c.flow_id == t.steps.c.flow_id)
    & (item_keys.c.record_key == events.c.record_key),
)


def remove_events(conn: Connection, ids: Collection[int], leaving_remnants: Collection[int] = ()) -> None:
    """Call it inside `database.change()`. `leaving_remnants` are some of the `ids`."""
    _remove_raw_items(conn, ids)
    for table in (t.action_errors, retries, scheduled, edits):
        conn.execute(delete(table).where(among(conn, table.c.error_id, ids)))
    for table, event_id in ((old_keys, old_keys.c.event_id), (old_states, old_states.c.error_id)):
        conn.execute(delete(table).where(table.c.rekey_id.in_(select(rekeys.c.id)), among(conn, event_id, ids)))
    with recounting(conn, ids):
        conn.execute(delete(errors).where(among(conn, errors.c.id, ids)))
    remnants.strip(conn, leaving_remnants)
    conn.execute(delete(events).where(among(conn, events.c.id, set(ids) - set(leaving_remnants))))


def exports_among(conn: Connection, ids: Collection[int]) -> Select[int, int]:
    """Rows of a key's id and an event's id."""
    query = select(item_keys.c.id.label("key_id"), events.c.id.label("event_id")).select_from(EXPORTS)
    return query.where(among(conn, events.c.id, ids), events.c.type == "exported")


def _remove_raw_items(conn: Connection, ids: Collection[int]) -> None:
    """An archived item goes with its last raw item, and a live one when it has none left."""
    pairs = conn.execute(exports_among(conn, ids)).all()
    if not pairs:
        return
    key_ids, raw_ids = ({pair[place] for pair in pairs} for place in (0, 1))
    of_keys = among(conn, raw_items.c.key_id, key_ids), raw_items.c.event_id <= max(raw_ids)
    conn.execute(delete(raw_items).where(*of_keys, among(conn, unindexed(conn, raw_items.c.event_id), raw_ids)))

    # A key's items are in the order of their last raw items, so the first later one bounds what has to be read.
    later = select(items.c.id).where(items.c.key_id == item_keys.c.id, items.c.last_raw_id > max(raw_ids))
    has_raws = select(1).where(raw_items.c.key_id == item_keys.c.id).exists()
    keys = select(*item_keys.c["id", "live_id"], later.order_by(items.c.id).limit(1).scalar_subquery(), has_raws)
    found = fetch_plain(conn, keys.where(among(conn, item_keys.c.id, key_ids)))
    if kept := [(key_id, bound or live_id) for key_id, live_id, bound, has in found if has]:
        bounds = given(conn, (items.c.key_id, items.c.id), kept)
        earlier = (items.c.key_id == bounds.c.key_id) & (items.c.id < bounds.c.id)
        archived = select(items.c.id).join_from(bounds, items, earlier).where(among(conn, items.c.last_raw_id, raw_ids))
        conn.execute(delete(items).where(among(conn, items.c.id, fetch_ids(conn, archived))))
    emptied = [key_id for key_id, _, _, has in found if not has]
    conn.execute(delete(items).where(among(conn, items.c.key_id, emptied)))
    conn.execute(delete(item_keys).where(among(conn, item_keys.c.id, emptied)))


def remove_empty_causes(conn: Connection, cause_ids: Collection[int], *, even_with_settings: bool = False) -> None:
    """Also tidies the others among these. A mute or a chosen class is meant for errors that are yet to come."""
    causes, cohorts, tallies, trends = t.causes, t.cohorts, t.tallies, t.trends
    theirs = among(conn, cohorts.c.cause_id, cause_ids)
    counted_none = trends.c.occurred == 0, trends.c.resolved == 0
    conn.execute(delete(trends).where(among(conn, trends.c.cause_id, cause_ids), *counted_none))
    conn.execute(
        delete(tallies).where(tallies.c.cohort_id.in_(select(cohorts.c.id).where(theirs)), tallies.c["count"] == 0)
    )

    is_empty = ~select(1).where(tallies.c.cohort_id == cohorts.c.id).exists()
    if empty := set(fetch_ids(conn, select(cohorts.c.id).where(theirs, is_empty))):
        # An undo moves errors back into these.
        for column in (t.action_errors.c.previous_cohort_id, old_states.c.cohort_id):
            empty -= set(conn.scalars(select(column).where(among(conn, column, empty)).distinct()))
        conn.execute(delete(cohorts).where(among(conn, cohorts.c.id, empty)))
    unused = [~select(1).where(cohorts.c.cause_id == causes.c.id).exists()]
    if not even_with_settings:
        unused += causes.c.muted_until.is_(None), causes.c.chosen_class.is_(None)
    conn.execute(delete(causes).where(among(conn, causes.c.id, cause_ids), *unused))
