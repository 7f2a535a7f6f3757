"""Seeded events of about 1 KB, of which 7 in 10 have a new key."""

import random
import uuid

MESSAGES = (
    ("INVALID_KEY_OR_REF", "Invalid item reference key {sku} for subsidiary {n}."),
    ("INVALID_KEY_OR_REF", "Invalid entity reference key {customer} for subsidiary {n}."),
    ("23503", 'insert on table "orders" violates foreign key constraint "fk_customer": Key (customer_id)=({customer})'),
    ("23505", 'duplicate key value violates unique constraint "uq_orders": Key (number)=({key}) already exists.'),
    ("429", "HTTP 429 Too Many Requests: try again in {n} seconds"),
    ("ETIMEDOUT", "Read timed out after {customer} ms while calling erp-{n}.example.com"),
    ("INVALID_EMAIL", "'buyer{customer}@example' is not a valid e-mail address"),
    ("TRANS_UNBALNCD", "Transaction was not in balance. Total = {n}.{customer}"),
)


class Workload:
    """`keys` holds the keys so far, so its length is the right number of open errors."""

    def __init__(self, seed=1, flows=4, prefix="SO"):
        self._chance = random.Random(seed)
        self._flows = flows
        self._prefix = prefix
        self.new_share = 0.7
        self.keys = []

    def new_keys(self, count):
        # Neither keys nor ids come in order, which would flatter an index.
        first = len(self.keys)
        self.keys += [f"{self._prefix}-{self._chance.getrandbits(20):05X}{n}" for n in range(first, first + count)]
        return self.keys[first:]

    def event(self):
        chance = self._chance
        if not self.keys or chance.random() < self.new_share:
            number = len(self.keys)
            self.new_keys(1)
        else:
            number = chance.randrange(len(self.keys))
        key, customer = self.keys[number], chance.randrange(100_000)
        lines = [
            {
                "sku": f"SKU-{chance.randrange(9_999)}",
                "qty": chance.randrange(1, 9),
                "price": chance.randrange(9_999) / 100,
            }
            for _ in range(4)
        ]
        code, message = chance.choice(MESSAGES)
        return {
            "flow": f"flow-{number % self._flows}",
            "step": "import-orders",
            "runId": f"run-{len(self.keys) // 50_000}",
            "eventId": str(uuid.UUID(int=chance.getrandbits(128))),
            "code": code,
            "message": message.format(sku=lines[0]["sku"], n=chance.randrange(1, 40), customer=customer, key=key),
            "source": "application",
            "record": {
                "id": key,
                "customer_id": customer,
                "email": f"buyer{customer}@example.com",
                "created_at": f"2027-01-{chance.randrange(1, 29):02}T{chance.randrange(24):02}:15:00Z",
                "currency": chance.choice(("EUR", "USD", "GBP")),
                "status": chance.choice(("paid", "pending", "refunded")),
                "total": chance.randrange(99_999) / 100,
                "warehouse": f"WH-{chance.randrange(12)}",
                "shipping": {"street": f"{customer} Harbour Road", "city": "Rotterdam", "zip": f"{customer:05}"},
                "lines": lines,
                "checkout_token": f"{chance.getrandbits(256):064x}",
                "note": "Leave the parcel at the side entrance if the front office is closed, and ring twice. " * 2,
            },
        }

    def events(self, count):
        return [self.event() for _ in range(count)]
