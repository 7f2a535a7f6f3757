"""Pages and API reads: on an idle server, in a browser, and while ingest runs flat out."""

import statistics
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import unquote_plus

from benchmarks.load import milliseconds, timed
from benchmarks.wide.figures import Figure
from benchmarks.wide.targets import DOWNLOAD, reader, targets
from tests.support.browser import chromium

ANSWERED = range(200, 400)
MOST_ROUNDS = 10


class Reads:
    def __init__(self, bench, only=""):
        self._bench, self._server = bench, reader(bench)
        self._first = {}
        """The milliseconds that each address took the first time."""
        with self._server.connect() as connection:
            for choices in targets(bench):
                if any(only in choice for choice in choices):
                    self._try(connection, choices)

    def _try(self, connection, choices):
        for target in choices:
            if target in self._first:
                return
            seconds, reply = timed(connection.ask, self._server.request("GET", target), range(600))
            if b"/sign-in" in reply.body and reply.status == 303:
                problem = "it asks to sign in"
            elif reply.status in ANSWERED:
                self._first[target] = seconds * 1000
                return
            else:
                problem = f"status {reply.status}"
            if reply.status >= 500:
                break
        self._bench.remarks[target if reply.status >= 500 else choices[0]] = problem

    def _median(self, connection, target, repeats):
        ask = partial(connection.ask, self._server.request("GET", target), ANSWERED)
        return statistics.median(milliseconds(ask, repeats))

    def idle(self):
        with self._server.connect() as connection:
            for target, first in self._first.items():
                took = self._median(connection, target, 5)
                note = f"{first:,.0f} ms the first time" if first > max(2 * took, 100) else ""
                yield Figure(_name(target), took, " ms", self._goal(target), note=note)

    def _goal(self, target):
        search = f"/api/v1/errors?q={self._bench.examples['filter']['q']}"
        return {"/api/v1/errors": 25, search: 50}.get(target, 100)

    def busy(self):
        """Ingest comes in rounds, because its requests are encoded beforehand. A read that outlasts one is redone."""
        bench, waiting, stop = self._bench, list(self._first), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            try:
                for _ in range(MOST_ROUNDS):
                    if not waiting:
                        break
                    requests = list(bench.requests(max(bench.window, 20 * bench.shape.batch)))
                    ingest = pool.submit(bench.send, requests, stop)
                    yield from self._during(ingest, waiting)
                    ingest.result()
                    bench.check()
            finally:
                stop.set()
        if waiting:
            bench.remarks[f"{len(waiting)} reads during ingest"] = f"{MOST_ROUNDS} rounds of it ended first"

    def _during(self, ingest, waiting):
        with self._server.connect() as connection:
            began = len(waiting)
            while waiting and not ingest.done():
                took = self._median(connection, waiting[0], 3)
                # One that outlasts a whole round would do so again.
                if not ingest.done() or len(waiting) == began:
                    yield Figure(f"during ingest: {_name(waiting.pop(0))}", took, " ms", 250)

    def in_browser(self):
        """Until the load event, which takes in scripts and style sheets. The goal is the server's, so there is none."""
        url = self._bench.errmgr.product.url
        cookies = [{"name": name, "value": value, "url": url} for name, value in self._bench.examples["cookie"].items()]
        with chromium() as browser:
            context = browser.new_context(base_url=url)
            context.add_cookies(cookies)
            page = context.new_page()
            page.goto("/")
            for target in self._first:
                if self._is_whole_page(target):
                    took = statistics.median(milliseconds(partial(page.goto, target), 3))
                    yield Figure(f"in Chromium: {_name(target)}", took, " ms")

    def _is_whole_page(self, target):
        if target.startswith("/api/") or DOWNLOAD.search(target.partition("?")[0]):
            return False
        with self._server.connect() as connection:
            return b"<!doctype" in connection.ask(self._server.request("GET", target), ANSWERED).body[:50].lower()


def _name(target):
    return f"GET {unquote_plus(target)}"[:90]
