"""Reads and writes dates with moment.js's tokens, in English, whatever the clock and the machine's zone say."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_OFFSET = r"Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?"
_PRESETS = {
    "LTS": "h:mm:ss A",
    "LT": "h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
    "LLL": "MMMM D, YYYY h:mm A",
    "LL": "MMMM D, YYYY",
    "L": "MM/DD/YYYY",
    "llll": "ddd, MMM D, YYYY h:mm A",
    "lll": "MMM D, YYYY h:mm A",
    "ll": "MMM D, YYYY",
    "l": "M/D/YYYY",
}


def _sunday_week(moment: datetime) -> tuple[int, int]:
    """The year and number of a week that starts on Sunday, where week 1 holds 1 January."""
    saturday = moment + timedelta(days=6 - moment.isoweekday() % 7)
    return saturday.year, (saturday.timetuple().tm_yday + 6) // 7


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _digits(number: Callable[[datetime], int], width: int) -> Callable[[datetime], str]:
    return lambda moment: str(number(moment)).zfill(width)


def _nth(number: Callable[[datetime], int]) -> Callable[[datetime], str]:
    return lambda moment: _ordinal(number(moment))


def _fraction(width: int) -> Callable[[datetime], str]:
    return lambda moment: f"{moment.microsecond // 1000:03}".ljust(width, "0")[:width]


_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "Y": lambda t: t.year,
    "Q": lambda t: (t.month + 2) // 3,
    "M": lambda t: t.month,
    "D": lambda t: t.day,
    "DDD": lambda t: t.timetuple().tm_yday,
    "d": lambda t: t.isoweekday() % 7,
    "e": lambda t: t.isoweekday() % 7,
    "E": lambda t: t.isoweekday(),
    "w": lambda t: _sunday_week(t)[1],
    "W": lambda t: t.isocalendar().week,
    "H": lambda t: t.hour,
    "h": lambda t: t.hour % 12 or 12,
    "k": lambda t: t.hour or 24,
    "m": lambda t: t.minute,
    "s": lambda t: t.second,
    "X": lambda t: (t - _EPOCH) // timedelta(seconds=1),
    "x": lambda t: (t - _EPOCH) // timedelta(milliseconds=1),
}
_WRITERS: dict[str, Callable[[datetime], str]] = {
    **{token: _digits(number, 1) for token, number in _NUMBERS.items()},
    **{token * 2: _digits(_NUMBERS[token], 2) for token in "MDwWHhkms"},
    **{f"{token}o": _nth(_NUMBERS[token]) for token in ("Q", "M", "D", "DDD", "d", "w", "W")},
    **{"S" * width: _fraction(width) for width in range(1, 10)},
    **dict.fromkeys(("YYYY", "yyyy"), _digits(_NUMBERS["Y"], 4)),
    "YY": _digits(lambda t: t.year % 100, 2),
    "GGGG": _digits(lambda t: t.isocalendar().year, 4),
    "GG": _digits(lambda t: t.isocalendar().year % 100, 2),
    "gggg": _digits(lambda t: _sunday_week(t)[0], 4),
    "gg": _digits(lambda t: _sunday_week(t)[0] % 100, 2),
    "DDDD": _digits(_NUMBERS["DDD"], 3),
    "MMMM": lambda t: _MONTHS[t.month - 1],
    "MMM": lambda t: _MONTHS[t.month - 1][:3],
    "dddd": lambda t: _DAYS[t.isoweekday() % 7],
    "ddd": lambda t: _DAYS[t.isoweekday() % 7][:3],
    "dd": lambda t: _DAYS[t.isoweekday() % 7][:2],
    "A": lambda t: "AM" if t.hour < 12 else "PM",
    "a": lambda t: "am" if t.hour < 12 else "pm",
    "ZZ": lambda t: t.strftime("%z")[:5],
    "Z": lambda t: "{}:{}".format(t.strftime("%z")[:3], t.strftime("%z")[3:5]),
    **dict.fromkeys(("z", "zz"), lambda t: t.tzname() or ""),
}
_TOKEN = re.compile("|".join([r"\[[^\[\]]*\]|\\.", *sorted([*_WRITERS, *_PRESETS], key=len, reverse=True), "."]), re.S)

# For each token that an input format may hold: what it gives, and what it looks like.
_READERS = {
    token: (part, re.compile(rf"[\W_]*?({pattern})", re.ASCII | re.IGNORECASE))
    for tokens, part, pattern in (
        ("YYYY yyyy Y", "year", r"\d{4}|\d\d(?!\d)"),
        ("YY", "year", r"\d\d"),
        ("M MM", "month", r"\d\d?"),
        ("MMM MMMM", "month name", r"[a-z]{3,9}"),
        ("D DD", "day", r"\d\d?"),
        ("Do", "day", r"\d\d?(?:st|nd|rd|th)?"),
        ("DDD DDDD", "day of year", r"\d{1,3}"),
        ("dd ddd dddd", "weekday", r"[a-z]{2,9}"),
        ("H HH h hh k kk", "hour", r"\d\d?"),
        ("m mm", "minute", r"\d\d?"),
        ("s ss", "second", r"\d\d?"),
        (" ".join("S" * width for width in range(1, 10)), "fraction", r"\d{1,9}"),
        ("A a", "half", r"[ap]\.?m?\.?"),
        ("Z ZZ", "offset", _OFFSET),
        ("X", "seconds", r"-?\d{1,15}(?:\.\d{1,9})?"),
        ("x", "milliseconds", r"-?\d{1,18}"),
    )
    for token in tokens.split()
}


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def find_zone(name: str) -> tzinfo | None:
    if re.fullmatch(_OFFSET, name):
        minutes = int(name[1:3] or 0) * 60 + int(name[3:].lstrip(":") or 0)
        return timezone(timedelta(minutes=-minutes if name.startswith("-") else minutes))
    known = _zone_names().get(name.lower())
    return ZoneInfo(known) if known else None


def _tokens(layout: str) -> list[str]:
    return [inner for token in _TOKEN.findall(layout) for inner in _TOKEN.findall(_PRESETS.get(token, token))]


def _plain(token: str) -> str:
    return token if len(token) == 1 else token[1:-1] if token.startswith("[") else token[1:]


def write_date(moment: datetime, layout: str) -> str:
    layout = layout or ("YYYY-MM-DDTHH:mm:ssZ" if moment.utcoffset() else "YYYY-MM-DDTHH:mm:ss[Z]")
    return "".join(_WRITERS[token](moment) if token in _WRITERS else _plain(token) for token in _tokens(layout))


def check_input_format(layout: str) -> None:
    tokens = _tokens(layout)
    for token in tokens:
        if token in _WRITERS and token not in _READERS:
            raise ValueError(f"the token {token} cannot be used in an input format")
    if layout and not any(token in _READERS for token in tokens):
        raise ValueError("the input format has no date token, such as YYYY")


def read_date(text: str, layout: str) -> datetime:
    """Raises ValueError or OverflowError if the text is no date. A date without a zone is in UTC."""
    layout = layout or _implied_format(text)
    if layout:
        return _assemble(_read_parts(text, layout))
    try:
        moment = datetime.fromisoformat(text.replace("/", "-", 2))
    except ValueError:
        moment = parsedate_to_datetime(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _implied_format(text: str) -> str:
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2})?", text):
        return "YYYY-MM" if "-" in text else "YYYY"
    number = re.fullmatch(r"-?([0-9]+)(\.[0-9]+)?", text)
    if number is None:
        return ""
    if text.isdigit() and len(text) in (8, 14):
        return "YYYYMMDDHHmmss"
    # moment.js reads every number as milliseconds. Seconds would then all fall in January 1970, and share one key.
    if text == "0" or 9 <= len(number[1]) <= 13:
        return "X" if len(number[1]) <= 11 else "x"
    raise ValueError(text)


def _read_parts(text: str, layout: str) -> dict[str, str]:
    parts, at = {}, 0
    for token in _tokens(layout):
        if token not in _READERS:
            plain = _plain(token)
            at += len(plain) if text.startswith(plain, at) and plain not in "+-" else 0
            continue
        part, pattern = _READERS[token]
        if found := pattern.match(text, at):
            parts[part], at = found[1], found.end()
        elif part in ("year", "month", "month name", "day") or not parts:
            raise ValueError(text)
    # Digits left over mean that the format does not fit, and that different dates could be read as one.
    if text[at : at + 1].isdigit():
        raise ValueError(text)
    return parts


def _assemble(parts: dict[str, str]) -> datetime:
    if "seconds" in parts:
        return _EPOCH + timedelta(milliseconds=int(float(parts["seconds"]) * 1000))
    if "milliseconds" in parts:
        return _EPOCH + timedelta(milliseconds=int(parts["milliseconds"]))
    year = int(parts.get("year", "2000"))  # moment.js takes the current year, which would change keys at New Year.
    if len(parts.get("year", "")) == 2:
        year += 1900 if year > 68 else 2000
    month = int(parts.get("month", "1"))
    if "month name" in parts:
        month = [name.lower().startswith(parts["month name"].lower()) for name in _MONTHS].index(True) + 1
    hour = int(parts.get("hour", "0"))
    if "half" in parts and hour <= 12:
        hour = hour % 12 + (12 if parts["half"][0] in "pP" else 0)
    moment = datetime(
        year,
        month,
        int(parts.get("day", "1").lower().rstrip("stndrh")),
        0 if hour == 24 else hour,
        int(parts.get("minute", "0")),
        int(parts.get("second", "0")),
        int(parts.get("fraction", "").ljust(6, "0")[:6]),
        find_zone(parts.get("offset", "Z").upper()),
    )
    return moment + timedelta(days=int(parts.get("day of year", "1")) - 1 + (hour == 24))
