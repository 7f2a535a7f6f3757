"""A cause's title: the message with its variable parts masked.

Stored errors are grouped by this text, so a change to the rules starts new causes beside the stored ones.
"""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from errmgr.domain.causes.patterns import Lazy, Span
from errmgr.domain.causes.records import Suspects, find_suspects, may_hold, value_spans
from errmgr.domain.causes.scanner import join, scan
from errmgr.domain.causes.shapes import as_scanned, rough_shape, shape

MASK = "‹…›"
LONGEST_TITLE = 500

_HEAD, _TAIL = 260, 220
_READ_FROM_EACH_END = 32_000
_LONGEST_CACHED = 4000
_MOST_CACHED = 4096
# A clause of bounded length, straight after itself. Repeats are never given back, which keeps the time linear.
_REPEAT = Lazy(r"(?<![^\s\[(,])(\S[^\n]{7,240}?)(?:(?:[;,]\s*+|\s++)\1(?!\w))++")
_PLURAL = Lazy(
    rf"(?<={MASK}\ )(row|record|item|error|line|field|column|character|byte|unit|day|time|attempt|result)s?\b(?!\()"
)
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」"}


@dataclass(frozen=True, slots=True)
class _Layout:
    """What the rules make of one shape."""

    scanned: str
    spans: list[Span]
    suspects: Suspects | None
    title: str | None  # None if the title keeps digits, which the shape has lost.


def cause_title(message: str, record: object = None, child: object = None) -> str:
    """The message with each variable part replaced by MASK, in at most LONGEST_TITLE characters."""
    if len(message) > _LONGEST_CACHED:
        read = _part_read(message)
        spans = _spans(read, _lay_out(shape(rough_shape(read))), record, child)
        return _shorten(_tidy(_masked(read, spans)), whole=len(read) == len(message))
    layout = _layout_of_rough_shape(rough_shape(message))
    spans = _spans(message, layout, record, child)
    if spans is layout.spans and layout.title is not None:
        return layout.title
    return _finish(_masked(message, spans))


def masked_values(message: str, record: object = None, child: object = None) -> list[str]:
    """The texts that the masks replaced, in order and without their quotes. A list of values is one text."""
    message = _part_read(message)
    rough = rough_shape(message)
    layout = _layout_of_rough_shape(rough) if len(message) <= _LONGEST_CACHED else _lay_out(shape(rough))
    return [_unquoted(message[start:end]) for start, end in _spans(message, layout, record, child)]


def _part_read(message: str) -> str:
    if len(message) <= 2 * _READ_FROM_EACH_END:
        return message
    head, tail = message[:_READ_FROM_EACH_END], message[-_READ_FROM_EACH_END:]
    # Cut between words, or half an id could pass for wording.
    return f"{head.rpartition(' ')[0] or head[:-1]} {tail.partition(' ')[2] or tail[1:]}"


@lru_cache(maxsize=_MOST_CACHED)
def _layout_of_rough_shape(rough: bytes) -> _Layout:
    return _layout_of_shape(shape(rough))


@lru_cache(maxsize=_MOST_CACHED)
def _layout_of_shape(key: bytes) -> _Layout:
    return _lay_out(key)


def _lay_out(key: bytes) -> _Layout:
    text = key.decode("utf-8", "surrogatepass")
    scanned = as_scanned(text)
    found = scan(scanned)
    spans = join(scanned, found.values)
    masked = _masked(text, spans)
    title = None if "0" in masked or len(text) > _LONGEST_CACHED else _finish(masked)
    return _Layout(scanned, spans, find_suspects(text, scanned, spans + found.names), title)


def _spans(message: str, layout: _Layout, record: object, child: object) -> list[Span]:
    suspects = layout.suspects
    if suspects is None or (record is None and child is None) or not may_hold(suspects, record, child):
        return layout.spans
    more = list(value_spans(message, layout.scanned, suspects, record, child))
    return join(layout.scanned, layout.spans + more) if more else layout.spans


def _masked(message: str, spans: list[Span]) -> str:
    kept = []
    position = 0
    for start, end in spans:
        kept.append(message[position:start])
        position = end
    kept.append(message[position:])
    return MASK.join(kept)


@lru_cache(maxsize=_MOST_CACHED)
def _finish(masked: str) -> str:
    return _shorten(_tidy(masked), whole=True)


def _tidy(masked: str) -> str:
    """Remove what depends on how many values there were: plurals, and a complaint repeated for each line."""
    masked = _REPEAT.re.sub(r"\1", _PLURAL.re.sub(r"\1(s)", masked))
    return " ".join(masked.split())


def _shorten(title: str, *, whole: bool) -> str:
    """Keep both ends. A digest stands for the middle, where a Java trace has its "Caused by"."""
    if len(title) <= LONGEST_TITLE:
        return title
    middle = title[_HEAD:-_TAIL].encode("utf-8", "surrogatepass")
    gap = f"[… {blake2b(middle, digest_size=5).hexdigest()} …]" if whole else "[…]"
    return f"{title[:_HEAD]} {gap} {title[-_TAIL:]}"


def _unquoted(value: str) -> str:
    inner = value[1:-1]
    return inner if len(value) > 1 and _QUOTES.get(value[0]) == value[-1] and value[0] + "," not in inner else value
