"""The part of applying events that needs no lock, and that workers therefore do side by side: keys and causes."""

import logging
from collections.abc import Callable, Sequence

from sqlalchemy import exc

from errmgr.domain.causes import cause_title
from errmgr.domain.events import Event, named_place, parse_event
from errmgr.domain.filters import search_text
from errmgr.domain.items import shape
from errmgr.domain.problems import Unavailable
from errmgr.domain.settings import FlowSettings
from errmgr.domain.text import printable
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.context import Context
from errmgr.services.flows import key_rule, stored_settings
from errmgr.services.tracing import composing
from errmgr.services.tracing.stores import DataSets
from errmgr.store import flows, inbox, rejects
from errmgr.store.arrivals import Arrival

log = logging.getLogger(__name__)


def reject_for(raw: bytes, received_at: int, error: BaseException | None) -> rejects.Reject:
    cause = getattr(error, "orig", error)
    reason = printable(f"event: could not be applied: {type(cause).__name__}: {cause}"[:500])
    return rejects.Reject(received_at, *named_place(raw), reason, raw)


def prepare(
    ctx: Context, requests: Sequence[inbox.Request], starting: Callable[[tuple[int, int]], None] | None = None
) -> tuple[list[Arrival], list[rejects.Reject]]:
    """`starting` is told each event's request and index, before the work on it."""
    rules: dict[tuple[str, str, int], tuple[KeyRule, FlowSettings, bool]] = {}
    arrivals, failed = [], []
    # No snapshot is held while the work goes on: it would keep SQLite from beginning its log anew.
    with ctx.database.read() as conn:
        settings = {at: flows.all_settings_at(conn, at) for at in {request.settings_version for request in requests}}
    data_sets = DataSets(ctx.database, min(request.received_at for request in requests))
    for request in requests:
        for index, raw in enumerate(request.events):
            if starting:
                starting((request.id, index))
            try:
                event = parse_event(raw)
                place = event.flow, event.step, request.settings_version
                if place not in rules:
                    rules[place] = _rules(settings[request.settings_version].get(event.flow), event.step)
                arrivals.append(_arrival(event, raw, request, data_sets, *rules[place]))
            except (exc.SQLAlchemyError, Unavailable):
                raise
            except Exception as error:
                log.exception("An event could not be applied, and is kept as a reject.")
                failed.append(reject_for(raw, request.received_at, error))
    return arrivals, failed


def _rules(settings_text: str | None, step: str) -> tuple[KeyRule, FlowSettings, bool]:
    settings = stored_settings(settings_text)
    retry = settings.step(step).retry
    return key_rule(settings_text, step), settings, retry is not None and retry.automatic


def _arrival(
    event: Event,
    raw: bytes,
    request: inbox.Request,
    data_sets: DataSets,
    rule: KeyRule,
    settings: FlowSettings,
    auto_retry: bool,
) -> Arrival:
    received_at, expression = request.received_at, settings.export.data_set
    composing.fill_in(event, rule, expression and data_sets.at(expression, received_at))
    identity = rule.identify(event.record, event.child_index, event.child, event.trace_key)
    failed, fingerprint = event.type == "error", event.fingerprint()
    event.mask_texts()
    arrival = Arrival(
        event.time(received_at),
        0,
        failed,
        identity.child,
        event.attempt_id,
        event=event,
        body=raw,
        received_at=received_at,
        fingerprint=fingerprint,
        identity=identity,
        rule=rule,
        key_rule=rule.signature,
        lookup_key=identity.lookup_key,
        request_id=request.id,
        settings=settings,
        auto_retry=auto_retry,
        title=cause_title(event.message or "", event.record, event.child) if failed else None,
        said=search_text(event.code, event.message) if failed else "",
        shape=shape(event.record) if event.type == "exported" else None,
    )
    # Parsed JSON takes many times the memory of its text, and the text is what gets stored.
    event.record = event.child = None
    return arrival
