"""Ingest by each way in, bulk actions and retries."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
from celery import Celery

from benchmarks.installation import api_path
from benchmarks.load import parts, timed
from benchmarks.processes import expect, until
from benchmarks.wide.examples import own_events
from benchmarks.wide.figures import Figure
from tests.support.receiver import receiving

# The goals are 5 and 50 times the faster peer, which `benchmarks.compare` measures. This is its best on two cores.
PEER_RATE = 407


def _goal(bench, times):
    """It is for events of 1 KB."""
    return times * PEER_RATE if bench.shape.batch == 1000 else None


def _bytes_note(bench, rate):
    return f"{rate * bench.shape.bytes / bench.shape.sent / 1e6:.1f} MB/s"


def fill(bench):
    """Fills the store, and times a stretch of batches on reaching a tenth of the size, and another at the size."""
    rates = []
    for size in (bench.size // 10, bench.size):
        bench.fill_to(size)
        rates.append(rate := bench.rate(bench.window))
        name = f"batches of {bench.shape.batch:,} at {size:,}"
        yield Figure(name, rate, "/s", at_least=_goal(bench, 50), note=_bytes_note(bench, rate))
    yield Figure("ingest at the size against a tenth of it", 100 * rates[1] / rates[0], "%", at_least=70)
    loaded, sent = bench.errmgr.disk_bytes(), bench.shape.bytes
    bench.errmgr.wait_until_idle()
    disk = bench.errmgr.disk_bytes()
    note = f"{disk / 1e6:,.0f} MB when idle, {loaded / 1e6:,.0f} MB under load"
    yield Figure("disk against the events", disk / sent, " times", 2, note=note)


def singles(bench):
    rate = bench.rate(min(max(bench.window, 200), 10 * bench.shape.batch), batch=1)
    yield Figure("one event a request", rate, "/s", at_least=_goal(bench, 5), note=_bytes_note(bench, rate))


def batches(bench):
    rate = bench.rate(bench.window)
    name = f"batches of {bench.shape.batch:,}"
    yield Figure(name, rate, "/s", at_least=_goal(bench, 50), note=_bytes_note(bench, rate))


def celery_task(bench):
    if not bench.errmgr.broker_url:
        bench.remarks["the Celery task"] = "it needs a set-up with a broker"
        return
    with Celery(broker=bench.errmgr.broker_url, set_as_current=False) as producer:
        for batch, count in ((bench.shape.batch, bench.window), (1, min(bench.window, 2 * bench.shape.batch))):
            rate = _publish(bench, producer, batch, count)
            yield Figure(f"Celery task, {batch:,} to a message", rate, "/s", note="with the time to publish")


def _publish(bench, producer, batch, count):
    errmgr, shape = bench.errmgr, bench.shape
    others = errmgr.total(status="all") - shape.errors
    messages = [msgspec.json.decode(shape.body(part)) for part in parts(count, batch)]
    started = time.perf_counter()
    for events in messages:
        producer.send_task("errmgr.ingest", [events], queue="errmgr")
    until("the tasks' errors", lambda: errmgr.total(status="all") >= others + shape.errors, pause=0.05)
    errmgr.wait_until_applied()
    seconds = time.perf_counter() - started
    bench.check()
    return count / seconds


def visibility(bench):
    errmgr, samples = bench.errmgr, []
    listing = errmgr.server.request("GET", api_path("/errors", flow="probe", limit=1))

    def show(request, event_id):
        connection.ask(request)
        until("an error to be listed", lambda: event_id in connection.ask(listing).body, 60, pause=0.002)

    with bench.aside(), errmgr.server.connect() as connection:
        for event in own_events("probe", 20):
            time.sleep(0.13)  # Lets the server go idle, out of step with its sweep.
            samples.append(1000 * timed(show, errmgr.events_request(event), event["eventId"].encode())[0])
    yield Figure("from sent to listed", statistics.median(samples), " ms", 50, note=f"worst {max(samples):,.0f} ms")


def bulk(bench):
    errmgr = bench.errmgr
    with bench.aside():
        listed = errmgr.api("GET", "/errors", limit=1)
        resolving = "/errors/resolve", {"filter": {}, "asOf": listed["asOf"]}
        outcome, first = yield from _beside_a_sender(errmgr, "bulk resolve", *resolving)
        expect("The number resolved", outcome["changed"], listed["total"])
        expect("The open count after resolving", errmgr.total(), first)
        outcome, second = yield from _beside_a_sender(errmgr, "undo", f"/actions/{outcome['actionId']}/undo", {})
        expect("The open count after undoing", errmgr.total(), listed["total"] + first + second)


def _beside_a_sender(errmgr, name, path, body):
    """Returns the action's outcome, and the number of errors sent meanwhile."""
    done = threading.Event()

    def send():
        waits = []
        with errmgr.server.connect() as connection:
            while not waits or not done.wait(0.05):
                waits.append(timed(connection.ask, errmgr.events_request(own_events("probe", 1), wait="true"))[0])
        return waits

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(send)
        try:
            seconds, outcome = timed(errmgr.api, "POST", path, body)
        finally:
            done.set()
    waits, changed = sender.result(), outcome["changed"]
    # A handful of errors shows the cost of a request, which is no rate.
    goal = 50_000 if changed >= 10_000 else None
    yield Figure(name, changed / seconds, "/s", at_least=goal, note=f"{changed:,} errors in {seconds:.1f} s")
    yield Figure(f"a sender's longest wait during {name}", 1000 * max(waits), " ms", 1000, note="until applied")
    return outcome, len(waits)


def retries(bench):
    errmgr, count, flow = bench.errmgr, min(bench.size, 2000), {"flow": "retried"}

    def retry():
        expect("The number retried", errmgr.api("POST", "/errors/retry", {"filter": flow})["changed"], count)
        until("the retries", lambda: not errmgr.total(status="retrying", **flow), pause=0.05)

    with bench.aside(), receiving() as receiver:
        step = {"retry": {"webhook": receiver.url, "ratePerSecond": 0, "concurrency": 32}}
        errmgr.api("PUT", "/flows/retried", {"steps": {"import-orders": step}})
        errmgr.send(own_events("retried", count))
        seconds, _ = timed(retry)
        expect("The number of webhook calls", len(receiver.calls), count)
        expect("The open count after the retries", errmgr.total(**flow), 0)
    yield Figure("webhook retries, unpaced", count / seconds, "/s", note=f"{count:,}, with a concurrency of 32")
