from kombu import Connection
from standardwebhooks.webhooks import Webhook

from errmgr.services.tracing import publishing
from tests.support.exports import exported
from tests.support.receiver import receiving
from tests.support.servers import eventually


def outlet(api):
    api.work()
    return api.get("/item-outlets")["outlets"][0]


def test_webhook_gets_every_event_in_order_and_a_repeat_is_the_same_message(api, ctx, monkeypatch):
    monkeypatch.setattr(publishing, "MESSAGE_EVENTS", 3)
    api.configure(itemEvents=True)
    api.send(exported(1))
    with receiving() as receiver:
        receiver.answer = lambda _: (500, {})
        api.call("PUT", "/item-outlets/shop", {"webhook": receiver.url})
        api.send(exported(1))
        assert eventually(lambda: outlet(api)["problem"]) == "The webhook replied 500."
        api.send(exported(1))
        api.send(exported(1))
        assert (len(receiver.calls), outlet(api)["waiting"]) == (1, 6)
        receiver.answer = lambda _: (204, b"")
        ctx.clock.advance(2)
        eventually(lambda: outlet(api)["waiting"] == 0)
    messages = [Webhook(ctx.config.webhook_secret()).verify(body, headers) for headers, body in receiver.calls]
    assert messages[0] == messages[1]
    assert [event for message in messages[1:] for event in message["events"]] == api.get("/item-events")["events"]
    assert [headers["webhook-id"] for headers, _ in receiver.calls] == [message["id"] for message in messages]


def test_celery_queue_gets_the_events_after_a_sender_has_died(api, ctx, redis_url, monkeypatch):
    api.configure(itemEvents=True)
    for wrong in ({}, {"celeryTask": "archive"}, {"webhook": "ftp://127.0.0.1/"}):
        assert "destination" in api.request("PUT", "/item-outlets/shop", wrong).json["message"]
    api.call("PUT", "/item-outlets/shop", {"celeryTask": "archive", "queue": "items", "broker": redis_url})
    with monkeypatch.context() as dying:
        dying.setattr(publishing, "_drain", lambda *_: None)
        api.send(exported(1, batchId="a"), exported(1, batchId="b"))
    ctx.clock.advance(publishing.HOLD / 1e6)
    eventually(lambda: outlet(api)["waiting"] == 0)
    with Connection(redis_url) as broker, broker.SimpleQueue("items") as queue:
        task = queue.get(timeout=10)
    assert task.headers["task"] == "archive"
    assert task.payload[0][0]["events"] == api.get("/item-events")["events"]
    api.call("DELETE", "/item-outlets/shop")
    assert api.get("/item-outlets") == {"outlets": []}
