"""Suggests a template: the fewest stable fields that tell a sample's records apart.

Almost any two columns are unique in a small sample. So fields are admitted by what they are, and identifiers go first.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations
from operator import attrgetter
from typing import Literal, NamedTuple

from errmgr.domain.default_key import default_child_key, default_key
from errmgr.domain.default_key.names import LONGEST_NAME, read_field, tokens
from errmgr.domain.default_key.values import Choice, Expect, key_of
from errmgr.domain.default_key.vocabulary import BARE, words
from errmgr.domain.key_health import Sighting, differing, look_different
from errmgr.domain.masking import is_credential
from errmgr.domain.record_fields import Path, dotted, expression, is_calendar
from errmgr.domain.shapes import Shape

# What a field costs. The cheapest set that is unique wins, so three identifiers beat one field of unknown meaning.
OWN, IDENTIFIER, CODE, DOUBTFUL = 0.9, 1.0, 1.4, 3.5
FEWEST_RECORDS = 2
ENOUGH_RECORDS = 20

_MOST_PARTS = 4
_MOST_CANDIDATES = 10
_LONGEST_VALUE = 100
_MEASURES = words("""amount amt total subtotal price cost fee tax rate qty quantity count weight distance duration delay
    elapsed age score rating balance sum average percent size length width height latitude longitude lat lon lng
    temperature discount salary revenue stock available hour minute second status state stage flag message error note
    comment description""")
_NAMES = words("name title label city street address")
_SCHEDULED = words("flight train voyage sailing trip")
_ISSUERS = words("carrier airline vendor supplier issuer tenant company subsidiary store shop site marketplace")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}")
_FRACTION_OR_NEGATIVE = re.compile(r"-[\d.]+|\d*\.\d+")
_ANY = Choice("", Expect.ANY)


class Suggestion(Shape):
    template: str
    fields: list[str]
    confidence: Literal["high", "medium", "low"]
    explanation: str


class _Part(NamedTuple):
    """One field, or the year, month and day that only mean something together."""

    paths: tuple[Path, ...]
    cost: float
    is_time: bool
    values: list[str]


def suggest(
    sightings: Sequence[Sighting], unstable: Collection[Path] = (), *, children: bool = False
) -> Suggestion | None:
    seen = list({(s.scope, s.run, frozenset(s.steady.items())): s for s in sightings if s.steady}.values())
    distinct = len({frozenset(item for item in s.steady.items() if item[0] not in unstable) for s in seen})
    if distinct < FEWEST_RECORDS:
        return None
    parts = _parts(seen, unstable, children)
    cheapest = sorted(parts, key=lambda part: (part.cost, -len(set(part.values))))[:_MOST_CANDIDATES]
    cheapest = [part for part in parts if part in cheapest]
    sets = [
        _completed(chosen, parts)
        for size in range(1, _MOST_PARTS + 1)
        for chosen in combinations(cheapest, size)
        if not all(part.is_time for part in chosen)
    ]
    naming = {path for part in parts if part.cost < DOUBTFUL for path in part.paths}
    for chosen in sorted(sets, key=_cost):
        if _is_unique(seen, chosen, unstable, naming):
            issuers = [part for part in parts if part not in chosen and _issues(part, chosen)]
            return _worded([part for part in parts if part in chosen or part in issuers], seen, distinct, children)
    return None


def _parts(seen: Sequence[Sighting], unstable: Collection[Path], children: bool) -> list[_Part]:
    own = (default_child_key if children else default_key)(seen[0].value)
    parts = []
    for path in seen[0].steady:
        if path in unstable or expression(path) is None or any(map(is_credential, path)):
            continue
        said = tokens(path[-1][-LONGEST_NAME:])
        field = read_field(path[-1][-LONGEST_NAME:])
        is_identifier = field.kind not in (None, BARE) or _recurs(path)
        is_measure = _MEASURES.intersection([*said, *field.words]) and not is_identifier
        if is_measure and not _DATE.match(str(seen[0].steady[path])):
            continue
        values = [sighting.steady.get(path) for sighting in seen]
        texts = {value: _text(value) for value in set(values)}
        if None in texts.values():
            continue
        is_date = all(_DATE.match(text or "") for text in texts.values())
        if own and own[0] == dotted(path):
            cost = OWN
        elif is_date:
            cost = CODE
        elif is_identifier or "email" in said:
            cost = IDENTIFIER
        elif {"time", "timestamp", "ts", "at"}.intersection(said):
            continue  # A time as a number, which may as well be a duration.
        else:
            is_free = any(" " in (text or "") or (text or "").isdigit() for text in texts.values())
            cost = DOUBTFUL if (is_free and field.kind is None) or _NAMES.intersection(said) else CODE
        parts.append(_Part((path,), cost, is_date, [texts[value] or "" for value in values]))
    calendar = [part for part in parts if is_calendar(part.paths[0])]
    if calendar:
        joined = ["-".join(values) for values in zip(*(part.values for part in calendar), strict=True)]
        whole = _Part(tuple(part.paths[0] for part in calendar), CODE + 0.1 * (len(calendar) - 1), True, joined)
        parts = [whole if part is calendar[0] else part for part in parts if part not in calendar[1:]]
    return parts


def _recurs(path: Path) -> bool:
    """A flight or a train has a number that is used again on another day."""
    said = read_field(path[-1][-LONGEST_NAME:]).words
    return bool(said) and said[0] in _SCHEDULED and said[1:] in ((), ("number",))


def _is_issuer(part: _Part) -> bool:
    return not _ISSUERS.isdisjoint(tokens(part.paths[0][-1][-LONGEST_NAME:]))


def _completed(chosen: Sequence[_Part], parts: Sequence[_Part]) -> Sequence[_Part]:
    """A number that recurs needs its issuer and its date, even if the sample is too short to show it."""
    if not any(_recurs(part.paths[0]) for part in chosen):
        return chosen
    missing = [
        min(found, key=lambda part: part.cost)
        for fits in (_is_issuer, attrgetter("is_time"))
        if not any(map(fits, chosen)) and (found := [part for part in parts if fits(part)])
    ]
    return [*chosen, *missing]


def _cost(chosen: Sequence[_Part]) -> float:
    """A number that recurs, with its issuer and its date, is one identifier: the record's own, if it has no other."""
    is_dated = any(_recurs(part.paths[0]) for part in chosen) and any(part.is_time for part in chosen)
    as_one = [part for part in chosen if is_dated and (_recurs(part.paths[0]) or part.is_time or _is_issuer(part))]
    rest = sum(part.cost for part in chosen if part not in as_one)
    return round(rest + (OWN + 0.001 * sum(len(part.paths) for part in as_one) if as_one else 0), 3)


def _text(value: object) -> str | None:
    text = key_of({"": value}, _ANY)
    return None if not text or len(text) > _LONGEST_VALUE or _FRACTION_OR_NEGATIVE.fullmatch(text) else text


def _is_unique(
    seen: Sequence[Sighting], chosen: Sequence[_Part], unstable: Collection[Path], naming: Collection[Path]
) -> bool:
    is_own = any(part.cost == OWN for part in chosen)
    holders: dict[tuple[object, str], dict[str | None, Sighting]] = {}
    for sighting, *values in zip(seen, *(part.values for part in chosen), strict=True):
        by_run = holders.setdefault((sighting.scope, "-".join(values)), {})
        earlier = by_run.get(sighting.run) or next(iter(by_run.values()), None)
        by_run.setdefault(sighting.run, sighting)
        if earlier:
            differ = differing(earlier, sighting, unstable)
            if look_different(earlier, sighting, differ) or (not is_own and any(path in naming for path in differ)):
                return False
    return True


def _issues(part: _Part, chosen: Sequence[_Part]) -> bool:
    """A number that several carriers or vendors use needs theirs beside it, though no two have met in the sample."""
    if len(chosen) == 1 or not _is_issuer(part):
        return False
    for number in (other for other in chosen if other.cost == IDENTIFIER):
        issuers = defaultdict(set)
        for value, issuer in zip(number.values, part.values, strict=True):
            issuers[value].add(issuer)
        if any(len(several) > 1 for several in issuers.values()):
            return True
    return False


def _worded(chosen: Sequence[_Part], seen: Sequence[Sighting], distinct: int, children: bool) -> Suggestion:
    paths = [path for part in chosen for path in part.paths]
    among = f"among the siblings of {distinct:,} recent children" if children else f"in {distinct:,} recent records"
    confidence: Literal["high", "medium", "low"]
    if any(part.cost == DOUBTFUL for part in chosen) or all(part.cost > IDENTIFIER for part in chosen):
        confidence, doubt = "low", "Its fields are not all named like identifiers, so check that this is no accident."
    elif distinct < ENOUGH_RECORDS:
        confidence, doubt = "medium" if chosen[0].cost == OWN else "low", "That is too few to be sure."
    elif len(chosen) == 1 and chosen[0].cost == OWN:
        confidence, doubt = "high", "It is named like the record's own identifier."
    elif len(chosen) == 1:
        confidence, doubt = "medium", "It is named like an identifier, but it may be that of something else."
    else:
        confidence, doubt = "medium", "No one field is enough, and records outside the sample may need another."
    if len({sighting.run for sighting in seen}) < 2:
        doubt += " With no two runs to compare, only the names say that it stays the same."
    template = "-".join(expression(path) or "" for path in paths)
    return Suggestion(template, [dotted(path) for path in paths], confidence, f"Unique {among}. {doubt}")
