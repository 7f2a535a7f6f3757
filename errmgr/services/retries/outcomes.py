"""Applies events that carry a retryId. An outcome settles its own error, and no other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.causes import cause_title
from errmgr.domain.events import parse_event
from errmgr.domain.filters import search_text
from errmgr.domain.masking import mask_message
from errmgr.domain.resolution import NO_LABELS
from errmgr.domain.retries import FAILED, SUCCEEDED, parse_retry_id
from errmgr.domain.text import printable
from errmgr.domain.trace_keys import Identity, shown
from errmgr.services.retries.control import apply_brake
from errmgr.store import cohorts, errors, history, retries, retry_plans
from errmgr.store.arrivals import Arrival
from errmgr.store.errors import AnyRow
from errmgr.store.history import StoredReport

# What the new error takes from the old one, whatever the outcome says: it is about the same record and child.
_SUBJECT = ("record", "child", "childIndex", "traceKey")
_CONTEXT = ("runId", "batchId", "traceId", "origin", "exportDataURI", "source")


class Reply(NamedTuple):
    arrival: Arrival
    retry: AnyRow
    own: bool
    """False for an error about another child of the record. That fails the retry, and is an error in its own right."""
    follower: Arrival | None
    """The batch's next event without a retryId. Outcomes get their ids last, so only this shows what came after."""


def find_replies(conn: Connection, arrivals: Sequence[Arrival]) -> list[Reply]:
    """An event with a retryId that is unknown, or that belongs to another step, is an event like any other."""
    named = [
        (arrival, key)
        for arrival in arrivals
        if arrival.event.retry_id
        and arrival.event.type in ("error", "success")
        and (key := parse_retry_id(arrival.event.retry_id))
    ]
    known = retries.by_token(conn, [key for _, key in named]) if named else {}
    found = [(arrival, known[key]) for arrival, key in named if key in known and known[key].step_id == arrival.step_id]
    sources = retries.sources(conn, [retry.error_id for arrival, retry in found if arrival.child]) if found else {}
    followers = _followers(arrivals) if found else {}
    replies = [
        Reply(a, retry, not a.child or _same_child(a, sources[retry.error_id]), followers[id(a)]) for a, retry in found
    ]
    return [reply for reply in replies if reply.own or reply.arrival.failed]


def _followers(arrivals: Sequence[Arrival]) -> dict[int, Arrival | None]:
    found: dict[int, Arrival | None] = {}
    follower = None
    for arrival in reversed(arrivals):
        if arrival.event.retry_id:
            found[id(arrival)] = follower
        else:
            follower = arrival
    return found


def _same_child(arrival: Arrival, source: AnyRow) -> bool:
    # An edit can change the child's key, so where both have a place in the record, that decides.
    place = parse_event(source.body).child_index
    if place is not None and arrival.event.child_index is not None:
        return place == arrival.event.child_index
    return source.child is not None and (source.child == arrival.child or source.edited_record is not None)


def settle_replies(conn: Connection, replies: Sequence[Reply], now: int) -> None:
    """Settles the retried errors, and turns each outcome of their own into the event that is to be stored."""
    sources = retries.sources(conn, {reply.retry.error_id for reply in replies})
    labels = cohorts.by_id(conn, {source.cohort_id for source in sources.values()})
    finished: dict[retries.Key, dict[str, Any]] = {}
    caught: dict[int, tuple[int, str, int | None]] = {}
    edits = []
    neighbours = _neighbours(conn, replies, sources)
    for arrival, retry, own, follower in replies:
        source, key = sources[retry.error_id], (retry.action_id, retry.error_id)
        state = finished[key]["state"] if key in finished else retry.state
        # The first outcome counts, except that a failure after a success must not go unseen.
        counts = state != FAILED and (state != SUCCEEDED or arrival.failed)
        if counts:
            finished[key] = _result(arrival, retry, now)
        if not own:
            continue
        # An error about a sibling may have failed the retry first. That says nothing about this child.
        speaks = counts or arrival.failed or arrival.child is not None
        stands = speaks and source.caught_by is None and source.id not in caught
        if stands:
            caught[source.id] = (arrival.id, "superseded", None) if arrival.failed else (arrival.id, "retried", key[0])
        others = neighbours.get(source.id, [])
        _adopt(arrival, source, _attempt(arrival, source, others))
        if counts:
            finished[key] = _result(arrival, retry, now)  # The message is now masked against the record too.
        if arrival.failed and (stands or (counts and _is_last_word(arrival, follower, source, others))):
            arrival.failures, arrival.failing_since = source.failures + 1, source.failing_since
            arrival.labels = NO_LABELS if source.status == "resolved" else labels[source.cohort_id].labels
            if source.edited_record:
                edits.append((arrival.id, source.step_id, source.edit_action_id, source.edited_record))
        else:
            # A type of its own keeps it out of the auto-resolve table.
            arrival.event.type, arrival.failed = f"retry_{arrival.event.type}", False
    errors.catch(conn, caught, now)
    retry_plans.set_edits(conn, edits)
    retries.finish(conn, list(finished.values()))
    apply_brake(conn, {action_id for action_id, _ in finished})


def _neighbours(
    conn: Connection, replies: Sequence[Reply], sources: Mapping[int, AnyRow]
) -> dict[int, list[StoredReport]]:
    """For each error whose retry has failed: the other standing errors and the recent events that bear on its thing."""
    failed: defaultdict[tuple[int, str], list[AnyRow]] = defaultdict(list)
    since: dict[tuple[int, str], int] = {}
    for arrival, retry, own, _ in replies:
        source = sources[retry.error_id]
        if own and arrival.failed and (key := shown(source.record_key or source.trace_key)):
            place, before = (source.step_id, key), arrival.occurred_at - 1
            failed[place].append(source)
            since[place] = min(since.get(place, before), before)
    by_thing = defaultdict(list)
    for report in history.around(conn, since):
        by_thing[report.step_id, report.lookup_key, report.record_key, report.child].append(report)
    return {
        source.id: [
            *(report for report in by_thing[*place, source.record_key, source.child] if report.id != source.id),
            *(report for report in by_thing[*place, source.record_key, None] if source.child and not report.failed),
        ]
        for place, of_place in failed.items()
        for source in of_place
    }


def _attempt(arrival: Arrival, source: AnyRow, others: Sequence[StoredReport]) -> str | None:
    """The outcome's own, unless its error's attempt has other errors, which only an error of that attempt spares."""
    shared = source.attempt_id and any(r.failed and not r.caught_by and r.attempt == source.attempt_id for r in others)
    return source.attempt_id if shared else arrival.attempt or source.attempt_id


def _is_last_word(failure: Arrival, follower: Arrival | None, source: AnyRow, others: Sequence[StoredReport]) -> bool:
    """Whether a failure has to open an error, though a success has settled the one that was retried."""
    if source.resolved_reason == "superseded":
        return False
    after = failure.occurred_at, follower.id if follower else failure.id
    return not any(
        (report.occurred_at, report.id) >= after or report.status in ("open", "retrying")
        for report in others
        if report.attempt is None or report.attempt != failure.event.attempt_id
    )


def _result(arrival: Arrival, retry: AnyRow, now: int) -> dict[str, Any]:
    return {
        "action_id": retry.action_id,
        "error_id": retry.error_id,
        "step_id": retry.step_id,
        "state": FAILED if arrival.failed else SUCCEEDED,
        "finished_at": now,
        "outcome_event_id": arrival.id,
        "detail": (arrival.event.message or "")[:500] or None,
    }


def _adopt(arrival: Arrival, source: AnyRow, attempt: str | None) -> None:
    """Gives the outcome the key and the record of its error, so that an edited key cannot strand it."""
    old, fields = jsontext.loads_exact(source.body), jsontext.loads_exact(arrival.body)
    tried = fields.get("record")
    if tried is None:
        tried = (
            jsontext.loads_exact(source.edited_record.encode())["record"] if source.edited_record else old.get("record")
        )
    if tried != old.get("record"):
        fields["retriedRecord"] = tried
    fields = {name: value for name, value in fields.items() if name not in _SUBJECT and value is not None}
    fields = {name: old[name] for name in _CONTEXT if name in old} | fields
    arrival.body = jsontext.dumps(fields | {name: old[name] for name in _SUBJECT if name in old}).encode()
    event = parse_event(arrival.body)
    event.mask_texts()
    event.message = event.message and mask_message(event.message, tried)
    if arrival.failed:
        arrival.title = printable(cause_title(event.message or "", tried, event.child))
        arrival.said = search_text(event.code, event.message)
    arrival.event = msgspec.structs.replace(event, attempt_id=attempt, record=None, child=None)
    arrival.identity = Identity(source.trace_key, source.record_key, source.child, source.key_explanation)
    arrival.child, arrival.lookup_key = source.child, arrival.identity.lookup_key
    arrival.key_rule = source.key_rule
    arrival.occurred_at = max(arrival.occurred_at, source.occurred_at)
    arrival.run_id = arrival.run_id or source.run_id
