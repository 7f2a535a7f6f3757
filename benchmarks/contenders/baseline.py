"""The plain baseline: bare Flask in one gunicorn process, with one durable SQLite commit a request."""

import shutil
from pathlib import Path

import msgspec

from benchmarks.contenders.common import GUNICORN, Contender
from benchmarks.load import THREADS, Server


class Baseline(Contender):
    name = "plain baseline"
    measures = ("single", "batch", "memory")
    singles = 15_000

    def start(self):
        programs = self.install("flask==3.1.3", GUNICORN)
        shutil.copy(Path(__file__).with_name("baseline_app.py"), self.folder)
        self.server = Server(self.gunicorn(programs, "baseline_app:app", self.environment(), 1, THREADS), {})

    def event_request(self, event):
        return self.batch_request([event])

    def batch_request(self, events):
        return self.server.request("POST", "/events", msgspec.json.Encoder().encode_lines(events))

    def open_count(self):
        return self.server.ask("GET", "/keys").json()["keys"]
