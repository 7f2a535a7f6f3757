"""A cause's title: the message with its variable parts masked.

Stored errors are grouped by this text, so a change to the rules starts new causes beside the stored ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from http import HTTPStatus
from itertools import chain
from operator import itemgetter

from errmgr.domain.causes.patterns import Lazy, Span
from errmgr.domain.causes.records import Suspects, find_suspects, may_hold, value_spans
from errmgr.domain.causes.scanner import join, scan
from errmgr.domain.causes.shapes import as_scanned, rough_shape, shape

MASK = "‹…›"
LONGEST_TITLE = 500

_HEAD, _TAIL = 260, 220
_READ_FROM_EACH_END = 32_000
_LONGEST_SHORT = 1000
_DIGEST = Lazy(r"\[…\ [0-9a-f]{10}\ …\]")
# A clause of bounded length, straight after itself. Repeats are never given back, which keeps the time linear.
_REPEAT = Lazy(r"(?<![^\s\[(,])(\S[^\n]{7,240}?)(?:(?:[;,]\s*+|\s++)\1(?!\w))++")
_PLURAL = Lazy(
    rf"(?<={MASK}\ )(row|record|item|error|line|field|column|character|byte|unit|day|time|attempt|result)"
    rf"s?\b(?!\(|\ {MASK})"
)
_HTTP_STATUSES = frozenset(str(status.value) for status in HTTPStatus if status >= 300) | {f"52{n}" for n in range(8)}
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」"}


@dataclass(frozen=True, slots=True)
class _Layout:
    """What the rules make of one shape."""

    scanned: str
    spans: list[Span]
    kept: Callable[[str], tuple[str, ...]]  # Cuts out the text around the spans.
    statuses: list[Span]
    suspects: Suspects | None
    title: str | None  # None if the title keeps digits, which the shape has lost.


class _Memory:
    """Bounded caches of pure functions, so what they hold never changes a result."""

    def __init__(self, size: int) -> None:
        of_shape = lru_cache(size)(self._lay_out)
        self.layout = lru_cache(size)(lambda rough: of_shape(shape(rough)))
        self.finish = lru_cache(size)(_finish)

    def _lay_out(self, key: bytes) -> _Layout:
        text = key.decode("utf-8", "surrogatepass")
        scanned = as_scanned(text)
        found = scan(scanned)
        spans = join(scanned, found.values)
        edges = [0, *chain.from_iterable(spans), len(text)]
        # With one slice, itemgetter would return the text and not a tuple.
        kept = itemgetter(*map(slice, edges[::2], edges[1::2])) if spans else lambda message: (message,)
        masked = MASK.join(kept(text))
        title = None if "0" in masked else self.finish(masked)
        return _Layout(scanned, spans, kept, found.statuses, find_suspects(text, scanned, spans + found.names), title)


def cause_title(message: str, record: object = None, child: object = None) -> str:
    """The message with each variable part replaced by MASK, in at most LONGEST_TITLE characters."""
    if len(message) > 2 * _READ_FROM_EACH_END:
        # Where the cut fell depends on the lengths of the ids, so the middle must not count.
        return _DIGEST.re.sub("[…]", cause_title(_part_read(message), record, child))
    memory = _SHORT if len(message) <= _LONGEST_SHORT else _LONG
    layout = memory.layout(rough_shape(message))
    if (layout.suspects or layout.statuses) and (more := _more_spans(message, layout, record, child)):
        return memory.finish(_masked(message, join(layout.scanned, layout.spans + more)))
    return layout.title or memory.finish(MASK.join(layout.kept(message)))


def masked_values(message: str, record: object = None, child: object = None) -> list[str]:
    """The texts that the masks replaced, in order and without their quotes. A list of values is one text."""
    message = _part_read(message)
    layout = (_SHORT if len(message) <= _LONGEST_SHORT else _LONG).layout(rough_shape(message))
    spans = join(layout.scanned, layout.spans + _more_spans(message, layout, record, child))
    return [_unquoted(message[start:end]) for start, end in spans]


def _part_read(message: str) -> str:
    if len(message) <= 2 * _READ_FROM_EACH_END:
        return message
    head, tail = message[: _READ_FROM_EACH_END - 1], message[-_READ_FROM_EACH_END:]
    # Cut between words, or half an id could pass for wording.
    return f"{head.rpartition(' ')[0] or head} {tail.partition(' ')[2] or tail}"


def _more_spans(message: str, layout: _Layout, record: object, child: object) -> list[Span]:
    """The variable parts that the shape alone cannot show."""
    more = []
    for start, end in layout.statuses:
        if message[start:end] not in _HTTP_STATUSES:
            more.append((start, end))
    if layout.suspects and (record is not None or child is not None) and may_hold(layout.suspects, record, child):
        more += value_spans(message, layout.scanned, layout.suspects, record, child)
    return more


def _masked(message: str, spans: list[Span]) -> str:
    kept = []
    position = 0
    for start, end in spans:
        kept.append(message[position:start])
        position = end
    kept.append(message[position:])
    return MASK.join(kept)


def _finish(masked: str) -> str:
    """Remove what depends on how many values there were: plurals, and a complaint repeated for each line."""
    masked = _REPEAT.re.sub(r"\1", _PLURAL.re.sub(r"\1(s)", masked))
    return _shorten(" ".join(masked.split()))


def _shorten(title: str) -> str:
    """Keep both ends. A digest stands for the middle, where a Java trace has its "Caused by"."""
    if len(title) <= LONGEST_TITLE:
        return title
    middle = title[_HEAD:-_TAIL].encode("utf-8", "surrogatepass")
    gap = f"[… {blake2b(middle, digest_size=5).hexdigest()} …]"
    return f"{title[:_HEAD]} {gap} {title[-_TAIL:]}"


def _unquoted(value: str) -> str:
    inner = value[1:-1]
    return inner if len(value) > 1 and _QUOTES.get(value[0]) == value[-1] and value[0] + "," not in inner else value


_SHORT, _LONG = _Memory(4096), _Memory(32)
