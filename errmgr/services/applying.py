"""The worker's job: takes requests from the inbox, names their events, and stores them."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, exc

from errmgr.domain.causes import cause_title
from errmgr.domain.events import Event, named_place, parse_event
from errmgr.domain.items import shape
from errmgr.domain.settings import FlowSettings
from errmgr.domain.text import printable
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.context import Context
from errmgr.services.flows import key_rule, stored_settings
from errmgr.services.settling import store_arrivals
from errmgr.services.tracing import composing, item_log
from errmgr.services.tracing.stores import DataSets
from errmgr.store import flows, inbox, rejects
from errmgr.store.arrivals import Arrival

log = logging.getLogger(__name__)

# Large enough to spread the cost of a commit, and small enough to keep other writers' wait short.
BATCH_BYTES = 4 * 1024 * 1024


def apply_batch(ctx: Context) -> bool:
    """Applies the oldest requests, in one transaction with their removal. Returns whether more are waiting."""
    with ctx.database.turn("apply"):
        with ctx.database.read() as conn:
            requests, more = inbox.oldest(conn, BATCH_BYTES)
        if not requests:
            return False
        arrivals, failed = _prepare(ctx, requests)
        try:
            return _commit(ctx, requests, arrivals, failed, carefully=False) or more
        except _Unstorable:
            log.exception("A batch could not be stored. Looking for the events at fault.")
            return _commit(ctx, requests, *_prepare(ctx, requests), carefully=True) or more


class _Unstorable(Exception):
    pass


def _commit(
    ctx: Context,
    requests: Sequence[inbox.Request],
    arrivals: list[Arrival],
    failed: list[rejects.Reject],
    *,
    carefully: bool,
) -> bool:
    """Returns True where another worker got to some of the requests first, so that the rest are still waiting."""
    with ctx.database.change() as conn:
        if inbox.remove(conn, [request.id for request in requests]) < len(requests):
            conn.rollback()
            return True
        if carefully:
            lines = _store_by_halves(conn, composing.composition_units(arrivals), ctx.clock(), failed)
        else:
            lines = _store(conn, arrivals, ctx.clock())
        rejects.add(conn, failed)
    item_log.write(lines)
    return False


def _store(conn: Connection, arrivals: list[Arrival], now: int) -> list[str]:
    try:
        return store_arrivals(conn, arrivals, now)
    except (exc.OperationalError, exc.InterfaceError):
        raise  # The database is at fault and not the events, so they stay in the inbox.
    except Exception as error:
        raise _Unstorable from error


def _store_by_halves(conn: Connection, units: list[list[Arrival]], now: int, failed: list[rejects.Reject]) -> list[str]:
    """Adds the events at fault to `failed`. What is stored of one unit is stored together."""
    try:
        with conn.begin_nested():
            return _store(conn, [arrival.copy() for unit in units for arrival in unit], now)
    except _Unstorable as error:
        cause = error.__cause__
    if half := len(units) // 2:
        return _store_by_halves(conn, units[:half], now, failed) + _store_by_halves(conn, units[half:], now, failed)
    sound = [arrival for arrival in units[0] if len(units[0]) > 1 and _could_store(conn, arrival, now)]
    if len(sound) == len(units[0]):
        sound = []  # They fail only together, so none is more at fault than another.
    kept = set(map(id, sound))
    failed += [_reject(arrival.body, arrival.received_at, cause) for arrival in units[0] if id(arrival) not in kept]
    return _store_by_halves(conn, [sound], now, failed) if sound else []


def _could_store(conn: Connection, arrival: Arrival, now: int) -> bool:
    with suppress(_Unstorable), conn.begin_nested() as trial:
        _store(conn, [arrival.copy()], now)
        trial.rollback()
        return True
    return False


def _reject(raw: bytes, received_at: int, error: BaseException | None) -> rejects.Reject:
    cause = getattr(error, "orig", error)
    reason = printable(f"event: could not be applied: {type(cause).__name__}: {cause}"[:500])
    return rejects.Reject(received_at, *named_place(raw), reason, raw)


def _prepare(ctx: Context, requests: Sequence[inbox.Request]) -> tuple[list[Arrival], list[rejects.Reject]]:
    """All the work that needs no lock."""
    rules: dict[tuple[str, str, int], tuple[KeyRule, FlowSettings, bool]] = {}
    arrivals, failed = [], []
    with ctx.database.read() as conn:
        data_sets = DataSets(conn, min(request.received_at for request in requests))
        for request in requests:
            for raw in request.events:
                try:
                    event = parse_event(raw)
                    place = event.flow, event.step, request.settings_version
                    if place not in rules:
                        rules[place] = _rules(flows.settings_at(conn, event.flow, request.settings_version), event.step)
                    arrivals.append(_arrival(event, raw, request, data_sets, *rules[place]))
                except exc.SQLAlchemyError:
                    raise
                except Exception as error:
                    log.exception("An event could not be applied, and is kept as a reject.")
                    failed.append(_reject(raw, request.received_at, error))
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
    failed = event.type == "error"
    arrival = Arrival(
        event.time(received_at),
        0,
        failed,
        identity.child,
        event.attempt_id,
        event=event,
        body=raw,
        received_at=received_at,
        fingerprint=event.fingerprint(),
        identity=identity,
        rule=rule,
        key_rule=rule.signature,
        lookup_key=identity.lookup_key,
        request_id=request.id,
        settings=settings,
        auto_retry=auto_retry,
        title=cause_title(event.message or "", event.record, event.child) if failed else None,
        shape=shape(event.record) if event.type == "exported" else None,
    )
    # Parsed JSON takes many times the memory of its text, and the text is what gets stored.
    event.record = event.child = None
    return arrival
