"""errmgr as users get it: `errmgr serve` on SQLite, with tokens, causes and search on, and every commit durable."""

from benchmarks.contenders.common import Contender
from benchmarks.installation import api_path, installed
from benchmarks.load import median_read, parts, send_all, timed
from benchmarks.processes import expect


class Errmgr(Contender):
    name = "errmgr"
    measures = ("single", "batch", "page", "search", "resolve", "memory")
    singles = 20_000

    def start(self):
        self._errmgr = self.enter_context(installed(self.folder))
        self.server, self.pids = self._errmgr.server, self._errmgr.pids

    def event_request(self, event):
        return self._errmgr.events_request(event)

    batch_request = event_request

    def wait_until_applied(self, sent):
        self._errmgr.wait_until_applied()

    def open_count(self):
        return self._errmgr.total()

    def fill(self, workload, size):
        workload.new_share = 1
        counts = parts(size - len(workload.keys), 1000)
        send_all(self.server, (self.batch_request(workload.events(count)) for count in counts))
        self._errmgr.wait_until_applied()

    def first_page(self, size):
        took, reply = median_read(self.server, api_path("/errors"))
        expect("The first page's total", reply.json()["total"], size)
        return took

    def search(self, text, matches):
        self._errmgr.wait_until_idle()
        took, reply = median_read(self.server, api_path("/errors", q=text))
        expect(f"The number of matches for {text}", reply.json()["total"], matches)
        return took

    def resolve(self):
        seconds, outcome = timed(self._errmgr.api, "POST", "/errors/resolve", {"filter": {}})
        return seconds, outcome["changed"]
