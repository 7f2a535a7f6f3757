"""Metrics, readiness, heartbeats and logs."""

import json
import logging
import re

import psutil
import pytest
import redis
from celery import Celery
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from errmgr import logs
from errmgr.domain.problems import InvalidInput
from errmgr.services import heartbeats, tokens
from errmgr.store.database import Database
from tests.support.api import error, success
from tests.support.browser import Visitor
from tests.support.servers import eventually, free_port


def scrape(api, token=None):
    return api.client.get("/metrics", headers={"Authorization": f"Bearer {token or api.token}"})


def metrics(api):
    """By name and the values of the labels."""
    families = text_string_to_metric_families(scrape(api).text)
    return {(s.name.removeprefix("errmgr_"), *s.labels.values()): s.value for f in families for s in f.samples}


def test_metrics_follow_events_from_the_backlog_to_their_retries(api):
    odd = 'a "flow"\n\\ of its own'
    api.configure(steps={"import": {"retry": {"pull": True, "ratePerSecond": 0}}})
    api.post("/events", [*map(error, range(6)), success(0), error(1, flow=odd), {"flow": "shop"}, 7])
    api.ctx.clock.advance(20)
    found = metrics(api)
    assert (found["backlog_requests",], round(found["lag_seconds",]), found["processes", "worker"]) == (1, 20, 0)

    api.work()
    assert (metrics(api)["changes_total",], metrics(api)["processes", "worker"]) == (8, 1)
    ids = [row["id"] for row in api.errors(flow="shop")]
    api.post("/errors/retry", {"ids": ids[:3]})
    api.post("/retries/lease", {"flow": "shop", "limit": 1})
    api.post(f"/retries/{api.post('/errors/retry', {'ids': ids[3:4]})['actionId']}/pause")
    api.work()
    api.ctx.clock.advance(3600)
    expected = {
        ("backlog_requests",): 0,
        ("lag_seconds",): 0,
        ("accepted_requests_total",): 1,
        ("open_errors", "shop", "import"): 2,
        ("retrying_errors", "shop", "import"): 3,
        ("resolved_errors", "shop", "import"): 1,
        ("open_errors", odd, "import"): 1,
        ("last_hour_errors", "occurred"): 7,
        ("last_hour_errors", "resolved"): 1,
        ("rejects", "shop"): 1,
        ("rejects", ""): 1,
        ("retries", "queued"): 2,
        ("retries", "awaiting"): 1,
        ("retries", "held"): 1,
    }
    found = metrics(api)
    assert {name: found[name] for name in expected} == expected


def test_metrics_need_a_token_that_may_read(api):
    assert api.client.get("/metrics").status_code == 401
    assert "role ingest" in scrape(api, tokens.create_token(api.ctx, "ingest", None, "tests")[1]).json["message"]
    assert scrape(api, tokens.create_token(api.ctx, "viewer", None, "tests")[1]).mimetype == "text/plain"


def test_metrics_read_neither_the_errors_nor_the_events(api):
    api.send(error(1))
    statements = []
    with api.ctx.database.read() as conn:
        event.listen(conn.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert scrape(api).status_code == 200
    assert statements
    assert not [text for text in statements if re.search(r"(FROM|JOIN) (errors|events)\b", text)]


def test_process_that_cannot_use_its_database_is_alive_but_not_ready(api):
    def statuses():
        return api.client.get("/healthz").status_code, api.client.get("/readyz").status_code

    assert statuses() == (200, 200)
    with api.ctx.database.write() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert statuses() == (200, 503)
    api.ctx.database.close()
    api.ctx.database = Database(f"postgresql://errmgr@127.0.0.1:{free_port()}/errmgr")
    assert statuses() == (200, 503)
    assert "127.0.0.1" not in api.client.get("/readyz").text


def test_banner_shows_on_an_idle_system_while_no_worker_runs(api):
    admin = Visitor(api)
    api.work()
    assert "No worker is running" not in admin.get("/errors").text
    api.ctx.clock.advance(heartbeats.ABSENT_SECONDS + 1)
    heartbeats.beat(api.ctx, "web")
    assert "No worker is running" in admin.get("/errors").text
    api.work()
    assert "No worker is running" not in admin.get("/errors").text


def test_worker_writes_its_heartbeat_only_every_few_seconds(api):
    def seen_after(seconds):
        api.ctx.clock.advance(seconds)
        api.work()
        with api.ctx.database.read() as conn:
            (worker,) = heartbeats.running(conn, api.ctx.clock())
        return worker.seen_at

    assert seen_after(0) == seen_after(heartbeats.BEAT_SECONDS - 1) < seen_after(1)


@given(st.text(st.characters() | st.sampled_from("\n\r\x1b\x85\u2028{}%")))
def test_no_text_forges_a_log_line(text):
    record = logging.LogRecord("errmgr", logging.ERROR, "", 0, "%s", (text,), (ValueError, ValueError(text), None))
    first, *traceback = logs.TextFormatter().format(record).splitlines()
    assert traceback
    assert all(line.startswith("  | ") for line in traceback)
    assert "\x1b" not in first + "".join(traceback)
    (line,) = logs.JsonFormatter().format(record).splitlines()
    assert (json.loads(line)["level"], "ValueError" in json.loads(line)["exception"]) == ("ERROR", True)


def test_unknown_log_format_is_named(monkeypatch):
    monkeypatch.setenv("ERRMGR_LOG_FORMAT", "xml")
    with pytest.raises(InvalidInput, match="ERRMGR_LOG_FORMAT: 'xml' is not one of text, json"):
        logs.configure()


def test_server_and_both_kinds_of_worker_log_json_and_leave_the_item_line_alone(make_product, postgres_url, redis_url):
    product = make_product(database_url=postgres_url, broker_url=redis_url)
    product.env.update(ERRMGR_LOG_FORMAT="json", ERRMGR_LOG_LEVEL="info")
    workers = [product.start("worker"), product.start("-A", "errmgr", "worker", "--without-mingle", module="celery")]
    server = product.serve()
    product.api("PUT", "/flows/shop", {"itemLogging": True, "export": {"recordType": "Product"}})
    with Celery(broker=redis_url, set_as_current=False) as producer:
        producer.send_task("errmgr.ingest", [[error(1, type="exported")]], queue="errmgr")

    def pids():
        return {json.loads(line)["pid"] for line in product.log.splitlines() if line.startswith("{")}

    eventually(lambda: "\nGLOBAL CanonicalProduct uuid=" in product.log)
    running = 'errmgr_processes{role="web"} 1.0\nerrmgr_processes{role="worker"} 2.0'
    eventually(lambda: running in product.http.get(f"{product.url}/metrics").text)
    # Losing the broker gives each of them something to say, and leaves the server ready.
    redis.Redis.from_url(redis_url, retry=None).shutdown(nosave=True)
    product.api("POST", "/events", [error(2)])
    serving = {child.pid for child in psutil.Process(server.pid).children()}
    eventually(lambda: pids() >= {worker.pid for worker in workers} and pids() & serving)
    assert product.http.get(f"{product.url}/readyz").status_code == 200
