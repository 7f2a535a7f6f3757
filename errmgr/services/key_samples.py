"""Bounded samples of a flow's recent records, for judging keys and trying templates."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.events import Event, parse_event
from errmgr.domain.filters import Filter
from errmgr.domain.key_health import Keyed, Sighting
from errmgr.domain.masking import mask_body, stand_in
from errmgr.domain.problems import NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.trace_keys import Identity, KeyRule, shown
from errmgr.services.context import Context
from errmgr.store import event_bodies, flows
from errmgr.store.errors import AnyRow
from errmgr.store.matches import Matches

MOST_BYTES = 1024 * 1024
RECENT_RECORDS = 12
_RECENT_BYTES = 256 * 1024


class Sampled(NamedTuple):
    row: AnyRow
    event: Event

    def identity(self, rule: KeyRule) -> Identity:
        event = self.event
        return rule.identify(event.record, event.child_index, event.child, event.trace_key)

    def keyed(self, rule: KeyRule) -> Keyed:
        return Sighting(self.row.id, self.event.record, self.event.run_id), self.identity(rule)


class RecentRecord(Shape):
    event_id: int
    step: str
    trace_key: str | None
    json: str
    """As text, so that no digit of a long number is lost on the way."""


class RecentRecords(Shape):
    records: list[RecentRecord]


def steps_of(conn: Connection, flow: str) -> dict[str, int]:
    if flows.flow_id(conn, flow) is None:
        raise NotFound(f"There is no flow named {flow!r}.")
    return {step: step_id for (_, step), step_id in flows.step_ids(conn, [flow]).items()}


def newest(conn: Connection, wanted: Filter, limit: int) -> list[int]:
    return [id_ for _, id_ in Matches(conn, wanted).page(limit)]


def read(conn: Connection, ids: Iterable[int], most_bytes: int | None = MOST_BYTES) -> list[Sampled]:
    rows = event_bodies.read(conn, list(dict.fromkeys(ids)), most_bytes)
    # Anyone may try a template on these, and it could spell a secret out.
    return [Sampled(row, parse_event(mask_body(row.body, stand_in))) for row in rows]


def recent_records(ctx: Context, flow: str) -> RecentRecords:
    with ctx.database.read() as conn:
        others = event_bodies.recent_events(conn, steps_of(conn, flow).values(), RECENT_RECORDS)
        sample = read(conn, newest(conn, Filter(flow=flow, status="all"), 3 * RECENT_RECORDS) + others, _RECENT_BYTES)
    records: dict[str, RecentRecord] = {}
    for row, event in sample:
        if event.record is not None and len(records) < RECENT_RECORDS:
            text = jsontext.dumps(jsontext.loads_exact(mask_body(row.body))["record"], indent=2)
            records.setdefault(text, RecentRecord(row.id, event.step, shown(row.trace_key), text))
    return RecentRecords(list(records.values()))
