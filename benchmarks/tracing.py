"""What tracing costs the worker and the reads, in CPU time on SQLite.

Run it from the repository's root: python -m benchmarks.tracing
"""

import json
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

from errmgr.config import Config
from errmgr.domain.filters import Filter
from errmgr.services import applying, errors, intake
from errmgr.services.context import Context
from errmgr.services.tracing import batches, items, origins, traces

EVENTS, REQUEST, BATCH = 100_000, 5_000, 10_000


def event(number: int, flow: str, **fields: object) -> dict[str, object]:
    record = {"id": number, "name": "Monitor stand, walnut", "quantity": 3, "city": "Oslo", "total": 4.5}
    return {"flow": flow, "step": "import", "message": "It failed", "record": record, **fields}


def export(number: int) -> dict[str, object]:
    return event(number, "traced", type="exported", step="export", runId=f"batch-{number // BATCH}")


def traced_error(number: int) -> dict[str, object]:
    cell = {"originId": "Sheet", "originRowIdentity": number // 12, "originColumnId": "Travel"}
    return event(number, "traced", origin={**cell, "dataSetId": "2027", "transGeneratorId": "spread"})


def apply(ctx: Context, name: str, make: Callable[[int], object]) -> None:
    seconds = 0.0
    for start in range(0, EVENTS, REQUEST):
        intake.accept(ctx, [json.dumps(make(number)).encode() for number in range(start, start + REQUEST)])
        seconds += timeit.timeit(lambda: applying.apply_batch(ctx), number=1, timer=time.process_time)
    print(f"{name}: {seconds / EVENTS * 1e6:.0f} µs an event")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ctx = Context.open(Config(Path(folder)))
        apply(ctx, "an error with no tracing", lambda number: event(number, "plain"))
        apply(ctx, "a record's first export", export)
        apply(ctx, "an export that merges", export)
        apply(ctx, "an error with an item and all five columns", traced_error)
        error_id = errors.list_errors(ctx, Filter(flow="traced")).errors[0].id
        reads: dict[str, Callable[[], object]] = {
            "an error's trace": lambda: traces.trace(ctx, error_id),
            "100 items": lambda: items.list_items(ctx, {"flow": "traced"}, 100),
            "5,000 items": lambda: items.list_items(ctx, {"flow": "traced"}),
            f"a batch with {BATCH:,} errors": lambda: batches.get_batch(ctx, "batch-3"),
            "origins": lambda: origins.list_origins(ctx, Filter()),
            f"origins of a store with {EVENTS:,} errors": lambda: origins.list_origins(ctx, Filter(origin_id="Sheet")),
        }
        for name, read in reads.items():
            print(f"{name}: {min(timeit.repeat(read, number=1, repeat=3, timer=time.process_time)) * 1e3:.0f} ms")
        ctx.database.close()


if __name__ == "__main__":
    main()
