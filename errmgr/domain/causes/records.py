"""Finds the record's own values in a message, where no rule could tell them from its wording."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from errmgr.domain.causes.patterns import Lazy, Span, words_before
from errmgr.domain.causes.shapes import LETTER_WITHOUT_WORDS
from errmgr.domain.causes.words import ORDINARY, STATES

# Values are looked for this far from each end, so that the time does not grow as message times record.
_REACH = 2000
_LONGEST_VALUE = 300
_WORD = Lazy(rf"[^\W\d]++(?:[.-][^\W\d]++)*+|{LETTER_WITHOUT_WORDS}")
_INSIDE_A_WORD = Lazy(r"(?<=\w)(?:\w|[.-]\w)|(?<=\w[.'-])\w")
_STATE_LABELS = frozenset({"status", "state", "stage"})
_FIELD_LABELS = frozenset({"column", "field", "table", "constraint", "property", "attribute"})
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True, slots=True)
class Suspects:
    """The words of a message that may be values. A value is masked only where it covers one of them."""

    spans: tuple[Span, ...]
    words: tuple[bytes, ...]


def find_suspects(text: str, scanned: str, settled: list[Span]) -> Suspects | None:
    """`text` is a shape, `scanned` its scanned form, and `settled` holds what the rules have masked or kept."""
    taken = bytearray(len(text))
    for start, end in settled:
        taken[start:end] = b"\1" * (end - start)
    spans = [
        match.span()
        for window in _windows(text)
        for match in _WORD.re.finditer(scanned, *window)
        if not taken[match.start()] and _may_be_a_value(scanned, match[0], match.start())
    ]
    words = {text[start:end].encode() for start, end in spans}
    return Suspects(tuple(spans), tuple(words)) if spans else None


def _windows(text: str) -> tuple[Span, ...]:
    length = len(text)
    return ((0, length),) if length <= 2 * _REACH else ((0, _REACH), (length - _REACH, length))


def _may_be_a_value(text: str, word: str, start: int) -> bool:
    lowered = word.lower()
    if lowered not in ORDINARY:
        return words_before(text, start)[0] not in _FIELD_LABELS or text[start - 2 : start] == ": "
    if lowered in STATES:
        label, kind = words_before(text, start)
        return label in _STATE_LABELS or (label in ("is", "to", "from") and kind in _STATE_LABELS)
    # "Shipping method Standard" and "state OR", but not the capital that starts a sentence or a heading.
    if word[0].isupper() and text[start - 1 : start] == " " and text[start - 2 : start - 1].islower():
        return text[text.rfind(" ", max(0, start - 30), start - 1) + 1].islower() or len(word) == 2
    return False


def may_hold(suspects: Suspects, record: object, child: object) -> bool:
    """A quick test that rules out most records: writing JSON in C is several times faster than walking it here."""
    try:
        written = _encode((record, child))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return True
    for word in suspects.words:  # noqa: SIM110 - any() over a generator would double the cost.
        if written.find(word) >= 0:
            return True
    return False


def value_spans(message: str, scanned: str, suspects: Suspects, record: object, child: object) -> Iterator[Span]:
    """Where the message holds a whole value of the record, in whole words."""
    near = message if len(message) <= 2 * _REACH else message[:_REACH] + message[-_REACH:]
    values: set[str] = set()
    objects: list[dict[object, object]] = []
    containers: list[object] = [[record, child]]
    for container in containers:
        if isinstance(container, dict):
            objects.append(container)
            container = container.values()
        for value in container:  # type: ignore[attr-defined]
            if type(value) is str:
                if value in near:
                    values.add(value)
            elif type(value) is dict or type(value) is list:
                containers.append(value)
    for value in values:
        value = value.strip()
        if len(value) < 2 or len(value) > _LONGEST_VALUE or _is_an_echo(value, message):
            continue
        for low, high in _windows(message):
            start = message.find(value, low, high)
            while start >= 0:
                end = start + len(value)
                if _is_whole(scanned, start, end, suspects) and not any(value in fields for fields in objects):
                    yield start, end
                start = message.find(value, end, high)


def _is_whole(scanned: str, start: int, end: int, suspects: Suspects) -> bool:
    for low, high in suspects.spans:
        if start <= low and high <= end:
            return not (_INSIDE_A_WORD.re.match(scanned, start) or _INSIDE_A_WORD.re.match(scanned, end))
    return False


def _is_an_echo(value: str, message: str) -> bool:
    """A record may carry the text of its last error. To mask that would merge every cause."""
    if len(value) == len(message):
        return True
    return value.count(" ") >= 2 and 2 * sum(word in ORDINARY for word in value.split()) > value.count(" ")
