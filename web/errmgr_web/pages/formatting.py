"""Jinja filters for numbers, times and text."""

from datetime import UTC, datetime

from markupsafe import Markup

from errmgr.domain.causes import MASK
from errmgr.domain.times import to_datetime

_MASK = Markup('<span class="mask" title="This part differs between errors">{}</span>').format(MASK)
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def number(value: float) -> str:
    return f"{value:,.0f}"


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= size), ("s", 1))
    return f"{int(seconds // size):,} {unit}"


def clip(text: str, length: int = 300) -> str:
    return text if len(text) <= length else text[:length] + "…"


def label(name: str) -> str:
    """`rate_limit` as "Rate limit"."""
    return name.replace("_", " ").capitalize()


def cause_title(title: str) -> Markup:
    return _MASK.join(title.split(MASK)) if title else Markup('<span class="muted">No message</span>')


def time(moment: datetime | int | None, style: str = "local") -> Markup:
    """In UTC, which times.js turns into the reader's own zone. A number is in microseconds."""
    if moment is None:
        return Markup('<span class="muted">–</span>')
    utc = to_datetime(moment) if isinstance(moment, int) else moment.astimezone(UTC)
    text = utc.replace(tzinfo=None).isoformat(" ", "seconds")
    return Markup('<time datetime="{}" title="{} UTC" data-style="{}">{} UTC</time>').format(
        utc.isoformat(timespec="milliseconds"), text, style, text
    )


def ago(moment: datetime | int | None) -> Markup:
    return time(moment, "ago")


FILTERS = {f.__name__: f for f in (number, plural, percent, duration, clip, label, cause_title, time, ago)}
