"""The helpers that make text from text."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, tzinfo

import regex

from errmgr.domain.keytext import SPACE
from errmgr.domain.templates import dates, patterns
from errmgr.domain.templates.run import STEP, NoKey, Run
from errmgr.domain.templates.values import MISSING, OPERATORS, from_units, to_number, to_units

MAX_WIDTH = 4096
MAX_FORMAT_LENGTH = 100

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3-224", "sha3-256", "sha3-384", "sha3-512")
_ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda digest: base64.b64encode(digest).decode(),
    "base64url": lambda digest: base64.urlsafe_b64encode(digest).decode().rstrip("="),
}

# Turns an argument's text into what the helper needs, or raises ValueError with the cause.
Setting = Callable[[str], object]


@dataclass(frozen=True)
class Helper:
    function: Callable[..., object]  # Takes the run, and then the arguments.
    parameters: tuple[Setting | None, ...]  # None marks the value that the helper works on, which must not be empty.
    optional: int = 0


def _one_of(what: str, choices: tuple[str, ...]) -> Setting:
    def choose(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"{text[:40]!r} is not a known {what}. Use one of {', '.join(choices)}")
        return text.lower()

    return choose


operator_setting = _one_of("operator", OPERATORS)


def _whole(text: str) -> int:
    number = to_number(text)
    if number != number:
        raise ValueError(f"{text[:40]!r} is not a number")
    return int(max(-(2**31), min(number, 2**31)))


def _width(text: str) -> int:
    if (width := _whole(text)) > MAX_WIDTH:
        raise ValueError(f"the width is more than {MAX_WIDTH:,}")
    return width


def _zone(text: str) -> tzinfo:
    zone = dates.find_zone(text) if text else UTC
    if zone is None:
        raise ValueError(f"{text[:40]!r} is not a known time zone. Use a name such as Europe/Paris, or +01:00")
    return zone


def _input_format_or_zone(text: str) -> str | tzinfo:
    if len(text) > MAX_FORMAT_LENGTH:
        raise ValueError(f"the input format is longer than {MAX_FORMAT_LENGTH} characters")
    if text != "Z" and (zone := dates.find_zone(text)):
        return zone
    if text.partition("/")[0] in ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Pacific", "Etc"):
        return _zone(text)  # A misspelt zone would otherwise pass as a format.
    dates.check_input_format(text)
    return text


def _substring(run: Run, text: str, start: int, end: int = 2**31) -> str:
    start, end = sorted((max(start, 0), max(end, 0)))
    return from_units(to_units(run, text)[start:end])


def _split(run: Run, text: str, delimiter: str, index: int) -> object:
    if index < 0:
        return MISSING
    run.spend(min(index, len(text)) * 10)
    parts = text.split(delimiter, index + 1) if delimiter else to_units(run, text)
    return parts[index] if index < len(parts) else MISSING


def _replace(run: Run, text: str, old: str, new: str) -> str:
    run.spend(text.count(old) * len(new))
    return text.replace(old, new) if old else from_units(new.join(to_units(run, text)))


def _regex_match(run: Run, text: str, pattern: regex.Pattern[str]) -> str:
    found = patterns.first_match(run, text, pattern)
    if found is None:
        raise NoKey("regexMatch finds no match")
    return found


def _pad_left(run: Run, text: str, width: int, filler: str) -> str:
    lacking = max(width - len(to_units(run, text)), 0)
    filler = to_units(run, filler[:lacking])
    return from_units((filler * (lacking // len(filler) + 1))[:lacking]) + text if filler else text


def _hash(run: Run, algorithm: str, encoding: str, text: str) -> str:
    digest = hashlib.new(algorithm.replace("-", "_"), text.encode("utf-8", "surrogatepass"), usedforsecurity=False)
    return _ENCODINGS[encoding](digest.digest())


def _date_format(run: Run, layout: str, text: str, given: str | tzinfo = "", zone: tzinfo | None = None) -> str:
    input_format, zone = (given, zone or UTC) if isinstance(given, str) else ("", zone or given)
    run.spend(STEP * (len(layout) + len(input_format)) + (len(input_format) + 10) * len(text))
    try:
        moment = dates.read_date(text.strip(SPACE), input_format)
        return dates.write_date(moment.astimezone(zone), layout)
    except (ValueError, OverflowError):
        expected = f"the format {input_format[:40]}" if input_format else "ISO 8601"
        raise NoKey(f"dateFormat is given a value that is not a date in {expected}") from None


TEXT_HELPERS = {
    "substring": Helper(_substring, (None, _whole, _whole), optional=1),
    "split": Helper(_split, (None, str, _whole)),
    "replace": Helper(_replace, (None, str, str)),
    "regexReplace": Helper(patterns.replace_matches, (None, str, patterns.compile_pattern)),
    "regexMatch": Helper(_regex_match, (None, patterns.compile_pattern)),
    "uppercase": Helper(lambda _, text: text.upper(), (None,)),
    "lowercase": Helper(lambda _, text: text.lower(), (None,)),
    "trim": Helper(lambda _, text: text.strip(SPACE), (None,)),
    "padLeft": Helper(_pad_left, (None, _width, str)),
    "hash": Helper(_hash, (_one_of("algorithm", _ALGORITHMS), _one_of("encoding", tuple(_ENCODINGS)), None)),
    "dateFormat": Helper(_date_format, (str, None, _input_format_or_zone, _zone), optional=2),
}
