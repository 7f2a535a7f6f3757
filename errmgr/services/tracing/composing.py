"""Tracing's part in applying events: origins, batch and trace IDs, and canonical items."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection

from errmgr.domain.events import Event
from errmgr.domain.items import Composer, Item, Raw, new_uuid
from errmgr.domain.origins import ORIGIN_COLUMNS, own_origin
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.retries.outcomes import Reply
from errmgr.services.tracing.item_log import ItemLog
from errmgr.store import errors
from errmgr.store import tables as t
from errmgr.store.arrivals import Arrival
from errmgr.store.tracing import items
from errmgr.store.tracing.items import Key


def fill_in(event: Event, rule: KeyRule, data_set: str | None) -> None:
    """Gives an event what its record and its flow say about where it came from."""
    own = own_origin(event.record)
    if own is None and (event.child is not None or event.child_index is not None):
        own = own_origin(_child(event, rule))
    if own or data_set:
        event.origin = {**({"dataSetId": data_set} if data_set else {}), **(own or {}), **(event.origin or {})}
    if event.type == "exported":
        event.batch_id, event.trace_id = event.batch_id or event.run_id, event.trace_id or new_uuid()


def _child(event: Event, rule: KeyRule) -> object:
    if event.child is not None or event.child_index is None:
        return event.child
    children = rule.children(event.record)
    return children[event.child_index] if event.child_index < len(children) else None


def composition_units(arrivals: Iterable[Arrival]) -> list[list[Arrival]]:
    """The arrivals in order, each alone, except that a composition group stays together."""
    units: defaultdict[object, list[Arrival]] = defaultdict(list)
    for place, arrival in enumerate(arrivals):
        key = arrival.identity.record_key
        units[(arrival.request_id, arrival.event.flow, key) if arrival.shape and key else place].append(arrival)
    return list(units.values())


def compose(conn: Connection, arrivals: Sequence[Arrival], now: int) -> ItemLog | None:
    """Composes the raw items, and gives other events the IDs of their record's item. The arrivals have their ids."""
    flows = items.flows_by_step(conn, {arrival.step_id for arrival in arrivals})
    exporting = {flows[arrival.step_id][0] for arrival in arrivals if arrival.shape}
    traced = {step_id: flow_id for step_id, (flow_id, has_items) in flows.items() if has_items or flow_id in exporting}
    if not traced:
        return None
    keyed = [
        (arrival, (traced[arrival.step_id], name))
        for arrival in arrivals
        if arrival.step_id in traced and (name := arrival.identity.record_key)
    ]
    before = items.live(conn, {key for _, key in keyed})
    live = dict(before)
    last_item, last_action, last_event = items.counters(conn) if exporting else (0, 0, 0)
    composer, raws = Composer(last_item, last_action), []
    log = ItemLog(conn, {key: a.settings for a, key in keyed if a.settings.item_logging}, before)

    for _, pairs in groupby(keyed, lambda pair: pair[0].request_id):
        groups: defaultdict[Key, list[Arrival]] = defaultdict(list)
        waiting = []
        for arrival, key in pairs:
            if arrival.shape:
                groups[key].append(arrival)
            elif key in live and key not in groups:
                # It came before any export of its record in this request, so it is about an earlier one.
                _inherit(arrival.event, live[key])
            else:
                waiting.append((arrival, key))
        for key, group in groups.items():
            members = [Raw(a.occurred_at, a.id, a.event.batch_id, a.event.trace_id) for a in group]
            with_events = group[0].settings.item_events
            item = live[key] = composer.compose(key[0], members, live.get(key), with_events=with_events)
            raws += [(item.key_id, a.id, a.occurred_at, a.shape or b"") for a in group]
        for arrival, key in waiting:
            if key in live:
                _inherit(arrival.event, live[key])

    if composer.items:
        items.add(conn, composer.items, raws, composer.archivals, last_event, now)
        items.set_live(conn, before, live)
    log.note(composer.items, live)
    return log


def _inherit(event: Event, item: Item) -> None:
    if event.batch_id is None and event.trace_id is None:
        event.batch_id, event.trace_id = item.batch_id, item.trace_id


def carry_over(conn: Connection, replies: Sequence[Reply]) -> None:
    """A retry's outcome is from the same batch and origin as its error, also where that had them filled in."""
    own = [reply for reply in replies if reply.own]
    sources = {row.id: row for row in errors.listed(conn, [reply.retry.error_id for reply in own])}
    stored_origin = attrgetter(*t.ORIGIN_COLUMNS)
    for arrival, retry, *_ in own:
        event, source = arrival.event, sources[retry.error_id]
        if event.batch_id is None and event.trace_id is None:
            event.batch_id, event.trace_id = source.batch_id, source.trace_id
        origin = {field: value for field, value in zip(ORIGIN_COLUMNS, stored_origin(source), strict=True) if value}
        event.origin = origin | (event.origin or {}) or None
