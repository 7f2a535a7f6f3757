"""Times are whole microseconds since 1970 in UTC, so they sort and compare alike in Python and in SQL."""

import re
from datetime import UTC, datetime, timedelta

from errmgr.domain.problems import InvalidInput

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
CLOCK_SKEW = 5 * MINUTE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
# Eight digits alone are an ISO date such as 20270104.
_SECONDS = re.compile(r"(?!\d{8}$)\d{5,}(?:\.\d+)?$", re.ASCII)
_END_OF_DAY = re.compile(r"(?<=[T ])24(?=[:.0]*(?:[Z+-]|$))")
_LEAP_SECOND = re.compile(r"([T ]\d\d:?\d\d:?)60(?:[.,]\d+)?")


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def from_datetime(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def iso(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


def _from_iso(text: str) -> int:
    try:
        return from_datetime(datetime.fromisoformat(text))
    except ValueError:
        # ISO 8601 has two times that Python has not: the end of a day, and a leap second.
        if (midnight := _END_OF_DAY.sub("00", text)) != text:
            return from_datetime(datetime.fromisoformat(midnight)) + DAY
        return from_datetime(datetime.fromisoformat(_LEAP_SECOND.sub(r"\g<1>59.999999", text)))


def parse_time(field: str, value: object) -> int:
    """Reads ISO 8601 or epoch seconds. No zone means UTC."""
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            micros = round(float(text) * SECOND) if _SECONDS.match(text) else _from_iso(text)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            micros = round(value * SECOND)
        else:
            raise ValueError
        if micros < _EARLIEST:
            raise ValueError
    except (ValueError, OverflowError):
        raise InvalidInput(field, f"{value!r:.60} is neither an ISO 8601 time nor epoch seconds") from None
    return min(micros, _LATEST)
