"""Who is told what: each flow's rules, and each user's destination for the errors assigned to them."""

from datetime import datetime
from typing import Literal, get_args

import msgspec
from sqlalchemy import Connection

from errmgr.domain.notifications.rules import FlowState, next_digest_at
from errmgr.domain.notifications.settings import FlowNotifications, Rule, Topic, checked_email
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.services.notifications.looking import packed
from errmgr.store import accounts, actions, flows
from errmgr.store.errors import AnyRow
from errmgr.store.notifications import outbox, setup

RECENT = 20


class Destination(Shape):
    channel_id: int | None = None
    email: str | None = None


class Delivery(Shape):
    id: int
    channel: str
    title: str
    status: Literal["waiting", "sent", "failed"]
    created_at: datetime
    attempts: int
    problem: str | None


def _flow_id(conn: Connection, flow: str) -> int:
    if (flow_id := flows.flow_id(conn, flow)) is None:
        raise NotFound(f"There is no flow named {flow!r}.")
    return flow_id


def _stored(conn: Connection, flow_id: int) -> tuple[FlowNotifications, FlowState | None]:
    for row, by_channel in setup.watched(conn, flow_id):
        settings = msgspec.json.decode(row.settings, type=FlowNotifications)
        settings.rules = [Rule(id_, msgspec.convert(topics, list[Topic])) for id_, topics in by_channel.items()]
        return settings, msgspec.json.decode(row.state, type=FlowState) if by_channel else None
    return FlowNotifications(), None


def get_rules(ctx: Context, flow: str) -> FlowNotifications:
    with ctx.database.read() as conn:
        return _stored(conn, _flow_id(conn, flow))[0]


def put_rules(ctx: Context, flow: str, settings: FlowNotifications, actor: str) -> None:
    settings.check()
    wanted = {
        rule.channel_id: [topic for topic in get_args(Topic) if topic in rule.topics]
        for rule in settings.rules
        if rule.topics
    }
    with ctx.database.change() as conn:
        flow_id, now = _flow_id(conn, flow), ctx.clock()
        names = {row.id: row.name for row in setup.all_channels(conn)}
        if unknown := [rule.channel_id for rule in settings.rules if rule.channel_id not in names]:
            raise InvalidInput("rules.channelId", f"there is no channel with the id {unknown[0]}")
        setup.begin_change(conn)
        before, state = _stored(conn, flow_id)
        state = state or FlowState(now, now)
        if "silence" not in before.topics:
            state.heard_at, state.silent = now, False
        if "spike" not in before.topics:
            state.spiking = False
        state.next_digest_at = next_digest_at(settings, now)
        setup.watch(conn, flow_id, packed(settings.timing), packed(state), wanted)
        if _stored(conn, flow_id)[0] != before:
            detail = {**msgspec.to_builtins(settings.timing), "rules": {names[id_]: wanted[id_] for id_ in wanted}}
            actions.add(conn, "notifications", actor, now, flow, detail)


def deliveries(ctx: Context, flow: str) -> list[Delivery]:
    """The flow's newest messages."""
    with ctx.database.read() as conn:
        return [_delivery(row) for row in outbox.newest(conn, _flow_id(conn, flow), RECENT)]


def _delivery(row: AnyRow) -> Delivery:
    status: Literal["waiting", "sent", "failed"] = "sent" if row.sent_at else "waiting" if row.due_at else "failed"
    return Delivery(row.id, row.channel, row.title, status, to_datetime(row.created_at), row.attempts, row.problem)


def _user(conn: Connection, user_id: int) -> AnyRow:
    if user := accounts.user_by_id(conn, user_id):
        return user
    raise NotFound(f"There is no user with the id {user_id}.")


def get_destination(ctx: Context, user_id: int) -> Destination:
    with ctx.database.read() as conn:
        row = setup.recipient(conn, _user(conn, user_id).id)
    return Destination(row.channel_id, row.email) if row else Destination()


def put_destination(ctx: Context, user_id: int, given: Destination, actor: str) -> None:
    """With no channel, the user is told nothing."""
    with ctx.database.change() as conn:
        user = _user(conn, user_id)
        channel = {row.id: row for row in setup.all_channels(conn) if row.personal}.get(given.channel_id)
        setup.begin_change(conn)
        if given.channel_id is None:
            setup.remove_recipient(conn, user_id)
        elif channel is None:
            raise InvalidInput("channelId", "is not a channel that an admin has opened for assignments")
        else:
            email = checked_email(given.email or "") if channel.service == "email" else None
            setup.save_recipient(conn, user_id, channel.id, email)
        detail = {"name": user.name, "channel": channel.name if channel else None}
        actions.add(conn, "user_notifications", actor, ctx.clock(), None, detail)
