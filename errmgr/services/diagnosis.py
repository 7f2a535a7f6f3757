"""One cause in depth: its counts, its trend, and what a sample of its errors has in common."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from errmgr.domain.causes import masked_values
from errmgr.domain.diagnosis import CommonField, MaskedSlot, Specimen, common_fields, masked_slots
from errmgr.domain.events import Event, parse_event
from errmgr.domain.shapes import Shape
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.causes import Cause, described, existing
from errmgr.services.context import Context
from errmgr.services.flows import key_rule
from errmgr.services.trends import DEFAULT_PERIOD, Trend, trend
from errmgr.store import causes, flows, samples
from errmgr.store.cohorts import unpack_tags
from errmgr.store.database import current_mark

SAMPLE = 200
# Masking is the slow part, so long messages are read from fewer errors.
_MESSAGE_CHARACTERS = 60_000


class Sample(Shape):
    status: str
    """`unresolved`, or `all` for a cause with nothing open or retrying."""
    errors: int
    messages: int
    """How many of those the masked values come from."""
    records: int
    """How many of those have a record or a child."""
    others: int
    """How many of the step's other records they were compared with."""


class CauseDetail(Cause):
    resolved: int
    chosen_classification: str | None
    mute_action_id: int | None
    assignees: dict[str, int]
    tags: dict[str, int]
    trend: Trend
    sample: Sample
    masked_values: list[MaskedSlot]
    common_fields: list[CommonField]
    as_of: str


def get_cause(ctx: Context, cause_id: int, period: str = DEFAULT_PERIOD) -> CauseDetail:
    with ctx.database.read() as conn:
        row = existing(conn, cause_id)
        (cause,) = described(conn, [cause_id])
        standing = cause.open + cause.retrying
        ids = samples.of_cause(conn, cause_id, ("open", "retrying") if standing else ("resolved",), SAMPLE)
        own = [parse_event(body) for body in samples.bodies(conn, ids)]
        other_ids = samples.of_others(conn, row.step_id, cause_id, ids, SAMPLE)
        others = [parse_event(body) for body in samples.bodies(conn, other_ids)]
        rule = key_rule(flows.settings_at(conn, row.flow), row.step)
        over_time = trend(conn, ctx.clock(), period, cause_id=cause_id)
        labels, mark = causes.labels(conn, cause_id), current_mark(conn)
    assignees: Counter[str] = Counter()
    tags: Counter[str] = Counter()
    for assignee, packed, size in labels:
        assignees.update({assignee: int(size)} if assignee else {})
        tags.update(dict.fromkeys(unpack_tags(packed), int(size)))
    stride = 1 + sum(len(event.message or "") for event in own) // _MESSAGE_CHARACTERS
    masked = [masked_values(event.message or "", event.record, event.child) for event in own[::stride]]
    ours, theirs = list(_specimens(own, rule)), list(_specimens(others, rule))
    return CauseDetail(
        **msgspec.structs.asdict(cause),
        resolved=cause.count - standing,
        chosen_classification=row.chosen_class,
        mute_action_id=row.mute_action_id,
        assignees=dict(assignees.most_common()),
        tags=dict(tags.most_common()),
        trend=over_time,
        sample=Sample("unresolved" if standing else "all", len(own), len(masked), len(ours), len(theirs)),
        masked_values=masked_slots(cause.title, masked),
        common_fields=common_fields(cause.title, masked, ours, theirs),
        as_of=str(mark),
    )


def _specimens(events: Sequence[Event], rule: KeyRule) -> Iterator[Specimen]:
    for event in events:
        child, children_at = event.child, None
        if path := rule.child_path(event.record, event.child_index, event.child):
            children_at = ".".join(map(str, path[:-1]))
            if child is None:
                child = event.record
                for part in path:
                    child = child[part]
        if event.record is not None or child is not None:
            yield Specimen(event.record, child, children_at)
