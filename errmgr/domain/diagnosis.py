"""What the errors of one cause have in common: the values in their messages, and the fields of their records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from math import comb
from typing import Any, Literal, NamedTuple

from errmgr.domain.causes import MASK
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable

HANDFUL = 5
FEWEST_OTHERS = 5

_LEAST_GAP = 0.25
_MOST_LUCK = 0.005
_MOST_FIELDS = 6
_MOST_SLOTS = 6
_LEAVES = 400
_ITEMS = 20
_LONGEST_VALUE = 200
_CALENDAR = re.compile(r"(?i)year|month|day|date|time|version|_at$")

Kind = Literal["text", "number", "boolean", "null", "empty", "absent"]
Value = tuple[Kind, str]
Field = tuple[Literal["record", "child"], str]
_ABSENT: Value = ("absent", "")


class Specimen(NamedTuple):
    """One sampled event."""

    record: Any
    child: Any = None
    children_at: str | None = None
    """The path of the array that holds the child. The siblings in it say nothing about this error."""


class ValueCount(Shape):
    value: str
    count: int


class MaskedSlot(Shape):
    position: int | None
    """Which of the title's masks, from 1. Null where the messages differ in how many they have: it then holds all."""
    after: str
    """The words of the title that lead up to it."""
    distinct: int
    values: list[ValueCount]


class FieldValue(Shape):
    kind: Kind
    value: str
    share: float
    share_of_others: float | None


class CommonField(Shape):
    of: Literal["record", "child"]
    field: str
    values: list[FieldValue]
    share: float
    """The share of the sampled errors that have one of the values."""
    share_of_others: float | None
    """The same for the step's other records, or null where there are too few to compare with."""


def masked_slots(title: str, masked: Sequence[Sequence[str]]) -> list[MaskedSlot]:
    """Takes each sampled message's masked values."""
    leads = title.split(MASK)[:-1]
    regular = [values for values in masked if len(values) == len(leads)]
    if 2 * len(regular) < len(masked):
        slots = [_slot(None, "", [value for values in masked for value in dict.fromkeys(values)])]
    else:
        columns = enumerate(zip(*regular, strict=True))
        slots = [_slot(place + 1, " ".join(leads[place].split()[-4:])[-40:], column) for place, column in columns]
    telling = sorted((slot for slot in slots if slot.values), key=lambda slot: slot.distinct)[:_MOST_SLOTS]
    return sorted(telling, key=lambda slot: slot.position or 0)


def _slot(position: int | None, after: str, values: Sequence[str]) -> MaskedSlot:
    counts = Counter(values)
    top = [ValueCount(_shown(value), count) for value, count in counts.most_common(HANDFUL)]
    return MaskedSlot(position, after, len(counts), top)


def common_fields(
    title: str, masked: Sequence[Sequence[str]], own: Sequence[Specimen], others: Sequence[Specimen]
) -> list[CommonField]:
    """The fields that best tell the cause's records from the `others`, best first."""
    ours, theirs = _Census(own), _Census(others)
    words = set(re.findall(r"\w+", title.casefold()))
    quoted = {value for values in masked for value in values}
    scored = []
    for field in dict.fromkeys([*ours.holders, *theirs.holders]):
        if found := _judge(field, ours, theirs):
            score, common = found
            # Fields often go together, as an airport does with its distance. The message tells which one is at fault.
            score += 0.15 * (field[1].rpartition(".")[2].casefold() in words)
            score += 0.15 * (common.values[0].value in quoted)
            scored.append((score, common))
    return [common for _, common in sorted(scored, key=lambda pair: -pair[0])[:_MOST_FIELDS]]


class _Census:
    """For each value of each field, the specimens that hold it, as the bits of a number."""

    def __init__(self, specimens: Sequence[Specimen]) -> None:
        self.holders: defaultdict[Field, defaultdict[Value, int]] = defaultdict(lambda: defaultdict(int))
        self.members = {"record": 0, "child": 0}
        self._cut_short = 0
        for number, specimen in enumerate(specimens):
            self._add("record", specimen.record, specimen.children_at, 1 << number)
            self._add("child", specimen.child, None, 1 << number)

    def _add(self, of: Literal["record", "child"], whole: Any, skipped: str | None, bit: int) -> None:
        if whole is None:
            return
        self.members[of] |= bit
        leaves = list(islice(_leaves(whole, "", skipped), _LEAVES))
        for path, value in leaves:
            self.holders[of, path][value] |= bit
        if len(leaves) == _LEAVES:
            self._cut_short |= bit

    def values(self, field: Field) -> dict[Value, int]:
        found: dict[Value, int] = dict(self.holders.get(field) or ())
        lacking = self.members[field[0]] & ~self._cut_short
        for holders in found.values():
            lacking &= ~holders
        # An array's fields are left out wherever it holds the child, so their absence means nothing.
        return found | {_ABSENT: lacking} if lacking and "[*]" not in field[1] else found


def _leaves(value: Any, path: str, skipped: str | None) -> Iterator[tuple[str, Value]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves(inner, f"{path}.{name}" if path else name, skipped)
    elif isinstance(value, list) and value:
        if path != skipped:
            for inner in value[:_ITEMS]:
                yield from _leaves(inner, f"{path}[*]", skipped)
    elif value is None:
        yield path, ("null", "")
    elif isinstance(value, bool):
        yield path, ("boolean", str(value).lower())
    elif isinstance(value, str | dict | list):
        yield path, ("text", value) if value and isinstance(value, str) else ("empty", "")
    else:
        yield path, ("number", str(value))


def _judge(field: Field, ours: _Census, theirs: _Census) -> tuple[float, CommonField] | None:
    size, other_size = ours.members[field[0]].bit_count(), theirs.members[field[0]].bit_count()
    compared = other_size >= FEWEST_OTHERS
    values, other_values = ours.values(field), theirs.values(field)

    def among_others(holders: int) -> float | None:
        return holders.bit_count() / other_size if compared else None

    chosen: list[FieldValue] = []
    covered = others_covered = 0
    for value, holders in sorted(values.items(), key=lambda pair: -pair[1].bit_count()):
        gain = (holders & ~covered).bit_count()
        share, elsewhere = holders.bit_count() / size, among_others(other_values.get(value, 0))
        if gain >= max(2, 0.02 * size) and share > 1.3 * (elsewhere or 0) and len(chosen) < HANDFUL:
            chosen.append(FieldValue(value[0], _shown(value[1]), share, elsewhere))
            covered |= holders
            others_covered |= other_values.get(value, 0)
    if not chosen:
        return None
    share, elsewhere = covered.bit_count() / size, among_others(others_covered)
    common = CommonField(field[0], _shown(field[1]), chosen, share, elsewhere)
    brevity = -0.02 * len(chosen)
    if elsewhere is None:
        # With nothing to compare with, a missing value is the likeliest culprit and a date the least likely.
        hunch = 0.1 if not chosen[0].value else -0.5 * bool(_CALENDAR.search(field[1]))
        return (share + brevity + hunch, common) if share >= 0.8 else None
    hits, other_hits = covered.bit_count(), others_covered.bit_count()
    luck = comb(size, hits) * comb(other_size, other_hits) / comb(size + other_size, hits + other_hits)
    # The values were picked for standing out, so luck had as many tries as there were ways to pick them.
    if share - elsewhere < _LEAST_GAP or luck * comb(len(values | other_values), len(chosen)) > _MOST_LUCK:
        return None
    return share - elsewhere + brevity - 0.03 * (chosen[0].kind == "absent"), common


def _shown(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…")
