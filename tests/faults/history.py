"""A seeded history. Each event's message is its own, so it can be counted whether or not it has an eventId."""

import random
from itertools import count

from tests.support.api import START

FLOW = "shop"
SETTINGS = {
    "itemEvents": True,
    "export": {"traceKeyTemplate": "id"},
    "steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}},
}
HTTP, REDIS = 0, 1
_TYPES = ["error"] * 4 + ["success", "success", "exported", "exported", "ignored"]
_LIVE_KEYS = 12


class History:
    """What one producer reports. Both producers report on the same records."""

    def __init__(self, seed, way):
        self._chance, self._way = random.Random(f"{seed} {way}"), way
        self._numbers = count()
        self.batches = []
        self.facts = {}
        """By message, in the naive model's terms."""

    def next_batch(self):
        size = self._chance.choice([1, 3, 10, 30])
        self.batches.append([self._event(len(self.batches)) for _ in range(size)])
        return self.batches[-1]

    def _event(self, batch):
        chance, number = self._chance, next(self._numbers)
        kind, key = chance.choice(_TYPES), 1 + batch // 2 + chance.randrange(_LIVE_KEYS)
        # Few times, so that many tie. Workers store Redis's messages in any order, so those tie only within one.
        at = chance.randrange(4) * 100_000 + (1 + batch if self._way == REDIS else 0)
        if kind == "exported":
            key += (key + self._way) % 2  # A key's items are made by one producer, which gives them one order.
        elif chance.random() < 0.05:
            key = None
        fact = {
            "type": kind,
            "step": "export" if kind == "exported" else chance.choice(["import", "import", "import", "other"]),
            "key": key,
            "child": None if kind == "exported" else chance.choice([None, None, 0, 1, 2]),
            "attempt": chance.choice([None, None, None, "a"]),
            "at": (at, self._way, number),
        }
        message = f"Report {number} of producer {self._way}"
        self.facts[message] = fact
        record = {"lines": [{"sku": "A"}, {"sku": "A"}, {}], f"field{number % 3}": number}
        event = {
            "flow": FLOW,
            "step": fact["step"],
            "type": kind,
            "message": message,
            "record": record | ({"id": key} if key else {}),
            "childIndex": fact["child"],
            "attemptId": fact["attempt"],
            "occurredAt": START - 400_000 + at,
        }
        if kind == "exported":
            event |= {"batchId": f"batch-{chance.randrange(3)}", "traceId": f"trace-{self._way}-{number}"}
        # Over HTTP only an eventId makes a repeat safe. Through Redis the task's id does.
        if self._way == HTTP or chance.random() < 0.3:
            event["eventId"] = f"{self._way}-{number}"
        return event
