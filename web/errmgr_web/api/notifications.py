"""Notifications"""

from flask import request

from errmgr.domain.notifications.settings import FlowNotifications
from errmgr.services.notifications import channels, subscriptions
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context


@route("GET", "/notifications/channels", "administer")
def list_channels() -> list[channels.Channel]:
    """List the channels, with their URLs and last results."""
    return channels.list_channels(context())


@route("POST", "/notifications/channels", "administer")
def add_channel(body: channels.ChannelSettings) -> channels.Channel:
    """Add a channel: an e-mail server, Slack, Teams or a webhook.

    Links in messages will lead to the address that this request came to, unless ERRMGR_PUBLIC_URL is set.
    """
    return channels.save_channel(context(), None, body, request.url_root, caller())


@route("PUT", "/notifications/channels/<id:channel_id>", "administer")
def change_channel(channel_id: int, body: channels.ChannelSettings) -> channels.Channel:
    """Change a channel."""
    return channels.save_channel(context(), channel_id, body, request.url_root, caller())


@route("DELETE", "/notifications/channels/<id:channel_id>", "administer")
def remove_channel(channel_id: int) -> None:
    """Remove a channel, with its rules and its waiting messages."""
    channels.remove_channel(context(), channel_id, caller())


@route("POST", "/notifications/channels/<id:channel_id>/test", "administer")
def test_channel(channel_id: int) -> channels.Result:
    """Send a test message, and wait for the result."""
    return channels.send_test(context(), channel_id)


@route("GET", "/notifications/flows/<name:flow>", "read")
def get_notification_rules(flow: str) -> FlowNotifications:
    """Read what is told about a flow, and to which channels."""
    return subscriptions.get_rules(context(), flow)


@route("PUT", "/notifications/flows/<name:flow>", "administer")
def put_notification_rules(flow: str, body: FlowNotifications) -> FlowNotifications:
    """Set a flow's notification rules, in place of the old ones."""
    subscriptions.put_rules(context(), flow, body, caller())
    return subscriptions.get_rules(context(), flow)


@route("GET", "/notifications/messages/<name:flow>", "read")
def list_notifications(flow: str) -> list[subscriptions.Delivery]:
    """List a flow's newest messages, and what came of them."""
    return subscriptions.deliveries(context(), flow)


@route("GET", "/notifications/users/<id:user_id>", "administer")
def get_user_destination(user_id: int) -> subscriptions.Destination:
    """Read where a user is told of errors that are assigned to them."""
    return subscriptions.get_destination(context(), user_id)


@route("PUT", "/notifications/users/<id:user_id>", "administer")
def put_user_destination(user_id: int, body: subscriptions.Destination) -> subscriptions.Destination:
    """Set where a user is told of errors that are assigned to them."""
    subscriptions.put_destination(context(), user_id, body, caller())
    return subscriptions.get_destination(context(), user_id)
