"""A running errmgr, with the shape of load that it gets."""

from contextlib import contextmanager

from benchmarks.load import parts, send_all, timed
from benchmarks.processes import expect


class Bench:
    def __init__(self, errmgr, kind, size):
        self.errmgr, self.size = errmgr, size
        self.shape = kind(generation=errmgr.total(status="all"))
        self.examples = {}
        self.remarks = {}
        """What could not be measured, and why."""
        self.window = max(1, min(size, kind.largest) // 10)
        """How many events a timed stretch of ingest has."""
        self.recount()

    def recount(self):
        """Takes note of the open errors that are not the shape's."""
        self._others = self.errmgr.total() - len(self.shape.open)

    def check(self):
        expect("The open count", self.errmgr.total(), self._others + len(self.shape.open))

    @contextmanager
    def aside(self):
        """For a measure that sends events of its own, and checks them itself."""
        yield
        self.errmgr.wait_until_applied()
        self.recount()

    def requests(self, count, batch=None):
        for part in parts(count, batch or self.shape.batch):
            yield self.errmgr.events_request(self.shape.body(part))

    def send(self, requests, stop=None):
        send_all(self.errmgr.server, requests, stop)
        if not (stop and stop.is_set()):
            self.errmgr.wait_until_applied()

    def fill_to(self, size):
        self.send(self.requests(size - self.shape.sent))
        self.check()

    def rate(self, count, batch=None):
        seconds, _ = timed(self.send, list(self.requests(count, batch)))
        self.check()
        return count / seconds
