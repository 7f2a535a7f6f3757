"""Keeps a key from earlier settings from matching another record's key under the present ones."""

from collections.abc import Mapping

from sqlalchemy import Connection

from errmgr.domain.events import parse_event
from errmgr.domain.trace_keys import KeyRule
from errmgr.store import event_bodies
from errmgr.store.history import StoredReport


def comparable(conn: Connection, stored: list[StoredReport], rules: Mapping[int, KeyRule]) -> list[StoredReport]:
    """An event that was keyed by another rule counts only if its step's rule gives its record the very same key.

    An error that another rule has settled never counts: it may have been resolved by what is now another record.
    """
    stale = {report.id: report for report in stored if report.key_rule != rules[report.step_id].signature}
    if not stale:
        return stored
    unsettled = [report.id for report in stale.values() if report.caught_by is None]
    for event_id, body in event_bodies.bodies(conn, unsettled):
        event, report = parse_event(body), stale[event_id]
        now = rules[report.step_id].identify(event.record, event.child_index, event.child, event.trace_key)
        if (now.lookup_key, now.record_key, now.child) == (report.lookup_key, report.record_key, report.child):
            del stale[event_id]
    return [report for report in stored if report.id not in stale]
