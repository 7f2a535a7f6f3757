"""Publishes a flow's item events to a webhook or a Celery queue, in order and at least once.

The feed is the outbox, and a cursor says how far it has been sent. After a crash the message that was under way is
sent again, with the same id and the same events.
"""

import logging
import secrets
import threading
from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.settings import RetrySettings
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.times import MINUTE, SECOND
from errmgr.services.context import Context
from errmgr.services.flow_rules import stored_settings
from errmgr.services.tracing.items import item_event
from errmgr.store import actions, flows
from errmgr.store.errors import AnyRow
from errmgr.store.tracing import items, outlets

log = logging.getLogger(__name__)

MESSAGE_EVENTS = 500
MOST_COUNTED = 10_000
# Longer than a call can take, so that two senders never overlap while both are alive.
HOLD = 2 * MINUTE
LONGEST_WAIT = 5 * MINUTE


class Destination(Shape, omit_defaults=True):
    """Either a `webhook`, or a `celeryTask` with its `queue`, and its `broker` where that is not errmgr's own."""

    webhook: str | None = None
    celery_task: str | None = None
    queue: str | None = None
    broker: str | None = None

    def as_transport(self) -> RetrySettings:
        return RetrySettings(self.webhook, self.celery_task, self.queue, self.broker, concurrency=1)


class Outlet(Shape):
    flow: str
    destination: Destination
    item_events: bool
    """The flow's setting. While it is off, no events fire."""
    waiting: int
    """Counted up to 10,000."""
    problem: str | None
    """Why the last try failed."""


class Outlets(Shape):
    outlets: list[Outlet]


def list_outlets(ctx: Context) -> Outlets:
    with ctx.database.read() as conn:
        return Outlets([_shown(conn, row) for row in outlets.listed(conn, MOST_COUNTED)])


def _shown(conn: Connection, row: AnyRow) -> Outlet:
    firing = stored_settings(flows.settings_at(conn, row.flow)).item_events
    return Outlet(row.flow, msgspec.json.decode(row.destination, type=Destination), firing, row.waiting, row.problem)


def put_outlet(ctx: Context, flow: str, destination: Destination, actor: str) -> Outlet:
    """Events that fire from now on are published. Those from before stay in the feed."""
    if bool(destination.webhook) == bool(destination.celery_task):
        raise InvalidInput("destination", "must have exactly one of webhook and celeryTask")
    if not all(text.isprintable() for text in msgspec.structs.astuple(destination) if text):
        raise InvalidInput("destination", "holds a control character")
    destination.as_transport().check("destination")
    if destination.celery_task and not (destination.broker or ctx.config.broker_url):
        raise InvalidInput("destination.broker", "is required, because ERRMGR_BROKER_URL is not set")
    with ctx.database.change() as conn:
        outlets.save(conn, _flow_id(conn, flow), msgspec.json.encode(destination).decode(), items.counters(conn)[2])
        actions.add(conn, "publish_items", actor, ctx.clock(), flow, {"on": True})
        saved = next(_shown(conn, row) for row in outlets.listed(conn, MOST_COUNTED) if row.flow == flow)
    ctx.wake()
    return saved


def remove_outlet(ctx: Context, flow: str, actor: str) -> None:
    with ctx.database.change() as conn:
        if not outlets.remove(conn, _flow_id(conn, flow)):
            raise NotFound(f"The flow {flow!r} publishes no item events.")
        actions.add(conn, "publish_items", actor, ctx.clock(), flow, {"on": False})


def _flow_id(conn: Connection, flow: str) -> int:
    if (flow_id := flows.flow_id(conn, printable(flow))) is None:
        raise NotFound(f"There is no flow named {flow!r}.")
    return flow_id


def start_senders(ctx: Context) -> bool:
    """The worker's job. Each flow gets a thread of its own, so a slow receiver holds up nothing else."""
    with ctx.database.read() as conn:
        due = outlets.due(conn, ctx.clock())
    if due:
        holder = secrets.token_hex(8)
        with ctx.database.change() as conn:
            due = outlets.due(conn, now := ctx.clock())
            for flow_id in due:
                outlets.change(conn, flow_id, holder=holder, due_at=now + HOLD)
        for flow_id in due:
            threading.Thread(target=_drain, args=(ctx, flow_id, holder), name="errmgr-item-events", daemon=True).start()
    return False


def _drain(ctx: Context, flow_id: int, holder: str) -> None:
    # Imported here, because HTTP and signing libraries would slow every start.
    from errmgr.services.retries.transports import channel

    try:
        destination, rows = _advance(ctx, flow_id, holder)
        if not rows:
            return
        with channel(ctx, msgspec.json.decode(destination, type=Destination).as_transport()) as send:
            while rows:
                message_id = f"items_{rows[0].uuid}"
                events = msgspec.to_builtins([item_event(row) for row in rows])
                result = send(message_id, jsontext.dumps({"id": message_id, "flow": rows[0].flow, "events": events}))
                _, rows = _advance(ctx, flow_id, holder, rows[-1].id, result.problem)
    except Exception:
        log.exception("Publishing item events stopped, and will start again.")


def _advance(
    ctx: Context, flow_id: int, holder: str, tried_id: int = 0, problem: str | None = None
) -> tuple[str, Sequence[AnyRow]]:
    """Records how the last message fared. Returns the destination and the next message's events, or none to stop."""
    with ctx.database.change() as conn:
        outlet, now = outlets.get(conn, flow_id), ctx.clock()
        if outlet is None or outlet.holder != holder:
            return "", ()
        if problem:
            due_at = now + min(SECOND << min(outlet.failures, 20), LONGEST_WAIT)
            failed = {"failures": outlet.failures + 1, "problem": printable(problem)}
            outlets.change(conn, flow_id, holder=None, due_at=due_at, **failed)
            return "", ()
        if tried_id:
            outlets.change(conn, flow_id, sent_id=tried_id, failures=0, problem=None)
        sent_id = tried_id or outlet.sent_id
        upto = outlet.sending_id if outlet.sending_id > sent_id else None
        rows = () if ctx.stopping.is_set() else items.feed(conn, flow_id, sent_id, MESSAGE_EVENTS, upto)
        if rows:
            outlets.change(conn, flow_id, sending_id=rows[-1].id, due_at=now + HOLD)
        else:
            outlets.change(conn, flow_id, holder=None, due_at=0)
        return outlet.destination, rows
