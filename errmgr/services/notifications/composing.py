"""Turns a batch that has closed into messages, from how things stand at that moment."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.notifications import rules, wording
from errmgr.domain.notifications.settings import Timing
from errmgr.domain.notifications.wording import FlowWording, Item, Message
from errmgr.domain.times import HOUR
from errmgr.store.notifications import findings


def news(
    conn: Connection,
    flow_id: int,
    words: FlowWording,
    timing: Timing,
    state: rules.FlowState,
    newest_cause: int,
    now: int,
) -> Iterator[Item]:
    batch = state.batch
    assert batch
    if batch.silence and state.silent and timing.expected_every_minutes:
        yield words.silence(state.heard_at, timing.expected_every_minutes)
    if batch.after_mark is not None and batch.earliest is not None:  # noqa: SIM102
        if failures := findings.new_failures(conn, flow_id, batch.after_mark, batch.earliest, now):
            yield words.new_failures(failures, batch.earliest)
    if batch.after_cause is not None:  # noqa: SIM102
        if causes := findings.new_causes(conn, flow_id, batch.after_cause, newest_cause, now):
            yield words.new_causes(causes)
    if batch.spike:
        hours = range(rules.recent_hours(batch.opened_at).start, rules.recent_hours(now).stop)
        by_hour = findings.by_hour(conn, flow_id, "occurred", hours, now)
        if rules.is_spike(total := sum(by_hour.values()), state.usual):
            yield words.spike(total, state.usual, min(hour for hour, count in by_hour.items() if count) * HOUR)
    if batch.cleared and (cleared := findings.still_clear(conn, batch.cleared, now)):
        yield words.cleared(cleared)


def digest(conn: Connection, flow_id: int, words: FlowWording, now: int) -> Item:
    # Whole hours, so that each is in exactly one day's digest.
    hours = range(now // HOUR - 24, now // HOUR)
    occurred, resolved = (
        sum(findings.by_hour(conn, flow_id, n, hours, now).values()) for n in ("occurred", "resolved")
    )
    retrying = sum(findings.by_step(conn, flow_id, "retrying").values())
    return words.digest(findings.by_step(conn, flow_id, "open"), retrying, occurred, resolved)


def assignments(conn: Connection, base: str, action_ids: Sequence[int]) -> Iterator[Message]:
    """One for each way in which the assignee's name was spelt, since the filter tells those apart."""
    actions = [
        (jsontext.loads(row.detail.encode())["assignee"], row) for row in findings.actions_in_force(conn, action_ids)
    ]
    for assignee in dict.fromkeys(name for name, _ in actions):
        if findings.has_unresolved(conn, assignee):
            theirs = [action for name, action in actions if name == assignee]
            by_flow: Counter[str] = Counter()
            for action in theirs:
                by_flow[action.flow or "several flows"] += action.changed
            yield wording.assigned(base, assignee, by_flow, list(dict.fromkeys(action.actor for action in theirs)))
