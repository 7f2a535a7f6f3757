import subprocess
import sys
from contextlib import contextmanager
from datetime import date
from decimal import Decimal

import pytest
from celery import Celery

from errmgr.client import watch_celery
from tests.support.servers import eventually

APP = """
import os, signal
from datetime import date
from decimal import Decimal
from pathlib import Path
from celery import Celery
from errmgr.client import Client, watch_celery

app = Celery("shop", broker=os.environ["BROKER"])
app.conf.worker_lost_wait = 0.1
watch_celery(app, os.environ["FLOW"], tasks=["shop.*"])

@app.task(name="shop.charge", autoretry_for=[ValueError], max_retries=2, default_retry_delay=0)
def charge(order, amount, day):
    assert (type(amount), type(day)) == (Decimal, date)
    if not Path(f"mended-{order[0]}").exists():
        raise ValueError("Card declined")
    order.clear()

@app.task(name="shop.flaky", bind=True)
def flaky(self):
    if not self.request.retries:
        raise self.retry(exc=ValueError("Not yet"), countdown=0)
    Path("flaky-done").touch()

@app.task(name="shop.crash")
def crash(order):
    os.kill(os.getpid(), signal.SIGKILL)

@app.task(name="admin.wipe")
def wipe():
    Path("wiped").touch()

@Client().retry_handler(os.environ["FLOW"], "import")
def load(retry):
    Path(f"loaded-{retry.record['id']}").touch()

load.celery_task(app, "load_again")
"""


@contextmanager
def worker(flow, broker, pool):
    """Yields a producer, once the worker has told errmgr where its retries go."""
    (flow.folder / "shop.py").write_text(APP)
    command = [sys.executable, "-m", "celery", "-A", "shop", "worker", "-P", pool, "-c", "2", "--without-mingle"]
    with subprocess.Popen(command, cwd=flow.folder, env=flow.env | {"BROKER": broker}) as process:
        try:
            eventually(lambda: flow.client.get_flow(flow.name))
            with Celery(broker=broker, set_as_current=False) as producer:
                yield producer
        finally:
            process.terminate()


def charge(producer, order):
    producer.send_task("shop.charge", [[order], Decimal("9.90")], {"day": date(2027, 1, 4)})


@pytest.mark.parametrize("pool", ["prefork", "threads"])
def test_final_failures_are_reported_and_retry_runs_the_task_again(flow, redis_url, pool):
    with worker(flow, redis_url, pool) as producer:
        producer.send_task("shop.flaky")
        for order in (1, 2, 3):
            charge(producer, order)
        eventually(lambda: len(flow.stored()) == 3 and (flow.folder / "flaky-done").exists())
        assert [error["message"] for error in flow.stored(status="all")] == ["Card declined"] * 3

        (flow.folder / "mended-1").touch()
        producer.send_task("shop.charge", [], {"day": date(2027, 1, 4), "amount": Decimal("9.90"), "order": [1]})
        [succeeded] = eventually(lambda: flow.stored(status="resolved", resolvedReason="succeeded"))
        assert succeeded["traceKey"].startswith("shop.charge(order=[1], ")

        (flow.folder / "mended-2").touch()
        assert flow.retry()["changed"] == 2
        eventually(lambda: not flow.stored(status="retrying"))
        [retried], [still_open] = flow.stored(status="resolved", resolvedReason="retried"), flow.stored()
        assert "order=[2]" in retried["traceKey"]
        assert "order=[3]" in still_open["traceKey"] and still_open["message"] == "Card declined"


def test_lost_process_is_reported_and_retry_runs_only_what_is_watched_or_handled(flow, redis_url):
    with worker(flow, redis_url, "prefork") as producer:
        producer.send_task("shop.crash", [7])
        [error] = eventually(flow.stored)
        assert (error["traceKey"], error["code"]) == ("shop.crash(order=7)", "WorkerLostError")

        flow.server.api("PUT", f"/errors/{error['id']}/record", {"task": "admin.wipe", "args": [], "kwargs": {}})
        settings = flow.client.get_flow(flow.name)
        settings["steps"]["import"] = {"retry": {"celeryTask": "load_again", "queue": "celery", "broker": redis_url}}
        flow.client.put_flow(flow.name, settings)
        flow.step.error({"id": 5}, "Old")
        assert len(flow.errors()) == flow.retry()["changed"] == 2
        eventually(lambda: not flow.stored(status="retrying"))
        [refused] = flow.stored()
        assert "not one that this step watches" in refused["message"]
        assert flow.keys(status="resolved", resolvedReason="retried") == ["5"]
    assert (flow.folder / "loaded-5").exists() and not (flow.folder / "wiped").exists()


def test_calls_that_differ_never_share_a_key_and_other_apps_are_not_watched(flow):
    class Opaque:
        pass

    def fail(*args):
        raise ValueError

    apps = [Celery(set_as_current=False) for _ in range(2)]
    watched, other = (app.task(name="fail", shared=False)(fail) for app in apps)
    watch_celery(apps[0], flow.name, client=flow.client)
    for argument in (1, "1", "x" * 900 + "a", "x" * 900 + "b", Opaque(), Opaque()):
        watched.apply([argument])
    other.apply(["other"])
    assert len(flow.errors()) == len(flow.errors(status="all")) == 6
