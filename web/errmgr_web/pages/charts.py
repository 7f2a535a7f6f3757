"""What the charts need worked out. Their markup is in templates/triage/charts.html."""

from collections.abc import Iterator
from itertools import chain, count

from flask import request

from errmgr.services.trends import DEFAULT_PERIOD
from errmgr_web.pages.routing import blueprint


def period() -> str:
    return request.args.get("period", DEFAULT_PERIOD)


@blueprint.app_template_global()
def axis_top(highest: int) -> int:
    """A round number at or above it, whose half is round and whole too."""
    tops: Iterator[int] = (step * 10**power for power in count() for step in (10, 12, 16, 20, 30, 40, 50, 60, 80))
    return next(top for top in chain((2, 4, 6, 8), tops) if top >= highest)


@blueprint.app_template_filter()
def compact(value: float) -> str:
    unit, size = next(((unit, size) for unit, size in (("M", 10**6), ("k", 10**3)) if value >= size), ("", 1))
    return f"{value / size:g}{unit}"
