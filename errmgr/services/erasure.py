"""Erases all that is stored about a record."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.erasure import Key, scrubbed
from errmgr.domain.events import parse_event
from errmgr.domain.keytext import key_text
from errmgr.domain.problems import InvalidInput, NotFound, Problem, Unavailable
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.applying import apply_up_to
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule
from errmgr.store import actions, activity, compacting, erasure, flows, inbox, rejects, rekeys
from errmgr.store.errors import AnyRow


class Subject(Shape):
    trace_key: str
    """In full. A record's key covers its children."""
    flow: str | None = None
    all_flows: bool = False


class Holdings(Shape):
    flows: list[str]
    events: int
    errors: int
    """Of the events."""
    unresolved: int
    """Of the errors."""
    items: int
    retries: int
    edits: int
    rejects: int
    views: int
    actions: int
    """These stay in the log, without their notes and filters."""

    def lines(self) -> dict[str, int]:
        """What there is, under names for people."""
        named = {
            "Events": self.events,
            "Errors among them": self.errors,
            "Unresolved errors among them": self.unresolved,
            "Canonical items": self.items,
            "Retries": self.retries,
            "Edited records": self.edits,
            "Rejected events": self.rejects,
            "Saved views": self.views,
            "Notes, tags and filters in the log": self.actions,
        }
        return {name: count for name, count in named.items() if count}


class Erased(Shape):
    action_id: int
    erased: Holdings
    warning: str | None
    """Why SQLite's files may still hold some of it."""


class _Found(NamedTuple):
    events: set[int]
    rejects: list[int]
    views: list[int]
    details: dict[int, dict[str, Any]]
    holdings: Holdings


def preview(ctx: Context, subject: Subject) -> Holdings:
    return _find(ctx, subject).holdings


def erase(ctx: Context, subject: Subject, actor: str, *, compact: bool = True) -> Erased:
    """In one transaction, so that a crash leaves all or nothing."""
    found = _find(ctx, subject)
    with ctx.database.change() as conn:
        _check_keys_hold_still(conn, _flow(subject))
        erasure.remove(conn, found.events)
        rejects.remove(conn, found.rejects)
        erasure.remove_views(conn, found.views)
        for action_id, detail in found.details.items():
            activity.set_detail(conn, action_id, detail)
        counts = {"events": found.holdings.events, "rejects": found.holdings.rejects}
        action_id = actions.add(conn, "erase", actor, ctx.clock(), _flow(subject), counts)
    return Erased(action_id, found.holdings, _compact(ctx) if compact and ctx.database.is_sqlite else None)


def _compact(ctx: Context) -> str | None:
    try:
        cause = None if compacting.compact(ctx.database) else "Another process was reading for too long."
    except Unavailable as problem:
        cause = str(problem)
    return cause and f"The rows are gone, but the database's files may hold traces. Erase it again. {cause}"


def _flow(subject: Subject) -> str | None:
    if (subject.flow is None) != subject.all_flows:
        raise InvalidInput("flow", "name either one flow or all flows. One key can be different records in two flows.")
    return None if subject.flow is None else printable(subject.flow)


def _check_keys_hold_still(conn: Connection, flow: str | None) -> None:
    if job := next((job for job in rekeys.running(conn) if flow in (None, job.flow)), None):
        raise Problem(f"The flow {job.flow!r} is being re-keyed. Erase the record when that has ended.")


def _find(ctx: Context, subject: Subject) -> _Found:
    flow, key = _flow(subject), Key(printable(subject.trace_key.strip()))
    if not key.text:
        raise InvalidInput("traceKey", "is required")
    # A worker may have a waiting request in hand, so it is applied and then erased, and not edited where it lies.
    with ctx.database.read() as conn:
        waiting = inbox.newest_id(conn)
    if waiting:
        apply_up_to(ctx, waiting)
    with ctx.database.read() as conn:
        if flow is not None and flows.flow_id(conn, flow) is None and not rejects.total(conn, flow, None, 1):
            raise NotFound(f"There is no flow named {flow!r}.")
        _check_keys_hold_still(conn, flow)
        settings = cache(lambda name: flows.settings_at(conn, name))
        events = _events(conn, key, flow, settings)
        others = erasure.other_keys(conn, key.text, events)
        events |= erasure.remnants_under(conn, others)
        key = Key(key.text, *{name for _, name in others})
        rejected = [
            row
            for row in erasure.all_rejects(conn, flow)
            if _is_about(row, key, key_rule(settings(row.flow), row.step))
        ]
        views = [row.id for row in erasure.all_views(conn) if _names(row, key, flow)]
        details = dict(_scrubbed_details(conn, key, flow, events))
        names = sorted({*erasure.flows_of(conn, events), *(row.flow for row in rejected if row.flow)})
        counts = erasure.counts(conn, events)
    holdings = Holdings(names, **counts, rejects=len(rejected), views=len(views), actions=len(details))
    return _Found(events, [row.id for row in rejected], views, details, holdings)


def _events(conn: Connection, key: Key, flow: str | None, settings: Callable[[str], str | None]) -> set[int]:
    steps = flows.step_ids(conn, None if flow is None else [flow])
    found = erasure.keyed_events(conn, key.text, list(steps.values()))
    # Re-keying leaves exports and settled errors under their earlier keys, so those are keyed anew here.
    rules = {step_id: key_rule(settings(name), step) for (name, step), step_id in steps.items() if settings(name)}
    for event_id, step_id, body in erasure.keyed_otherwise(conn, {id_: rule.signature for id_, rule in rules.items()}):
        event = parse_event(body)
        now = rules[step_id].identify(event.record, event.child_index, event.child, event.trace_key)
        if key.text in (now.trace_key, now.record_key):
            found.add(event_id)
    return found


def _is_about(reject: AnyRow, key: Key, rule: KeyRule) -> bool:
    """By its own key where that can be read, and otherwise by what it says."""
    try:
        fields = jsontext.loads(reject.body)
        own = rule.identify(fields.get("record"), sent_key=key_text(fields.get("traceKey"))).record_key
    except (ValueError, RecursionError, AttributeError):
        own = None
    if own is not None:
        return Key(key.text).covers(own)  # An earlier key may be another record's by now.
    return key.is_in(str(reject.body, errors="replace"))


def _names(view: AnyRow, key: Key, flow: str | None) -> bool:
    wanted = dict(parse_qsl(view.query))
    return (flow is None or wanted.get("flow", flow) == flow) and (key.is_in(view.name) or key.is_in_filter(wanted))


def _scrubbed_details(
    conn: Connection, key: Key, flow: str | None, events: set[int]
) -> Iterator[tuple[int, dict[str, Any]]]:
    for action_id, text, wholly in erasure.actions_with_text(conn, flow, events):
        detail = jsontext.loads(text.encode())
        if (left := scrubbed(detail, key, was_all_about_it=wholly)) != detail:
            yield action_id, left
