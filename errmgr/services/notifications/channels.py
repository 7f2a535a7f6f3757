"""The places that messages go to. Their URLs hold secrets, so only `list_channels` gives those out."""

from datetime import datetime

from sqlalchemy import Connection

from errmgr.domain.notifications import wording
from errmgr.domain.notifications.settings import checked_public_url
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name, printable
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.services.notifications import destinations
from errmgr.store import actions
from errmgr.store.errors import AnyRow
from errmgr.store.notifications import outbox, setup


class ChannelSettings(Shape):
    name: str
    url: str
    personal: bool = False


class Result(Shape):
    at: datetime
    sent: bool
    problem: str | None


class ChannelSummary(Shape):
    id: int
    name: str
    service: str
    personal: bool
    last_result: Result | None


class Channel(ChannelSummary):
    url: str


def _result(at: int, problem: str | None) -> Result:
    return Result(to_datetime(at), problem is None, problem)


def _summary(row: AnyRow) -> ChannelSummary:
    last = None if row.last_at is None else _result(row.last_at, row.last_problem)
    return ChannelSummary(row.id, row.name, row.service, row.personal, last)


def _channel(row: AnyRow) -> Channel:
    return Channel(row.id, row.name, row.service, row.personal, _summary(row).last_result, row.url)


def _existing(conn: Connection, channel_id: int) -> AnyRow:
    if row := setup.channel(conn, channel_id):
        return row
    raise NotFound(f"There is no channel with the id {channel_id}.")


def list_channels(ctx: Context) -> list[Channel]:
    with ctx.database.read() as conn:
        return [_channel(row) for row in setup.all_channels(conn)]


def summaries(ctx: Context) -> list[ChannelSummary]:
    with ctx.database.read() as conn:
        return [_summary(row) for row in setup.all_channels(conn)]


def public_url(ctx: Context) -> str | None:
    """Where links lead."""
    with ctx.database.read() as conn:
        position = setup.position(conn)
    return ctx.config.public_url or (position.public_url if position else None)


def save_channel(ctx: Context, channel_id: int | None, given: ChannelSettings, seen_at: str, actor: str) -> Channel:
    """Adds a channel if there is no id. `seen_at` is the address at which the admin reached errmgr."""
    name, url = checked_name("name", printable(" ".join(given.name.split()))), given.url.strip()
    service = destinations.service_of(url)
    override = ctx.config.public_url
    base = checked_public_url("ERRMGR_PUBLIC_URL", override) if override else checked_public_url("Host", seen_at)
    with ctx.database.change() as conn:
        before = None if channel_id is None else _existing(conn, channel_id)
        if any(row.name.casefold() == name.casefold() and row.id != channel_id for row in setup.all_channels(conn)):
            raise InvalidInput("name", f"there is a channel named {name!r} already")
        setup.set_public_url(conn, base)
        setup.begin_change(conn)
        values: dict[str, object] = {"name": name, "url": url, "service": service, "personal": given.personal}
        moved = before is not None and before.url != url
        if moved:
            values.update(last_at=None, last_problem=None)
        row = setup.save_channel(conn, channel_id, **values)
        if moved:
            outbox.hasten(conn, row.id, ctx.clock())
        # An e-mail address means nothing to another service, and people chose the channel for what it was.
        if before and (not given.personal or before.service != service):
            setup.remove_recipients_of(conn, row.id)
        detail = {"name": name, "service": service, "personal": given.personal, "urlChanged": moved}
        actions.add(conn, "change_channel" if before else "add_channel", actor, ctx.clock(), None, detail)
    return _channel(row)


def remove_channel(ctx: Context, channel_id: int, actor: str) -> None:
    """Its rules and its waiting messages go with it."""
    with ctx.database.change() as conn:
        name = _existing(conn, channel_id).name
        setup.begin_change(conn)
        setup.remove_channel(conn, channel_id)
        actions.add(conn, "remove_channel", actor, ctx.clock(), None, {"name": name})


def send_test(ctx: Context, channel_id: int) -> Result:
    """Sent at once and not through the outbox, because someone is waiting to see what comes of it."""
    with ctx.database.read() as conn:
        row = _existing(conn, channel_id)
    problem = destinations.send(row.url, wording.trial(public_url(ctx) or "", row.name))
    with ctx.database.write() as conn:
        now = ctx.clock()
        setup.note_result(conn, channel_id, now, problem)
        if problem is None:
            outbox.hasten(conn, channel_id, now)
    return _result(now, problem)
