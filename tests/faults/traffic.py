"""The users: a producer over HTTP, one on Redis, and someone who presses Retry. None of them ever gives up."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import requests
from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from tests.faults.history import FLOW, HTTP, REDIS, SETTINGS, History
from tests.support.receiver import receiving

PAUSE_SECONDS = 0.3
PATIENCE_SECONDS = 90
RETRIED, MARKS = "retried", "marks"
FIRST_FAILURE, SECOND_FAILURE = "It failed", "It failed again"


def retry_works(key):
    return int(key) % 3 != 0


class Traffic:
    def __init__(self, site, seed):
        self.site = site
        self.histories = History(seed, HTTP), History(seed, REDIS)
        self.retried_keys = []
        self.marks = []
        """One for each message, which is sent in it."""
        self.failed_sends = Counter()
        """By status, or by the name of the exception."""
        self._unseen = {}
        self._stopping, self._closing = threading.Event(), ExitStack()
        self._probes = count()

    def __enter__(self):
        self.receiver = self._closing.enter_context(receiving())
        self.receiver.answer = lambda delivery: (
            200,
            {"type": "success"} if retry_works(delivery["traceKey"]) else {"type": "error", "message": SECOND_FAILURE},
        )
        self.call("PUT", f"/flows/{FLOW}", SETTINGS)
        self.call("PUT", f"/flows/{RETRIED}", {"steps": {"import": {"retry": {"webhook": self.receiver.url}}}})
        users = [self._post, self._retry]
        if self.site.has_servers:
            self._celery = self._closing.enter_context(Celery(broker=self.site.broker_url, set_as_current=False))
            users.append(self._publish)
        threads = self._closing.enter_context(ThreadPoolExecutor())
        self._users = [threads.submit(self._repeat, user) for user in users]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._closing.close()

    def stop(self):
        self._stopping.set()
        for user in self._users:
            user.result()

    def _repeat(self, user):
        for turn in count(1):
            if self._stopping.wait(PAUSE_SECONDS):
                return
            user(turn)

    def request(self, method, path, body=None, seconds=5, **query):
        product = self.site.product
        with requests.Session() as http:
            http.trust_env = False
            url, headers = f"{product.url}/api/v1{path}", product.http.headers
            return http.request(method, url, json=body, params=query, headers=headers, timeout=seconds)

    def call(self, method, path, body=None, **options):
        """Repeats the request until it succeeds."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = self.request(method, path, body, **options)
            except requests.RequestException as error:
                self.failed_sends[type(error).__name__] += 1
            else:
                if reply.ok:
                    return reply.json()
                self.failed_sends[reply.status_code] += 1
            time.sleep(0.2)
        raise AssertionError(f"{method} {path} did not succeed: {dict(self.failed_sends)}")

    def _post(self, turn):
        history = self.histories[HTTP]
        self.call("POST", "/events", history.next_batch())
        if turn % 5 == 0:
            self.call("POST", "/events", history.batches[turn // 2])

    def _publish(self, turn):
        mark = {"flow": MARKS, "step": "redis", "message": f"Message {turn}"}
        message = str(uuid.uuid4()), [*self.histories[REDIS].next_batch(), mark]
        self._send_task(*message)
        self.marks.append(mark["message"])
        self._unseen[mark["message"]] = message

    def _send_task(self, task_id, events):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(OperationalError, RedisError):
                return self._celery.send_task("errmgr.ingest", [events], queue="errmgr", task_id=task_id, retry=False)
            self.failed_sends["publish"] += 1
            time.sleep(0.2)
        raise AssertionError("Redis took no message")

    def publish_again(self):
        """What a producer has to do when Redis has lost its data."""
        time.sleep(PAUSE_SECONDS)  # For a message that was being published just then.
        for message in list(self._unseen.values()):
            self._send_task(*message)

    def _retry(self, turn):
        if turn % 2:
            event = {"flow": RETRIED, "step": "import", "message": FIRST_FAILURE, "code": "FIRST"}
            keys = [2 * turn, 2 * turn + 1]
            self.call("POST", "/events", [event | {"record": {"id": key}, "eventId": key} for key in keys])
            self.retried_keys += keys
        else:
            self.press_retry()

    def press_retry(self):
        self.call("POST", "/errors/retry", {"filter": {"flow": RETRIED, "code": "FIRST"}})

    def _listed(self, field, **wanted):
        return {found[field] for found in self.call("GET", "/errors", limit=1000, **wanted)["errors"]}

    def catch_up(self):
        """Waits until a new event is applied, with all that was accepted, published or being retried before it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        messages = set(self._unseen.copy())
        self.call("POST", "/events", self.probe(), seconds=PATIENCE_SECONDS, wait="true")
        retrying = self._listed("id", status="retrying")
        while (messages or retrying) and time.monotonic() < deadline:
            if messages:
                for seen in messages & self._listed("message", flow=MARKS):
                    messages.remove(seen)
                    del self._unseen[seen]
            if retrying:
                retrying &= self._listed("id", status="retrying")
            time.sleep(0.2 if messages or retrying else 0)
        for lost in messages:  # The audit counts it, and the next fault need not wait for it too.
            del self._unseen[lost]

    def probe(self):
        return {"flow": MARKS, "step": "http", "type": "ignored", "eventId": next(self._probes)}
