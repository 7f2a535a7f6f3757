"""Kinds of load. Each makes its events, and keeps count of what they should leave in the store."""

import random
import sqlite3
import time
from operator import itemgetter

import msgspec

from benchmarks.workload import Workload
from examples import flights

WORDS = """account address balance bundle carrier channel contact contract coupon credit currency deposit district
invoice journal ledger licence location manifest margin pallet partner payment period premium project quota rebate
receipt refund region segment shipment supplier tariff voucher warranty""".split()  # noqa: SIM905


class Standard:
    """Errors of about 1 KB, of which 7 in 10 have a new key."""

    flows = 4
    batch = 1000
    largest = 1_000_000
    """The size, where none is given: about 1 GB of events."""
    settings = None

    def __init__(self, generation=0):
        """Each generation has keys of its own, for a store that already holds the ones before."""
        self._workload = Workload(seed=generation + 1, flows=self.flows, prefix=f"SO{generation or ''}")
        self._chance = random.Random(generation)
        self.open = set()
        self.sent = self.errors = self.bytes = 0

    def shape(self, event):
        """Changes a standard event in place."""

    def about(self, event):
        return event["record"]["id"], event.get("childIndex")

    def body(self, count):
        events = self._workload.events(count)
        for event in events:
            self.shape(event)
            self.sent += 1
            about = self.about(event)
            if "type" not in event:
                self.errors += 1
                self.open.add(about)
            elif event["type"] == "success":
                self.open.discard(about)
        body = msgspec.json.encode(events)
        self.bytes += len(body)
        return body


class LargeRecords(Standard):
    """Records of 100 KB."""

    batch, largest = 50, 10_000

    def __init__(self, generation=0):
        super().__init__(generation)
        self._notes = [
            {"ref": f"{self._chance.getrandbits(64):016x}", "text": " ".join(self._chance.choices(WORDS, k=20))}
            for _ in range(20_000)
        ]

    def shape(self, event):
        event["record"]["history"] = self._chance.sample(self._notes, 520)


class ManyChildren(Standard):
    """Records with 1,000 children, all of which fail. Each event carries the whole record."""

    flows, batch, largest = 1, 125, 20_000
    settings = {"steps": {"import-orders": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}}}

    def shape(self, event):
        if self.sent % 1000 == 0:
            lines = [{"sku": f"SKU-{n}", "qty": n % 9, "price": self._chance.randrange(9999)} for n in range(1000)]
            self._record = event["record"] | {"id": f"{event['record']['id']}-{self.sent}", "lines": lines}
        event.update(record=self._record, childIndex=self.sent % 1000)


class OneKey(Standard):
    """One record that fails over and over."""

    flows, largest = 1, 100_000

    def shape(self, event):
        event["record"]["id"] = self._workload.keys[0]


class ManyFlows(Standard):
    """500 flows."""

    flows = 500


class ManyCauses(Standard):
    """50,000 different causes."""

    flows = 1

    def shape(self, event):
        number, base = self.sent % 50_000, len(WORDS)
        words = [WORDS[number // base**place % base] for place in range(3)]
        event.update(code="_".join(words).upper(), message="The {} of the {} conflicts with its {}".format(*words))


class MostlySuccesses(Standard):
    """9 in 10 events are successes."""

    others = {"type": "success"}

    def __init__(self, generation=0):
        super().__init__(generation)
        self._start = time.time() - 3600

    def shape(self, event):
        # Four threads deliver out of order, so only the events' own times can settle what stays open.
        event["occurredAt"] = self._start + self.sent / 10_000
        if self.sent % 10:
            del event["code"], event["message"]
            event.update(self.others)


class MostlyExports(MostlySuccesses):
    """9 in 10 events are exports."""

    others = {"type": "exported", "step": "export-orders"}


class Flights(Standard):
    """The rows of examples/flights.py, which needs its data installed. 1 in 5 fails."""

    flows, largest = 1, 270_000
    settings = {"export": {"traceKeyTemplate": flights.KEY}}

    def __init__(self, generation=0):
        super().__init__(generation)
        data = flights.data_folder()
        self._rows, self._database = flights.flights(data), flights.open_database(":memory:", data)
        self._year = 2013 + generation

    def shape(self, event):
        if (row := next(self._rows, None)) is None:
            self._rows, self._year = flights.flights(flights.data_folder()), self._year + 1
            row = next(self._rows)
        event["record"] = row | {"year": self._year}
        del event["code"], event["message"]
        try:
            self._database.execute(flights.LOAD_FLIGHT, row)
            event["type"] = "success"
        except sqlite3.IntegrityError as error:
            event.update(code=error.sqlite_errorname, message=str(error))

    def about(self, event):
        return itemgetter("year", "month", "day", "carrier", "flight", "origin")(event["record"])


SHAPES = {
    "standard": Standard,
    "flights": Flights,
    "large-records": LargeRecords,
    "children": ManyChildren,
    "one-key": OneKey,
    "flows": ManyFlows,
    "causes": ManyCauses,
    "successes": MostlySuccesses,
    "exports": MostlyExports,
}
