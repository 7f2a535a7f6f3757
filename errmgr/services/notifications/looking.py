"""One look at what has happened since the last.

It is worked out on a snapshot, with no lock held. Its watermarks, batches and messages are then saved together, and
only if nobody has saved a look meanwhile. So each piece of news is told once, however many workers run or die.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.notifications import rules
from errmgr.domain.notifications.settings import Timing, Topic
from errmgr.domain.notifications.wording import FlowWording, Item
from errmgr.domain.times import DAY, HOUR, SECOND
from errmgr.services.context import Context
from errmgr.services.notifications import composing
from errmgr.store import inbox
from errmgr.store.errors import AnyRow
from errmgr.store.notifications import findings, outbox, setup

LOOK_EVERY = 2 * SECOND
SURVEY_EVERY = 30 * SECOND
KEEP_SENT = 30 * DAY
MOST_EVENTS = 20_000
MOST_ACTIONS = 2_000


def packed(value: object) -> str:
    return msgspec.json.encode(value).decode()


@dataclass
class _Flow:
    row: AnyRow
    topics: setup.Rules
    timing: Timing
    state: rules.FlowState


def look(ctx: Context, now: int) -> bool:
    """Returns whether there is more to read."""
    with ctx.database.read() as conn:
        position = setup.position(conn)
        # A time further ahead than that was set by a clock that has since been put back.
        if position is None or now < position.due_at <= now + LOOK_EVERY or not setup.is_watching(conn):
            return False
        seen = _Look(conn, position, ctx.config.public_url or position.public_url, now)
    if seen.changed:
        with ctx.database.change() as conn:  # Also keeps a flow from being deleted halfway through.
            seen.save(conn)
    return not seen.caught_up


class _Look:
    def __init__(self, conn: Connection, position: AnyRow, base: str, now: int) -> None:
        self._from, self._base, self._now = position, base, now
        newest = setup.newest_marks(conn)
        self._to = {
            "mark": min(newest["mark"], position.mark + MOST_EVENTS),
            "cause_id": max(newest["cause_id"], position.cause_id),
            "action_id": max(min(newest["action_id"], position.action_id + MOST_ACTIONS), position.action_id),
            "surveyed_at": position.surveyed_at,
        }
        self.caught_up = all(self._to[name] >= last for name, last in newest.items())
        self._flows = {
            row.flow_id: _Flow(
                row,
                by_channel,
                msgspec.json.decode(row.settings, type=Timing),
                msgspec.json.decode(row.state, type=rules.FlowState),
            )
            for row, by_channel in setup.watched(conn)
            if by_channel
        }
        self._letters: list[outbox.Letter] = []
        self._standing: Sequence[int] = ()
        self._gone: dict[int, int] = {}
        self._batches: dict[int, str | None] = {}

        actions = findings.actions_between(conn, ("assign", "complete_run"), position.action_id, self._to["action_id"])
        self._read_events(conn)
        self._notice_silence(conn, [action for action in actions if action.kind == "complete_run"])
        if abs(now - position.surveyed_at) >= SURVEY_EVERY or any(map(self._is_closing, self._flows.values())):
            self._survey(conn)
        for flow in self._flows.values():
            self._tell(conn, flow)
        self._tell_assignees(conn, [action for action in actions if action.kind == "assign"])
        states = {flow_id: packed(flow.state) for flow_id, flow in self._flows.items()}
        self._states = {flow_id: text for flow_id, text in states.items() if text != self._flows[flow_id].row.state}

    @property
    def changed(self) -> bool:
        moved = any(value != getattr(self._from, name) for name, value in self._to.items())
        return moved or bool(self._states or self._batches)

    def save(self, conn: Connection) -> None:
        due_at = self._now + LOOK_EVERY if self.caught_up else 0
        if not setup.take_turn(conn, self._from.turn, due_at=due_at, **self._to):
            return
        deleted = {flow_id for flow_id, state in self._states.items() if not setup.save_state(conn, flow_id, state)}
        for user_id, batch in self._batches.items():
            setup.save_batch(conn, user_id, batch)
        findings.note_standing(conn, self._standing, self._gone)
        if letters := [letter for letter in self._letters if letter.flow_id not in deleted]:
            outbox.add(conn, letters, self._now)
            outbox.forget_before(conn, self._now - KEEP_SENT)

    def _wanting(self, topic: Topic) -> dict[int, _Flow]:
        return {id_: flow for id_, flow in self._flows.items() if any(topic in got for got in flow.topics.values())}

    def _is_closing(self, flow: _Flow) -> bool:
        batch = flow.state.batch
        return batch is not None and batch.is_due(flow.timing.quiet_seconds, self._now, caught_up=self.caught_up)

    def _read_events(self, conn: Connection) -> None:
        after, until = self._from.mark, self._to["mark"]
        if until > after and (flows := self._wanting("newFailure")):
            for flow_id, earliest in findings.first_failures(conn, flows, after, until):
                batch = flows[flow_id].state.add_news(self._now)
                batch.after_mark = after if batch.after_mark is None else batch.after_mark
                batch.earliest = earliest if batch.earliest is None else min(earliest, batch.earliest)
        after, until = self._from.cause_id, self._to["cause_id"]
        if until > after and (flows := self._wanting("newCause")):
            for flow_id in flows.keys() & findings.flows_with_causes(conn, after, until):
                batch = flows[flow_id].state.add_news(self._now)
                batch.after_cause = after if batch.after_cause is None else batch.after_cause

    def _notice_silence(self, conn: Connection, complete_runs: Sequence[AnyRow]) -> None:
        if not (flows := self._wanting("silence")):
            return
        # A producer that reports only failures has nothing else to say about a clean run.
        ids = {flow.row.name: flow_id for flow_id, flow in flows.items()}
        heard = [(ids.get(jsontext.loads(run.detail.encode())["filter"]["flow"], 0), run.at) for run in complete_runs]
        for flow_id, at in heard + findings.last_heard(conn, self._from.mark, self._to["mark"]):
            if flow := flows.get(flow_id):
                flow.state.heard_at, flow.state.silent = max(at, flow.state.heard_at), False
        if self.caught_up:
            # What still waits in the inbox may be the flow's, so silence is known only up to there.
            known_until = inbox.waiting_since(conn) or self._now
            for flow in flows.values():
                if not flow.state.silent and rules.is_silent(flow.timing, flow.state.heard_at, known_until):
                    flow.state.silent = flow.state.add_news(self._now).silence = True

    def _survey(self, conn: Connection) -> None:
        """Compares totals, which costs more than reading on from a watermark, and so is done less often."""
        self._to["surveyed_at"] = self._now
        flows = self._wanting("causeCleared")
        self._standing = findings.newly_standing(conn, flows) if flows else ()
        self._gone = findings.no_longer_standing(conn)
        for cause_id, flow_id in self._gone.items():
            if flow_id in flows:
                flows[flow_id].state.add_news(self._now).cleared.append(cause_id)
        if flows := self._wanting("spike"):
            recent = findings.errors_by_flow(conn, rules.recent_hours(self._now), self._now)
            for flow_id, flow in flows.items():
                self._notice_spike(conn, flow, recent.get(flow_id, 0))

    def _notice_spike(self, conn: Connection, flow: _Flow, recent: int) -> None:
        state, now = flow.state, self._now
        if rules.is_spike(recent, 0) and state.usual_hour != now // HOUR:
            history = findings.by_hour(conn, flow.row.flow_id, "occurred", rules.earlier_hours(now), now)
            state.usual, state.usual_hour = rules.usual_peak(history, now), now // HOUR
        was_spiking, state.spiking = state.spiking, rules.is_spike(recent, state.usual)
        if state.spiking and not was_spiking:
            state.add_news(now).spike = True

    def _tell(self, conn: Connection, flow: _Flow) -> None:
        flow_id, state, now = flow.row.flow_id, flow.state, self._now
        words = FlowWording(self._base, flow.row.name)
        if self._is_closing(flow):
            news = composing.news(conn, flow_id, words, flow.timing, state, self._to["cause_id"], now)
            self._address(flow, words, list(news))
            state.batch = None
        if now >= state.next_digest_at:
            state.next_digest_at = rules.next_digest_at(flow.timing, now)
            if any("digest" in topics for topics in flow.topics.values()):
                self._address(flow, words, [composing.digest(conn, flow_id, words, now)])

    def _address(self, flow: _Flow, words: FlowWording, items: Sequence[Item]) -> None:
        for channel_id, topics in flow.topics.items():
            if wanted := [item for item in items if item.topic in topics]:
                self._letters.append(outbox.Letter(channel_id, flow.row.flow_id, None, *words.message(wanted)))

    def _tell_assignees(self, conn: Connection, actions: Sequence[AnyRow]) -> None:
        by_name: dict[str, list[int]] = {}
        for action in actions:
            name = (jsontext.loads(action.detail.encode()).get("assignee") or "").casefold()
            if name != action.actor.casefold():
                by_name.setdefault(name, []).append(action.id)
        for person in setup.all_recipients(conn):
            batch = msgspec.json.decode(person.batch, type=rules.AssignedBatch) if person.batch else None
            if added := by_name.get(person.folded_name):
                batch = batch or rules.AssignedBatch(self._now, self._now)
                batch.added_at, batch.actions = self._now, batch.actions + added
                self._batches[person.user_id] = packed(batch)
            if batch and batch.is_due(Timing().quiet_seconds, self._now):
                for message in composing.assignments(conn, self._base, batch.actions):
                    self._letters.append(outbox.Letter(person.channel_id, None, person.email, *message))
                self._batches[person.user_id] = None
