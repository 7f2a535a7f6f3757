"""What other settings would do to a flow's recent records and open errors. Stores nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from errmgr.domain.filters import Filter
from errmgr.domain.key_health import SharedKey, shared_keys
from errmgr.domain.key_settings import matrix_row
from errmgr.domain.resolution import Report, settle
from errmgr.domain.settings import FlowSettings
from errmgr.domain.shapes import Shape
from errmgr.domain.trace_keys import KeyRule, shown
from errmgr.services import key_samples
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule
from errmgr.services.key_health import EXAMPLES
from errmgr.services.key_samples import Sampled
from errmgr.store import event_bodies, flows
from errmgr.store.matches import Matches

OPEN_SAMPLE = 1_000
RECORD_SAMPLE = 300
_NOT_ERRORS = 100


class Proposal(Shape):
    flow: str
    settings: FlowSettings
    count_all: bool = False
    """Counts the duplicates among all open errors, however long that takes."""


class KeyChange(Shape):
    event_id: int
    before: str | None
    after: str | None


class StepImpact(Shape):
    step: str
    matrix_row: int
    sampled: int
    changed: int
    blank: int
    blank_before: int
    blank_reason: str | None
    sent_keys: int
    """Events that bring their own traceKey, which no export template replaces."""
    shared: int
    shared_keys: list[SharedKey]
    examples: list[KeyChange]


class Impact(Shape):
    steps: list[StepImpact]
    """The steps whose keys would be derived in another way, and that have recent events."""
    open: int
    examined: int
    duplicates: int
    """Among the `examined`, which are the newest. Where those are not all, there are at least this many."""


def impact(ctx: Context, proposal: Proposal) -> Impact:
    flow, settings = proposal.flow, proposal.settings
    settings.check()
    with ctx.database.read() as conn:
        step_ids, present = key_samples.steps_of(conn, flow), flows.settings_at(conn, flow)
        rules = {step: KeyRule(settings.export, settings.step(step)) for step in step_ids}
        rules = {step: rule for step, rule in rules.items() if rule.signature != key_rule(present, step).signature}
        if not rules:
            return Impact([], 0, 0, 0)
        only = next(iter(rules)) if len(rules) == 1 else None
        recent = key_samples.newest(conn, Filter(flow=flow, step=only, status="all"), RECORD_SAMPLE)
        recent += event_bodies.recent_events(conn, [step_ids[step] for step in rules], _NOT_ERRORS)
        by_step = defaultdict(list)
        for sampled in key_samples.read(conn, recent):
            by_step[sampled.event.step].append(sampled)
        unresolved = Filter(flow=flow, step=only, status="unresolved")
        examined, duplicates = _duplicates(_standing(conn, unresolved, proposal.count_all), rules)
        total = Matches(conn, unresolved).total()
    steps = [_step(step, settings, rules[step], by_step[step]) for step in rules if by_step[step]]
    return Impact(steps, total, examined, duplicates if settings.auto_resolve else 0)


def _standing(conn: Connection, unresolved: Filter, count_all: bool) -> Iterator[Sampled]:
    # An error that a person resolved still supersedes the earlier ones of its record.
    by_people = Filter(unresolved.flow, unresolved.step, "resolved", resolved_reason=("manual", "muted", "cleared"))
    if count_all:
        ids = [*Matches(conn, unresolved).ids(), *Matches(conn, by_people).ids()]
        for start in range(0, len(ids), RECORD_SAMPLE):
            yield from key_samples.read(conn, ids[start : start + RECORD_SAMPLE], None)
    else:
        ids = key_samples.newest(conn, unresolved, OPEN_SAMPLE) + key_samples.newest(conn, by_people, RECORD_SAMPLE)
        yield from key_samples.read(conn, ids)


def _duplicates(standing: Iterable[Sampled], rules: Mapping[str, KeyRule]) -> tuple[int, int]:
    """How many unresolved errors there are, and how many of them the table would supersede."""
    records: defaultdict[object, list[Report]] = defaultdict(list)
    unresolved = set()
    for sampled in standing:
        row, event = sampled
        if row.status != "resolved":
            unresolved.add(row.id)
        if row.caught_by is None and event.step in rules and (new := sampled.identity(rules[event.step])).trace_key:
            report = Report(row.occurred_at, row.id, True, new.child, event.attempt_id)
            records[event.step, new.lookup_key, new.record_key].append(report)
    duplicates = 0
    for reports in records.values():
        if len(reports) > 1:
            settle(reports)
            duplicates += sum(report.reason is not None and report.id in unresolved for report in reports)
    return len(unresolved), duplicates


def _step(step: str, settings: FlowSettings, rule: KeyRule, sample: Sequence[Sampled]) -> StepImpact:
    keyed = [sampled.keyed(rule) for sampled in sample]
    pairs = [(sampled.row, new) for sampled, (_, new) in zip(sample, keyed, strict=True)]
    changes = [
        KeyChange(r.id, shown(r.trace_key), shown(new.trace_key)) for r, new in pairs if r.trace_key != new.trace_key
    ]
    blank = [new for _, new in pairs if new.trace_key is None]
    shared = shared_keys(keyed)
    return StepImpact(
        step=step,
        matrix_row=matrix_row(settings.export, settings.step(step)),
        sampled=len(sample),
        changed=len(changes),
        blank=len(blank),
        blank_before=sum(row.trace_key is None for row, _ in pairs),
        blank_reason=blank[0].explanation if blank else None,
        sent_keys=sum(sampled.event.trace_key is not None for sampled in sample),
        shared=len(shared),
        shared_keys=shared[:EXAMPLES],
        examples=list({(change.before, change.after): change for change in changes}.values())[:3],
    )
