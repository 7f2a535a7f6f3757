"""The measures on which errmgr is compared, their goals, and the table of results."""

from typing import NamedTuple

from benchmarks.contenders.alerta import Alerta
from benchmarks.contenders.bugsink import Bugsink
from benchmarks.contenders.ours import Errmgr
from benchmarks.markdown import markdown_table, number

GOAL_SIZE = 1_000_000


class Measure(NamedTuple):
    title: str
    unit: str
    goal: float
    relative: bool = False
    """The goal is a multiple of the faster peer's rate with single events."""

    @property
    def is_rate(self):
        return self.unit == "/s"

    def text(self, value, stored=None):
        return number(value) + self.unit + (f" at {stored:,}" if stored and self.unit == " ms" else "")


MEASURES = {
    "single": Measure("one event a request", "/s", 5, relative=True),
    "batch": Measure("batches of 1,000", "/s", 50, relative=True),
    "page": Measure("first page, with its total", " ms", 25),
    "search": Measure("search for part of a key", " ms", 50),
    "resolve": Measure("bulk resolve", "/s", 50_000),
    "memory": Measure("memory at its highest", " MB", 200),
}


def table(results, names):
    """`results` holds each contender's figures by the measure's name."""
    heading = ["", *(kind.name for kind in results), "against the better peer", "goal", "met"]
    return markdown_table(heading, [_row(results, name) for name in names])


def _row(results, name):
    measure = MEASURES[name]
    cells = [
        measure.text(figures[name], figures.get("stored")) if name in figures else "" for figures in results.values()
    ]
    ours, ratio = results.get(Errmgr, {}).get(name), _ratio(results, name)
    if measure.relative:
        goal, met = f"{measure.goal} times the faster peer", ratio and ratio >= measure.goal
    else:
        goal = measure.text(measure.goal, GOAL_SIZE)
        met = ours and (ours >= measure.goal if measure.is_rate else ours <= measure.goal)
    verdict = {True: "yes", False: "no", None: ""}[met]
    if met and measure.unit == " ms" and results[Errmgr]["stored"] < GOAL_SIZE:
        verdict = "at this size"
    return [measure.title, *cells, f"{number(ratio)} times" if ratio else "", goal, verdict]


def _ratio(results, name):
    """Above 1 where errmgr is ahead. The peers take no batches, so errmgr's are set against their single events."""
    measure, ours = MEASURES[name], results.get(Errmgr, {}).get(name)
    theirs = "single" if measure.relative else name
    peers = [results[kind][theirs] for kind in (Alerta, Bugsink) if theirs in results.get(kind, {})]
    if ours and peers:
        return ours / max(peers) if measure.is_rate else min(peers) / ours
    return None
