"""Measures errmgr beside Alerta, Bugsink and a plain baseline, one after the other, and prints a Markdown table.

Ingest: requests are encoded beforehand and sent from four threads, over connections that stay open where the server
allows it. The time runs until every event is applied, and a wrong open count afterwards fails the contender.

Reads and bulk resolve: each store is first filled to its number of open errors by the quickest honest way. errmgr
gets every error through its API. The peers would take minutes to hours for that, so a row that they stored
themselves is copied in SQL, with a new key and time for each copy. A read is the median of up to 15, and
errmgr's search is timed once its index has caught up.

Memory: the highest of the readings taken each second of the run, over all of a contender's processes, its
database's too.

The peers are installed from PyPI on first use. Alerta also needs PostgreSQL and PgBouncer.
"""

import argparse
import time
import zlib
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import comparison
from benchmarks.chart import chart
from benchmarks.contenders.alerta import Alerta
from benchmarks.contenders.baseline import Baseline
from benchmarks.contenders.bugsink import Bugsink
from benchmarks.contenders.ours import Errmgr
from benchmarks.load import THREADS, parts, send_all, send_lanes
from benchmarks.processes import Failed, expect, machine, run_main, say, scratch, weighing
from benchmarks.workload import Workload

CONTENDERS = {"alerta": Alerta, "bugsink": Bugsink, "baseline": Baseline, "errmgr": Errmgr}
FULL = {"size": 1_000_000, "peer_size": 100_000, "batched": 200_000}
QUICK = {"size": 20_000, "peer_size": 5_000, "batched": 10_000}
WARM_UP = 40


class Trial:
    """One contender's run."""

    def __init__(self, contender):
        self.contender, self.workload, self.sent = contender, Workload(), 0

    def singles(self, count):
        # One key's events share a thread, because Alerta fails a request that races another to create its alert.
        lanes = [[] for _ in range(THREADS)]
        for event in self.workload.events(count):
            lanes[zlib.crc32(event["record"]["id"].encode()) % THREADS].append(self.contender.event_request(event))
        return self._rate(count, send_lanes, lanes)

    def batches(self, count):
        requests = [self.contender.batch_request(self.workload.events(part)) for part in parts(count, 1000)]
        return self._rate(count, send_all, requests)

    def _rate(self, count, send, requests):
        self.sent += count
        started = time.perf_counter()
        send(self.contender.server, requests)
        self.contender.wait_until_applied(self.sent)
        seconds = time.perf_counter() - started
        self._check_open(len(self.workload.keys))
        return count / seconds

    def fill(self, size):
        self.contender.fill(self.workload, max(size, len(self.workload.keys)))
        self._check_open(len(self.workload.keys))
        return len(self.workload.keys)

    def search(self):
        keys = self.workload.keys
        text = keys[len(keys) // 2][3:-1]
        return self.contender.search(text, sum(text in key for key in keys))

    def resolve(self):
        seconds, changed = self.contender.resolve()
        self._check_open(len(self.workload.keys) - changed)
        return changed / seconds

    def _check_open(self, wanted):
        expect("The open count", self.contender.open_count(), wanted)


def measure(kind, options):
    """Returns the contender's figures by measure, and under "stored" how many open errors its reads were over."""
    wanted, figures = set(options.measures) & set(kind.measures), {}
    with scratch() as folder, kind(folder, options.cache.resolve()) as contender:
        say(f"{kind.name}: starting")
        contender.start()
        trial = Trial(contender)
        with weighing(contender.pids) as readings:
            trial.singles(WARM_UP)
            # Memory means little without load.
            if wanted & {"single", "memory"}:
                figures["single"] = trial.singles(options.singles or kind.singles // (10 if options.quick else 1))
            if "batch" in wanted:
                figures["batch"] = trial.batches(options.batched)
            if wanted & {"page", "search", "resolve"}:
                say(f"{kind.name}: filling")
                figures["stored"] = trial.fill(options.size if kind is Errmgr else options.peer_size)
            if "page" in wanted:
                figures["page"] = contender.first_page(figures["stored"])
            if "search" in wanted:
                figures["search"] = trial.search()
            if "resolve" in wanted:
                figures["resolve"] = trial.resolve()
        figures["memory"] = max(readings)
    say(f"{kind.name}: " + ", ".join(f"{name} {value:,.0f}" for name, value in figures.items()))
    return figures


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    add("--measures", nargs="+", choices=comparison.MEASURES, default=list(comparison.MEASURES))
    add("--quick", action="store_true", help="small sizes, to see that it all works")
    add("--size", type=int, help=f"errmgr's open errors for reads and bulk resolve ({FULL['size']:,})")
    add("--peer-size", type=int, help=f"the same for the peers ({FULL['peer_size']:,})")
    add("--singles", type=int, help="events sent one to a request (10 to 20 seconds' worth for each contender)")
    add("--batched", type=int, help=f"events sent in batches of 1,000 ({FULL['batched']:,})")
    add("--chart", type=Path, metavar="FILE", help="also write an SVG chart")
    add("--cache", type=Path, default=user_cache_path("errmgr-bench"), help="where the peers are installed")
    parser.set_defaults(**QUICK if parser.parse_args().quick else FULL)
    return parser.parse_args()


def main():
    options, hardware, results, failures = parse_options(), machine(), {}, []
    for name in options.contenders:
        kind = CONTENDERS[name]
        try:
            if set(options.measures) & set(kind.measures):
                results[kind] = measure(kind, options)
        except Failed as error:
            failures.append(f"{kind.name} failed: {error}")
            say(failures[-1])
    if results:
        print(f"{comparison.table(results, options.measures)}\n\n{hardware}.")
        if options.chart:
            options.chart.write_text(chart(results, options.measures), encoding="utf-8")
    return "\n".join(failures) or None


if __name__ == "__main__":
    run_main(main)
