"""Stores a batch of named events, and runs the auto-resolve table over the records that they touch."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection

from errmgr.domain.resolution import Report, settle
from errmgr.services.grouping import group
from errmgr.services.retries.outcomes import find_replies, settle_replies
from errmgr.services.stale_keys import comparable
from errmgr.services.tracing import composing
from errmgr.store import flows, history, runs
from errmgr.store.arrivals import Arrival, add_errors, add_events
from errmgr.store.database import take_marks
from errmgr.store.errors import note_repeats
from errmgr.store.tables.tracing import batch_steps
from errmgr.store.tallies import recounting


def store_arrivals(conn: Connection, arrivals: Sequence[Arrival], now: int) -> list[str]:
    """Returns the item log's lines, to be written once the transaction has committed."""
    new, repeats = _without_repeats(conn, arrivals)
    lines = _store_new(conn, new, now) if new else []
    if in_runs := {a.fingerprint: run for a in repeats if a.failed and a.fingerprint and (run := a.event.run_id)}:
        note_repeats(conn, in_runs)
    return lines


def _store_new(conn: Connection, new: list[Arrival], now: int) -> list[str]:
    step_ids = flows.ensure_steps(conn, ((arrival.event.flow, arrival.event.step) for arrival in new))
    for arrival in new:
        arrival.step_id = step_ids[arrival.event.flow, arrival.event.step]
    _count_runs(conn, new)
    replies = find_replies(conn, new)
    # Outcomes go last, so that each finds out whether a newer error in this batch has superseded its own.
    outcomes = {id(reply.arrival): reply.arrival for reply in replies if reply.own}
    others = [arrival for arrival in new if id(arrival) not in outcomes] if outcomes else new
    for event_id, arrival in enumerate([*others, *outcomes.values()], take_marks(conn, len(new))):
        arrival.id = event_id
    item_log = composing.compose(conn, new, now)
    for part in _by_settings(others):
        _write(conn, part, _settle(conn, part), now)
    if replies:
        settle_replies(conn, replies, now)
        runs.note_failed_retries(conn, ((a.run_id, a.occurred_at) for a in outcomes.values() if a.failed and a.run_id))
        composing.carry_over(conn, replies)
        _write(conn, list(outcomes.values()), [], now)
    _count_batches(conn, new)
    return item_log.lines() if item_log else []


def _write(conn: Connection, arrivals: list[Arrival], changed: list[history.StoredReport], now: int) -> None:
    if not arrivals:
        return
    errors = [arrival for arrival in arrivals if arrival.failed]
    group(conn, errors, now)
    add_events(conn, arrivals)
    with recounting(conn, [report.id for report in changed], range(arrivals[0].id, arrivals[-1].id + 1)):
        history.save(conn, changed, now)
        add_errors(conn, errors, now)


def _without_repeats(conn: Connection, arrivals: Sequence[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
    """The new events, and the repeats."""
    seen = history.known_fingerprints(conn, {a.fingerprint for a in arrivals if a.fingerprint})
    new, repeats = [], []
    for arrival in arrivals:
        if arrival.fingerprint in seen:
            repeats.append(arrival)
        else:
            new.append(arrival)
            if arrival.fingerprint:
                seen.add(arrival.fingerprint)
    return new, repeats


def _by_settings(arrivals: list[Arrival]) -> list[list[Arrival]]:
    """Cuts the batch wherever a step's autoResolve setting or key rule changes."""
    parts: list[list[Arrival]] = [[]]
    setting: dict[int, object] = {}
    settings_of = attrgetter("step_id", "settings.auto_resolve", "rule.signature")
    for (step_id, *rules), alike in groupby(arrivals, settings_of):
        if setting.setdefault(step_id, rules) != rules:
            parts.append([])
            setting = {step_id: rules}
        parts[-1].extend(alike)
    return parts


def _count_runs(conn: Connection, arrivals: Sequence[Arrival]) -> None:
    in_runs = [(arrival, name) for arrival in arrivals if (name := arrival.event.run_id)]
    run_ids = runs.record(conn, ((a.step_id, name, a.event.type, a.occurred_at) for a, name in in_runs))
    for arrival, name in in_runs:
        arrival.run_id = run_ids[arrival.step_id, name]


def _count_batches(conn: Connection, arrivals: Sequence[Arrival]) -> None:
    counted = [
        (a.step_id, name, a.event.type.removeprefix("retry_"), a.occurred_at)
        for a in arrivals
        if (name := a.event.batch_id) and a.event.type != "retry_error"
    ]
    runs.record(conn, counted, batch_steps)


def _settle(conn: Connection, arrivals: Sequence[Arrival]) -> list[history.StoredReport]:
    """Returns the stored errors that have changed."""
    records: defaultdict[tuple[int, str, str | None], list[Report]] = defaultdict(list)
    since: dict[tuple[int, str], int] = {}
    for arrival in arrivals:
        arrival.failures, arrival.failing_since = 0, arrival.occurred_at
        if arrival.lookup_key is None:
            arrival.failures = 1
        elif arrival.failed or arrival.event.type == "success":
            place = arrival.step_id, arrival.lookup_key
            records[*place, arrival.identity.record_key].append(arrival)
            if since.setdefault(place, arrival.occurred_at) > arrival.occurred_at:
                since[place] = arrival.occurred_at

    of_step = {arrival.step_id: arrival for arrival in arrivals}
    stored = comparable(conn, history.around(conn, since), {step_id: a.rule for step_id, a in of_step.items()})
    for report in stored:
        if (key := (report.step_id, report.lookup_key, report.record_key)) in records:
            records[key].append(report)
    for (step_id, _, _), reports in records.items():
        if len(reports) == 1:
            reports[0].failures = 1
        else:
            settle(reports, auto_resolve=of_step[step_id].settings.auto_resolve)
    return [report for report in stored if report.changed]
