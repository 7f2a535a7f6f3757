"""What reporting one event costs the caller, with the client sending to a real server all the while.

Run it from the repository's root: python -m benchmarks.client_cost
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import date
from decimal import Decimal

from errmgr.client import Client
from errmgr.client.encoding import encode
from tests.support.product import Product

EVENTS, ROUNDS = 2000, 7
TARGET_MICROSECONDS = 50
ORDER = {
    "order_id": 1001,
    "placed_on": date(2027, 1, 4),
    "email": "order-1001@example.com",
    "lines": [
        {"sku": f"SKU-{n}", "title": "Monitor stand, walnut", "quantity": n, "unit_price": Decimal("54.90")}
        for n in range(11)
    ],
}


def cases(client: Client) -> dict[str, Callable[[], None]]:
    step = client.step("benchmark", "import", swallow=True)

    def succeed() -> None:
        for number in range(EVENTS):
            with step.record(ORDER, trace_key=number):
                pass

    def fail() -> None:
        for number in range(EVENTS):
            with step.record(ORDER, trace_key=number):
                raise ValueError("Invalid item reference key SKU-7")

    def commit() -> None:
        with client.transaction():
            succeed()

    return {"a success": succeed, "an exception": fail, "a success in a transaction": commit}


def measure(client: Client, name: str, case: Callable[[], None]) -> None:
    elapsed, busy = [], []
    for _ in range(ROUNDS):
        started, used = time.perf_counter(), time.process_time()
        case()
        elapsed.append((time.perf_counter() - started) / EVENTS * 1e6)
        if not client.flush(120):
            raise SystemExit("The server did not take the events")
        busy.append((time.process_time() - used) / EVENTS * 1e6)
    print(
        f"{name:<27} {statistics.median(elapsed):5.1f} µs for the caller (worst round {max(elapsed):.1f}), "
        f"{statistics.median(busy):5.1f} µs of CPU with the sending"
    )


def main() -> None:
    print(f"A record of {len(encode(ORDER))} bytes, medians of {ROUNDS} rounds, target {TARGET_MICROSECONDS} µs")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        product = Product(folder)
        try:
            product.serve()
            with Client(product.url, product.token, spool_dir=product.folder / "spool") as client:
                for name, case in cases(client).items():
                    measure(client, name, case)
        finally:
            product.close()


if __name__ == "__main__":
    main()
