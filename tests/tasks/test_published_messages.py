"""What producers publish straight to Redis. tests/faults kills the workers that hold it."""

import base64
import json

import pytest
import redis
from celery import Celery
from sqlalchemy import func, select

from errmgr.services import published
from errmgr.store.tables.core import stored_messages
from tests.support.api import error
from tests.support.servers import eventually


@pytest.fixture
def site(make_product, redis_url):
    product = make_product(broker_url=redis_url)
    product.serve()
    with Celery(broker=redis_url, set_as_current=False) as producer, redis.Redis.from_url(redis_url) as client:
        product.publish = lambda *args, task="errmgr.ingest", **more: producer.send_task(
            task, args, **{"queue": "errmgr"} | more
        )
        product.redis = client
        yield product


def with_body(site, body):
    """Publishes a well-formed message whose body is then swapped."""
    site.publish([])
    envelope = json.loads(site.redis.lpop("errmgr"))
    site.redis.lpush("errmgr", json.dumps(envelope | {"body": base64.b64encode(body).decode()}))


def test_message_that_is_not_a_list_of_events_is_kept_as_a_reject(site):
    site.publish()
    site.publish([error("two")], [error("arguments")])
    site.publish(kwargs={"task": [error("keyword")]})
    site.publish("text")
    site.publish(None)
    site.publish([error("misspelt")], task="errmgr.injest")
    site.publish([error("pickled")], serializer="pickle")
    with_body(site, b'[[[{"flow": "cut off')
    with_body(site, json.dumps([error("no arguments")]).encode())
    with_body(site, b"[" * 100_000)
    for junk in (b"\xff not JSON", json.dumps([error("bare")]), b'{"properties": {}, "headers": 7, "body": "odd"}'):
        site.redis.lpush("errmgr", junk)
    site.publish(kwargs={"events": [error(1)]})
    site.publish([error(2)], priority=9)
    worker = site.start("worker")
    eventually(lambda: site.total() == 2)
    kept = site.api("GET", "/rejects")["rejects"]
    assert (len(kept), worker.poll()) == (13, None)
    for word in ("arguments", "keyword", "text", "misspelt", "pickled", "cut off", "no arguments", "not JSON", "bare"):
        assert any(word in reject["body"] for reject in kept), word
    eventually(lambda: not site.redis.exists("errmgr", "errmgr:unacked"))


def test_only_errmgrs_own_unacknowledged_messages_are_brought_back(site):
    site.publish([error(1)])
    message = site.redis.rpop("errmgr").decode()
    for prefix, held in (("errmgr:", [message, "", "errmgr"]), ("", [json.loads(message), "", "other-app"])):
        site.redis.hset(f"{prefix}unacked", "tag", json.dumps(held))
        site.redis.zadd(f"{prefix}unacked_index", {"tag": 1})
    site.start("worker")
    eventually(site.total)
    assert (site.redis.hlen("unacked"), site.redis.llen("other-app")) == (1, 0)


def test_redis_that_is_out_of_memory_is_still_emptied(site):
    site.start("worker")
    site.publish([error(0)])
    eventually(site.total)
    site.publish([error(1)], queue="spare")
    with site.redis.pipeline() as together:
        together.lmove("spare", "errmgr").config_set("maxmemory", 1).execute()
    eventually(lambda: site.total() == 2 and not site.redis.exists("errmgr", "errmgr:unacked"))


def test_redelivered_message_changes_nothing_but_a_reused_task_id_drops_nothing(api):
    first, other = ([json.dumps(error(message=text)).encode(), b"7"] for text in ("first", "other"))
    for task_id, events in (("a", first), ("a", first), ("a", other), ("b", first)):
        published.accept(api.ctx, task_id, events)
        published.reject(api.ctx, "c", b"junk", "is not a Celery task")
    api.work()
    assert [found["message"] for found in api.errors()] == ["first", "other", "first"]
    assert api.get("/rejects")["total"] == 4


def test_messages_are_remembered_for_a_week(api):
    for task_id, days in (("old", 2), ("recent", 6)):
        published.accept(api.ctx, task_id, [json.dumps(error(1)).encode()])
        api.ctx.clock.advance(days * 86_400)
    api.work()
    with api.ctx.database.read() as conn:
        assert conn.scalar(select(func.count()).select_from(stored_messages)) == 1
