"""The real processes, in both set-ups."""

import threading
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from celery import Celery

from tests.support.api import error, success
from tests.support.receiver import receiving
from tests.support.servers import eventually, free_port, listens


def test_serve_needs_nothing_else_and_keeps_what_it_accepted_through_a_kill(make_product):
    product = make_product()
    server = product.serve()
    assert "/setup/" in product.setup_link
    assert product.http.post(f"{product.url}/api/v1/events?wait=true", json=error(0)).status_code == 200
    for start in range(1, 10_001, 2_000):
        product.api("POST", "/events", [error(key) for key in range(start, start + 2_000)])
    server.kill()
    server.wait()
    server = product.serve()
    product.send(success(0))
    assert (product.total(), product.total(status="all")) == (10_000, 10_001)
    server.terminate()
    assert server.wait(20) == 0


def test_port_in_use_is_named(product):
    result = product.run("serve", "--port", str(product.port), check=False)
    assert (result.returncode, f"port {product.port}" in result.stderr, "Traceback" in result.stderr) == (
        1,
        True,
        False,
    )


@pytest.mark.parametrize("command", [("errmgr", "worker"), ("celery", "-A", "errmgr", "worker")], ids=" ".join)
def test_worker_on_servers_applies_events_from_http_and_from_celery(make_product, postgres_url, redis_url, command):
    product = make_product(database_url=postgres_url, broker_url=redis_url)
    product.serve()
    product.api("POST", "/events", [error(1), error(2)])
    with Celery(broker=redis_url, set_as_current=False) as producer:
        moment = datetime(2026, 1, 1, tzinfo=UTC)
        events = [success(1), error(record={"id": 2**70, "price": Decimal("1.5")}, occurredAt=moment), {"flow": "shop"}]
        producer.send_task("errmgr.ingest", [events], queue="errmgr")
    assert product.total() == 0  # With a broker set, the server does not do the worker's job.
    product.start(*command[1:], module=command[0])
    eventually(lambda: product.total(status="all") == 3)
    assert [found["traceKey"] for found in product.api("GET", "/errors")["errors"]] == ["2", str(2**70)]
    assert product.api("GET", "/rejects")["total"] == 1


def test_absent_broker_loses_nothing(make_product, postgres_url):
    product = make_product(database_url=postgres_url, broker_url=f"redis://127.0.0.1:{free_port()}/0")
    product.serve()
    product.start("worker")
    product.send(error(1))
    assert product.total() == 1


def test_retry_that_was_being_sent_at_a_kill_is_sent_again_with_the_same_id(make_product):
    product, killed = make_product(), threading.Event()
    server = product.serve()
    with receiving() as receiver:
        receiver.answer = lambda _: (killed.wait(30), (200, {"type": "success"}))[1]
        product.api("PUT", "/flows/shop", {"steps": {"import": {"retry": {"webhook": receiver.url}}}})
        product.send(error(1))
        product.api("POST", "/errors/retry", {"filter": {}})
        eventually(lambda: receiver.calls)
        server.kill()
        server.wait()
        killed.set()
        product.serve()
        eventually(lambda: product.total(status="resolved"))
        first, second = receiver.deliveries
        assert first == second


def test_kill_leaves_no_server_behind(make_product):
    product = make_product()
    product.serve().kill()
    assert eventually(lambda: not listens(product.port))
