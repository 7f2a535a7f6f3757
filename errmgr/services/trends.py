"""New against resolved errors, over time."""

from collections.abc import Collection
from datetime import datetime

import msgspec
from sqlalchemy import Connection

from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape
from errmgr.domain.times import HOUR, to_datetime
from errmgr.store import totals

# How many bars each period has, and how many hours each bar spans.
PERIODS = {"24h": (24, 1), "7d": (28, 6), "30d": (30, 24)}
DEFAULT_PERIOD = "24h"


class Span(Shape):
    start: datetime = msgspec.field(name="from")
    end: datetime = msgspec.field(name="to")
    new: int
    resolved: int


class Trend(Span):
    period: str
    parts: list[Span]


def trend(conn: Connection, now: int, period: str, *, flow: str | None = None, cause_id: int | None = None) -> Trend:
    hours = _hours(now, period)
    parts = [Span(to_datetime(hour * HOUR), to_datetime((hour + hours.step) * HOUR), 0, 0) for hour in hours]
    for hour, occurred, resolved in totals.by_hour(conn, hours, flow, cause_id):
        part = parts[(hour - hours.start) // hours.step]
        part.new += int(occurred)
        part.resolved += int(resolved)
    new, resolved = sum(part.new for part in parts), sum(part.resolved for part in parts)
    return Trend(parts[0].start, parts[-1].end, new, resolved, period, parts)


def new_by_cause(conn: Connection, now: int, period: str, cause_ids: Collection[int]) -> dict[int, list[int]]:
    hours = _hours(now, period)
    counts = {cause_id: [0] * len(hours) for cause_id in cause_ids}
    for cause_id, part, occurred in totals.by_cause_and_part(conn, cause_ids, hours):
        counts[cause_id][part] = int(occurred)
    return counts


def _hours(now: int, period: str) -> range:
    """The first hour of each bar. The last bar holds the present."""
    if period not in PERIODS:
        raise InvalidInput("period", f"{period!r:.60} is not one of {', '.join(PERIODS)}")
    bars, width = PERIODS[period]
    end = (now // HOUR // width + 1) * width
    return range(end - bars * width, end, width)
