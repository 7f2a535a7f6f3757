"""Finds the record's own values in a message, where no rule could tell them from its wording."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from errmgr.domain.causes.patterns import Lazy, Span, words_before
from errmgr.domain.causes.shapes import LETTER_WITHOUT_WORDS
from errmgr.domain.causes.words import COMPLAINTS, ORDINARY, STATES, word_set

# Values are looked for this far from each end, so that the time does not grow as message times record.
_REACH = 2000
_LONGEST_VALUE = 300
_WORD = Lazy(rf"[^\W\d]++(?:[.-][^\W\d]++)*+|{LETTER_WITHOUT_WORDS}")
_INSIDE_A_WORD = Lazy(r"(?<=\w)(?:\w|[.-]\w)|(?<=\w[.'-])\w")
_STATE_LABELS = frozenset({"status", "state", "stage"})
_FIELD_LABELS = frozenset({"column", "field", "table", "constraint", "property", "attribute"})
_CHOICE_LABELS = word_set("""
    country state province language unit method tier plan category size warehouse carrier
""")
_STARTS_A_PHRASE = Lazy(r"(?<=[a-z]\ )[A-Z][a-z]++\ [A-Z]")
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
    if lowered in STATES or (word.islower() and len(word) > 5 and word.endswith(("ed", "ing"))):
        label, kind = words_before(text, start)
        return label in _STATE_LABELS or (label in ("is", "to", "from") and kind in _STATE_LABELS)
    if lowered in ORDINARY and word.islower():
        return False
    label = words_before(text, start)[0]
    if label in _FIELD_LABELS and text[start - 2 : start] != ": ":
        return False
    if lowered not in ORDINARY or label in _CHOICE_LABELS:
        return True
    # The first word of "Standard Shipping", but not of a sentence or of "Not Found".
    return lowered not in COMPLAINTS and bool(_STARTS_A_PHRASE.re.match(text, start))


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
    field_names: set[object] = set().union(*objects)
    for value in values:
        value = value.strip()
        if not 2 <= len(value) <= _LONGEST_VALUE or value in field_names or _is_an_echo(value, message):
            continue
        for low, high in _windows(message):
            start = message.find(value, low, high)
            while start >= 0:
                end = start + len(value)
                if _covers_a_suspect(start, end, suspects) and _is_whole(scanned, start, end):
                    yield start, end
                start = message.find(value, end, high)


def _covers_a_suspect(start: int, end: int, suspects: Suspects) -> bool:
    index = bisect_left(suspects.spans, (start, start))
    return index < len(suspects.spans) and suspects.spans[index][1] <= end


def _is_whole(scanned: str, start: int, end: int) -> bool:
    return not (_INSIDE_A_WORD.re.match(scanned, start) or _INSIDE_A_WORD.re.match(scanned, end))


def _is_an_echo(value: str, message: str) -> bool:
    """A record may carry the text of its last error. To mask that would merge every cause."""
    if len(value) == len(message):
        return True
    return value.count(" ") >= 2 and 2 * sum(word in ORDINARY for word in value.split()) > value.count(" ")
