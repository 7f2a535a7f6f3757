"""Times as files spell them. Whether 01/02/2027 is in January is decided for the whole file, never row by row."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from errmgr.domain.problems import InvalidInput
from errmgr.domain.times import parse_time, to_datetime

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_FLAGS = re.ASCII | re.IGNORECASE
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)", _FLAGS)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ONE_ORDER = (
    re.compile(r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)", _FLAGS),
    re.compile(_WEEKDAY + r"(?P<d>\d\d?)\.?[- /](?P<m>[a-z]{3,9})[.,]?[- /](?P<y>\d{4}|\d\d)(?![\d:])", _FLAGS),
    re.compile(_WEEKDAY + r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?),? (?P<y>\d{4})", _FLAGS),
)
_CLOCK = re.compile(
    r"(?:T|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)? ?"
    r"(Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?",
    _FLAGS,
)
_NUMBER = re.compile(r"(?!\d{8}$)\d+(?:[.,]\d+)?(?:e\+?\d\d?)?$", _FLAGS)
# A spreadsheet counts days from here. These bounds are the years 1954 and 2119.
_SERIAL_ZERO = datetime(1899, 12, 30)
_SERIALS = (20_000, 80_000)
_EPOCH_SECONDS = (1e8, 1e11)


class Moment(NamedTuple):
    at: datetime
    whole_day: bool


def parse_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (LookupError, ValueError, OSError):
        raise InvalidInput("timezone", f"{name!r:.60} is not the name of a zone, such as Europe/Oslo") from None


class OrderSurvey:
    """Looks at every time in a file, to find whether its dates start with the day or with the month."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[int, str]] = {}

    def see(self, line: int, value: object) -> None:
        if isinstance(value, str) and (found := _EITHER_ORDER.match(value.strip())):
            one, two = int(found[1]), int(found[3])
            if one != two and 0 < min(one, two) <= 12 and max(one, two) <= 31:
                # No country writes the month first with points between.
                kind = DAY_FIRST if one > 12 else MONTH_FIRST if two > 12 else "points" if found[2] == "." else "open"
                self._first.setdefault(kind, (line, value))

    def order(self) -> str | None:
        """None where it makes no difference."""
        seen = {kind: f"line {line} has {value!r:.60}" for kind, (line, value) in self._first.items()}
        advice = f"Choose {DAY_FIRST} or {MONTH_FIRST}."
        if DAY_FIRST in seen and MONTH_FIRST in seen:
            raise InvalidInput("dateOrder", f"{seen[DAY_FIRST]}, but {seen[MONTH_FIRST]}. {advice}")
        for order in DATE_ORDERS:
            if order in seen:
                return order
        if "open" in seen:
            problem = f"{seen['open']}, and no date in the file shows whether the day or the month comes first."
            raise InvalidInput("dateOrder", f"{problem} {advice}")
        return DAY_FIRST if seen else None


def read_time(value: object, zone: tzinfo, order: str | None) -> Moment:
    """A date alone is the end of that day, so that no success earlier that day hides the error."""
    try:
        found = _from_text(value.strip(), order) if isinstance(value, str) else _from_number(value)
        if not isinstance(found, datetime):
            return Moment(datetime.combine(found, time.max, zone).astimezone(UTC), True)
        # Of an hour that the clocks go through twice, the later is taken, for the same reason.
        return Moment((found if found.tzinfo else found.replace(tzinfo=zone, fold=1)).astimezone(UTC), False)
    except (ValueError, OverflowError, KeyError, InvalidInput):
        hint = f" ({order})" if order and _EITHER_ORDER.match(str(value)) else ""
        problem = f"{value!r:.60} is not a date{hint} or a time such as 2027-01-31 14:05"
        raise InvalidInput("occurredAt", problem) from None


def _from_number(value: object) -> datetime:
    number = float(value) if isinstance(value, Decimal) else value
    if isinstance(number, int | float) and number >= _EPOCH_SECONDS[1]:
        number /= 1000
    return to_datetime(parse_time("occurredAt", number))


def _from_text(text: str, order: str | None) -> date | datetime:
    if _NUMBER.match(text):
        number = float(text.replace(",", "."))
        if _SERIALS[0] <= number < _SERIALS[1]:
            moment = _SERIAL_ZERO + timedelta(seconds=round(number * 86_400))
            return moment.date() if number.is_integer() else moment
        if number < _EPOCH_SECONDS[0]:
            raise ValueError
        return _from_number(number)
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        text = " ".join(text.split())
    day, end = _day(text, order)
    return day if end == len(text) else datetime.combine(day, _clock(text[end:]))


def _day(text: str, order: str | None) -> tuple[date, int]:
    if found := _EITHER_ORDER.match(text):
        day, month = (found[3], found[1]) if order == MONTH_FIRST else (found[1], found[3])
        year = found[4]
    elif found := next(filter(None, (pattern.match(text) for pattern in _ONE_ORDER)), None):
        day, month, year = found["d"], found["m"], found["y"]
    else:
        raise ValueError
    month_number = int(month) if month.isdigit() else _MONTHS[month.lower()]
    return date(int(year) + (2000 if len(year) == 2 else 0), month_number, int(day)), found.end()


def _clock(text: str) -> time:
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError
    hours, minutes, seconds, fraction, half, universal, sign, zone_hours, zone_minutes = found.groups()
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "pP" else 0)
    zone = UTC if universal else None
    if sign:
        zone = timezone(timedelta(hours=int(sign + zone_hours), minutes=int(sign + (zone_minutes or "0"))))
    return time(hour, int(minutes), int(seconds or 0), int((fraction or "")[:6].ljust(6, "0")), zone)
