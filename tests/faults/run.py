"""One run: traffic, faults one after another, and an audit."""

import random
import time
from collections import defaultdict

from tests.faults.audit import audit
from tests.faults.installation import Installation
from tests.faults.kinds import kinds
from tests.faults.traffic import Traffic

RECOVERY_SECONDS = 15


def plan(setup, count, seed):
    """Every kind has its turn before any has another."""
    names, chance = list(kinds(setup == "servers")), random.Random(seed)
    return [name for _ in range(count // len(names) + 1) for name in chance.sample(names, len(names))][:count]


class Run:
    def __init__(self, folder, setup, seed, say=lambda _: None):
        self.site, self.chance, self._say = Installation(folder, setup), random.Random(seed), say
        self.traffic = Traffic(self.site, seed)
        self.poisons = []
        self.recoveries = defaultdict(list)
        """Seconds, by kind."""
        self._fault, self._waits, self._unmet = None, [], []

    def go(self, names):
        """Returns the findings, all of which should be empty."""
        with self.site, self.traffic:
            self.traffic.catch_up()
            for number, self._fault in enumerate(names, 1):
                time.sleep(self.chance.uniform(0, 1))
                self._waits = []
                kinds(self.site.has_servers)[self._fault](self)
                self.time_recovery()
                self.recoveries[self._fault].append(max(self._waits))
                self._say(f"{number:>4} {self._fault:<24}{max(self._waits):5.1f} s")
            self.traffic.stop()
            self.site.wait_for_redeliveries()
            self.traffic.catch_up()
            self.traffic.press_retry()
            self.traffic.catch_up()
            findings = audit(self.site, self.traffic, self.poisons)
        self.expect(500 not in self.traffic.failed_sends, "the API replied 500")
        return findings | {"wrong replies or exits": self._unmet}

    def time_recovery(self):
        started = time.monotonic()
        self.traffic.catch_up()
        self._waits.append(time.monotonic() - started)

    def expect(self, holds, otherwise):
        if not holds:
            self._unmet.append(f"{self._fault}: {otherwise}")

    def slow_recoveries(self):
        return [(name, round(s, 1)) for name, times in self.recoveries.items() for s in times if s > RECOVERY_SECONDS]
