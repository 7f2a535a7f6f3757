"""Times `errmgr import` beside batched HTTP, and the three downloads.

python -m benchmarks.files [--rows N] [--setup sqlite|postgres-1]
"""

import argparse
import csv
import os
import subprocess
import sys
import time

import psutil

from benchmarks.installation import WORKERS, installed
from benchmarks.load import parts, send_all
from benchmarks.processes import expect, family, machine, run_main, scratch, weighing

HTTP_BATCH = 500
PLACE = {"flow": "nightly", "step": "load"}


def row(number):
    # Keys come in no order, which would flatter an index.
    record = {
        "order_id": f"SO-{number * 2_654_435_761 % 2**32:08X}",
        "customer": f"Buyer {number % 9_973}",
        "sku": f"SKU-{number % 7_919}",
        "amount": f"{number % 99_991 / 100:.2f}",
    }
    return record, f"Invalid item reference key {record['sku']}"


def batches(rows):
    for batch, size in enumerate(parts(rows, HTTP_BATCH)):
        numbers = range(batch * HTTP_BATCH, batch * HTTP_BATCH + size)
        yield [{**PLACE, "eventId": f"e{n:09}", "record": row(n)[0], "message": row(n)[1]} for n in numbers]


def show(what, rows, seconds, cpu_seconds, megabytes):
    print(f"| {what} | {rows / seconds:,.0f} | {rows / cpu_seconds:,.0f} | {megabytes:,.0f} |", flush=True)


def on_server(what, rows, errmgr, action):
    def cpu_seconds():
        return sum(sum(psutil.Process(p.pid).cpu_times()[:2]) for pid in errmgr.pids for p in family(pid))

    with weighing(errmgr.pids) as readings:
        started, cpu = time.perf_counter(), cpu_seconds()
        action()
        seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu
    show(what, rows, seconds, cpu, max(readings))


def command(what, rows, errmgr, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "errmgr", *arguments], env=errmgr.product.env, stdout=subprocess.DEVNULL
    )
    with weighing([process.pid]) as readings:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    expect(f"The exit status of {what}", status, 0)
    show(what, rows, seconds, usage.ru_utime + usage.ru_stime, max(readings))


def download(errmgr, path, lines):
    with errmgr.product.http.get(f"{errmgr.product.url}/api/v1{path}", stream=True) as reply:
        expect(f"The number of lines in {path}", sum(part.count(b"\n") for part in reply.iter_content(2**20)), lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--setup", choices=WORKERS, default="sqlite")
    options = parser.parse_args()
    rows = options.rows
    print(f"{machine()}; {rows:,} rows; {options.setup}\n")
    print("| what | rows a second | rows a CPU second | most memory, MB |\n| --- | --- | --- | --- |")

    with scratch() as folder, installed(folder, options.setup) as errmgr:

        def send():
            send_all(errmgr.server, map(errmgr.events_request, batches(rows)))
            errmgr.wait_until_applied()

        on_server(f"HTTP, {HTTP_BATCH} to a request", rows, errmgr, send)
        expect("The number of errors", errmgr.total(), rows)

    with scratch() as folder, installed(folder, options.setup) as errmgr:
        with (folder / "rows.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*row(0)[0], "error"])
            writer.writerows([*record.values(), message] for record, message in map(row, range(rows)))
        arguments = "import", str(folder / "rows.csv"), "--flow", PLACE["flow"], "--step", PLACE["step"]
        command("`errmgr import`, CSV", rows, errmgr, *arguments)
        expect("The number of errors", errmgr.total(), rows)
        command("`errmgr report`", rows, errmgr, "report", "--flow", PLACE["flow"])
        for path, header in (("/reports/flow-events.csv", 1), ("/errors.csv", 1), ("/errors.ndjson", 0)):
            address, lines = f"{path}?flow={PLACE['flow']}", rows + header
            on_server(f"`GET {path}`", rows, errmgr, lambda at=address, lines=lines: download(errmgr, at, lines))


if __name__ == "__main__":
    run_main(main)
