"""A flow's notification rules, the channels, and each user's own destination."""

import zoneinfo
from functools import cache

from flask import redirect, request
from flask.typing import ResponseReturnValue

from errmgr.domain.filters import parse_id
from errmgr.domain.notifications.settings import FlowNotifications, Topic
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.shapes import convert
from errmgr.services.notifications import channels, subscriptions
from errmgr_web.api.inputs import query
from errmgr_web.current import context
from errmgr_web.pages.links import back, site, url
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor, user
from errmgr_web.pages.toasts import toast

TOPICS: dict[Topic, tuple[str, str]] = {
    "newFailure": ("A record newly fails", "Not one that was failing already, or that has got through since."),
    "newCause": ("A new cause", "Errors of a kind that the step has not had before."),
    "spike": ("A spike", "Three times the usual daily peak, and 50 errors at the least."),
    "causeCleared": ("A cause is cleared", "Its last error has been resolved."),
    "silence": ("The flow is silent", "No event within the expected interval. Told once."),
    "digest": ("Daily digest", "What is open, and what the last day brought."),
}
SERVICES = {"email": "E-mail", "slack": "Slack", "teams": "Teams", "webhook": "Webhook"}
_FIELDS = {
    "quietSeconds": "Wait for quiet",
    "expectedEveryMinutes": "Expected interval",
    "digestAt": "Digest at",
    "timeZone": "Time zone",
    "name": "Name",
    "url": "URL",
    "email": "Your e-mail address",
}


@cache
def _zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def _flow() -> str:
    if not (flow := query().get("flow")):
        raise InvalidInput("flow", "is required")
    return flow


def _rules_page() -> str:
    flow = query().get("flow")
    return url("/flow/notifications", flow=flow) if flow else "/account/notifications"


def _said(refusal: InvalidInput) -> str:
    return f"{_FIELDS.get(refusal.field, refusal.field)}: {refusal.problem}"


def _number(name: str) -> int | None:
    try:
        return parse_id(name, text) if (text := form(name).strip()) else None
    except InvalidInput:
        raise InvalidInput(name, "must be a whole number") from None


def _show_rules(flow: str, settings: FlowNotifications, problem: str | None = None) -> ResponseReturnValue:
    return render(
        "notifications.html",
        422 if problem else 200,
        flow=flow,
        settings=settings,
        chosen={rule.channel_id: rule.topics for rule in settings.rules},
        problem=problem,
        channels=channels.summaries(context()),
        deliveries=subscriptions.deliveries(context(), flow),
        public_url=channels.public_url(context()),
        topics=TOPICS,
        services=SERVICES,
        zones=_zones(),
    )


@page("/flow/notifications", "administer")
def rules() -> ResponseReturnValue:
    return _show_rules(_flow(), subscriptions.get_rules(context(), _flow()))


@page("/flow/notifications", "administer", ["POST"])
def save_rules() -> ResponseReturnValue:
    ticked = [
        {"channelId": channel.id, "topics": request.form.getlist(f"channel-{channel.id}")}
        for channel in channels.summaries(context())
    ]
    settings = convert(
        {"rules": ticked, "digestAt": form("digestAt"), "timeZone": form("timeZone").strip()}, FlowNotifications
    )
    try:
        settings.expected_every_minutes = _number("expectedEveryMinutes")
        if (quiet := _number("quietSeconds")) is not None:
            settings.quiet_seconds = quiet
        subscriptions.put_rules(context(), _flow(), settings, actor())
    except InvalidInput as refusal:
        return _show_rules(_flow(), settings, _said(refusal))
    toast("Saved the notification rules.")
    return redirect(_rules_page(), 303)


def _channel_form(channel_id: int | None, shown: object) -> ResponseReturnValue:
    problem = None
    if request.method == "POST":
        shown = given = channels.ChannelSettings(form("name"), form("url"), bool(form("personal")))
        try:
            saved = channels.save_channel(context(), channel_id, given, site() + request.script_root, actor())
        except InvalidInput as refusal:
            problem = _said(refusal)
        else:
            toast(f"Saved the channel {saved.name}.")
            return redirect(_rules_page(), 303)
    values = {"channel_id": channel_id, "channel": shown, "problem": problem, "flow": query().get("flow")}
    return render("notification_channel.html", 422 if problem else 200, done=_rules_page(), **values)


@page("/notifications/channels/new", "administer", ["GET", "POST"])
def add_channel() -> ResponseReturnValue:
    return _channel_form(None, channels.ChannelSettings("", ""))


@page("/notifications/channels/<id:channel_id>", "administer", ["GET", "POST"])
def change_channel(channel_id: int) -> ResponseReturnValue:
    for channel in channels.list_channels(context()):
        if channel.id == channel_id:
            return _channel_form(channel_id, channel)
    raise NotFound(f"There is no channel with the id {channel_id}.")


@page("/notifications/channels/<id:channel_id>/test", "administer", ["POST"])
def test_channel(channel_id: int) -> ResponseReturnValue:
    if problem := channels.send_test(context(), channel_id).problem:
        toast(f"The test was not sent. {problem}", kind="error")
    else:
        toast("Sent a test message.")
    return back()


@page("/notifications/channels/<id:channel_id>/remove", "administer", ["POST"])
def remove_channel(channel_id: int) -> ResponseReturnValue:
    channels.remove_channel(context(), channel_id, actor())
    toast("Removed the channel.")
    return back()


@page("/account/notifications", "read", ["GET", "POST"])
def own_destination() -> ResponseReturnValue:
    shown, problem = subscriptions.get_destination(context(), user().id), None
    if request.method == "POST":
        shown = subscriptions.Destination(_number("channelId"), form("email"))
        try:
            subscriptions.put_destination(context(), user().id, shown, actor())
        except InvalidInput as refusal:
            problem = _said(refusal)
        else:
            toast("Saved your notifications.")
            return redirect(request.path, 303)
    offered = [channel for channel in channels.summaries(context()) if channel.personal]
    values = {"destination": shown, "problem": problem, "channels": offered, "services": SERVICES}
    return render("own_notifications.html", 422 if problem else 200, **values)
