import argparse
import json
import statistics
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from benchmarks import wide
from benchmarks.installation import WORKERS, installed
from benchmarks.load import milliseconds
from benchmarks.processes import Failed, machine, run_main, say, scratch, weighing
from benchmarks.wide import writing
from benchmarks.wide.bench import Bench
from benchmarks.wide.examples import prepare
from benchmarks.wide.figures import Figure, table
from benchmarks.wide.reading import Reads
from benchmarks.wide.shapes import SHAPES

# In the order in which they run: those that add most to the store come last.
MEASURES = ("reads", "browser", "start", "visible", "bulk", "retries", "single", "batch", "celery", "busy")
# Filling a store times batches already.
USUAL = tuple(name for name in MEASURES if name not in ("browser", "batch"))
DESCRIPTION = "bench.json"


def start_up(bench):
    errmgr = bench.errmgr
    yield Figure("errmgr serve, until it answers", statistics.median(errmgr.restart() for _ in range(3)), " s", 1.5)
    samples = milliseconds(lambda: errmgr.product.run("--help"), 5, budget=5)
    yield Figure("errmgr --help", statistics.median(samples), " ms", 300)


def measure(options, folder, figures, remarks):
    with installed(folder, options.setup, keep=bool(options.keep or options.reuse)) as errmgr:
        bench = Bench(errmgr, SHAPES[options.shape], options.size)
        bench.remarks = remarks
        reads = cache(lambda: Reads(bench, options.only))
        measures = {
            "reads": lambda bench: reads().idle(),
            "browser": lambda bench: reads().in_browser(),
            "busy": lambda bench: reads().busy(),
            "start": start_up,
            "visible": writing.visibility,
            "bulk": writing.bulk,
            "retries": writing.retries,
            "single": writing.singles,
            "batch": writing.batches,
            "celery": writing.celery_task,
        }
        peaks = {}

        def run(name, action):
            say(f"Measuring: {name}")
            with weighing(errmgr.pids) as readings:
                for figure in action(bench):
                    figures.append(figure)
            if name != "start":
                peaks[name] = max(readings)

        if not options.reuse:
            if bench.shape.settings:
                errmgr.api("PUT", "/flows/flow-0", bench.shape.settings)
            run("fill", writing.fill)
            with bench.aside():
                described = {name: getattr(options, name) for name in ("setup", "shape", "size")}
                (folder / DESCRIPTION).write_text(json.dumps(described | {"examples": prepare(errmgr)}))
        bench.examples = json.loads((folder / DESCRIPTION).read_text())["examples"]
        say(f"The store holds {errmgr.total(status='all'):,} errors, of which {errmgr.total():,} are open.")
        for name in MEASURES:
            if name in options.measures or (name == "browser" and options.browser):
                run(name, measures[name])
        if peaks:
            note = ", ".join(f"{name} {peak:.0f}" for name, peak in peaks.items())
            goal = None if WORKERS[options.setup] else 200
            figures.append(Figure("memory of errmgr's own processes", max(peaks.values()), " MB", goal, note=note))
        if any(why.startswith("status 5") for why in remarks.values()):
            raise Failed("The server failed on a read.")


def parse_options():
    shapes = "\n".join(f"  {name:15}{kind.__doc__} ({kind.largest:,})" for name, kind in SHAPES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.wide",
        description=wide.__doc__,
        epilog=f"shapes, with their full sizes:\n{shapes}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--setup", choices=WORKERS, help="sqlite if absent; the number counts the workers")
    add("--shape", choices=SHAPES, help="standard if absent")
    add("--size", type=int, help="events to fill the store with; the shape's full size if absent")
    add("--measures", nargs="+", choices=MEASURES, help="if absent, all but browser and batch; with --reuse, reads")
    add("--browser", action="store_true", help="also load the pages in Chromium")
    add("--only", default="", metavar="TEXT", help="read only the addresses that hold this text")
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--keep", type=Path, metavar="FOLDER", help="fill a new folder, and keep it")
    folders.add_argument("--reuse", type=Path, metavar="FOLDER", help="use a kept folder as it is")
    options = parser.parse_args()
    if options.reuse:
        if options.setup or options.shape or options.size:
            parser.error("a kept folder has its own set-up, shape and size")
        if not (options.reuse / DESCRIPTION).exists():
            parser.error(f"{options.reuse} was not filled by --keep")
        vars(options).update(json.loads((options.reuse / DESCRIPTION).read_text()))
    if options.keep and options.keep.exists() and any(options.keep.iterdir()):
        parser.error(f"{options.keep} is not empty")
    if options.size is not None and options.size < 100:
        parser.error("--size must be at least 100")
    options.setup, options.shape = options.setup or "sqlite", options.shape or "standard"
    options.size = options.size or SHAPES[options.shape].largest
    options.measures = options.measures or (["reads"] if options.reuse else USUAL)
    return options


def main():
    options, hardware, figures, remarks = parse_options(), machine(), [], {}
    kept = options.keep or options.reuse
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
    try:
        with nullcontext(kept.resolve()) if kept else scratch() as folder:
            measure(options, folder, figures, remarks)
    finally:
        # A run that ends early still shows what it has.
        if figures:
            print(f"{options.setup}, {options.shape}, {options.size:,} events. {hardware}.\n\n{table(figures)}\n")
        for what, why in remarks.items():
            print(f"Not timed: {what}: {why}")


run_main(main)
