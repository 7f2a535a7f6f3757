"""Judges keys by a sample of records: which look shared by different records, and which look different each run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from errmgr.domain.default_key import default_key
from errmgr.domain.record_fields import Fields, Path, dotted, is_calendar, is_volatile, plain_fields
from errmgr.domain.shapes import Shape
from errmgr.domain.text import printable
from errmgr.domain.trace_keys import Identity, shown

_EXAMPLES = 3
_COMPARED = 12


class Sighting:
    """One record, or one child, as one event saw it."""

    def __init__(self, event_id: int, value: Any, run: str | None = None, scope: object = None) -> None:
        self.event_id, self.value, self.run = event_id, value, run
        # A key has to be unique only among the sightings of one scope, such as the children of one record.
        self.scope = scope

    @cached_property
    def fields(self) -> Fields:
        return plain_fields(self.value)

    @cached_property
    def steady(self) -> Fields:
        return {path: value for path, value in self.fields.items() if not is_volatile(path)}


Keyed = tuple[Sighting, Identity]


class SharedKey(Shape):
    trace_key: str | None
    records: int
    """At least this many."""
    differ_in: list[str]
    event_ids: list[int]
    child_alone: bool
    """A child's key that stands alone. The errors show the same key, but do not resolve each other."""


class ChangingKey(Shape):
    trace_keys: list[str | None]
    event_ids: list[int]


def differing(one: Sighting, other: Sighting, unstable: Collection[Path] = ()) -> list[Path]:
    """A field that only one of them has is no evidence: a success often carries less of the record."""
    theirs = other.steady
    return [path for path, value in one.steady.items() if theirs.get(path, value) != value and path not in unstable]


def look_different(one: Sighting, other: Sighting, differ: Sequence[Path]) -> bool:
    """Between runs a record gets corrected, so a few changed fields do not make it another record."""
    if not differ:
        return False
    if one.run is not None and one.run == other.run:
        return True
    own, theirs = default_key(one.value), default_key(other.value)
    if own and theirs:
        return own != theirs
    return len(differ) >= 2 and len(differ) * 3 > len(one.steady)


def shared_keys(keyed: Iterable[Keyed], unstable: Collection[Path] = ()) -> list[SharedKey]:
    """The most shared first."""
    groups: defaultdict[tuple[str, bool], list[Sighting]] = defaultdict(list)
    for sighting, identity in keyed:
        if key := identity.record_key or identity.trace_key:
            groups[key, identity.record_key is None].append(sighting)
    found = []
    for (key, child_alone), (first, *rest) in groups.items():
        records = [first]
        names: dict[Path, None] = {}
        for sighting in rest:
            if len(records) == _COMPARED:
                break
            if all(look_different(known, sighting, differing(known, sighting, unstable)) for known in records):
                records.append(sighting)
                names.update(dict.fromkeys(differing(first, sighting, unstable)))
        if len(records) > 1:
            fields = [printable(dotted(path)) for path in names][:_EXAMPLES]
            ids = [record.event_id for record in records[:_EXAMPLES]]
            found.append(SharedKey(shown(key), len(records), fields, ids, child_alone))
    return sorted(found, key=lambda shared: -shared.records)


def changing_keys(keyed: Iterable[Keyed], unstable: Collection[Path] = ()) -> list[ChangingKey]:
    """Records that came again with the same content, and got another key."""
    twins: defaultdict[object, dict[str, Sighting]] = defaultdict(dict)
    for sighting, identity in keyed:
        content = frozenset(item for item in sighting.steady.items() if item[0] not in unstable)
        if identity.record_key and content:
            twins[content].setdefault(identity.record_key, sighting)
    found = []
    for by_key in twins.values():
        runs = [sighting.run for sighting in by_key.values() if sighting.run is not None]
        # Two keys in one run are two records that look alike.
        if len(by_key) > 1 and len(set(runs)) == len(runs):
            examples = list(by_key.items())[:_EXAMPLES]
            found.append(ChangingKey([shown(key) for key, _ in examples], [seen.event_id for _, seen in examples]))
    return found


def unstable_fields(sightings: Sequence[Sighting]) -> set[Path]:
    """The fields that change between runs on records that are otherwise the same, whatever their names."""
    by_run: defaultdict[str, list[Fields]] = defaultdict(list)
    for sighting in sightings:
        if sighting.run is not None:
            by_run[sighting.run].append(sighting.steady)
    if len(by_run) < 2:
        return set()
    runs = [list({frozenset(fields.items()) for fields in records}) for records in by_run.values()]
    in_runs = Counter(item for records in runs for item in frozenset().union(*records))
    # What happens again on another day, in that day's run, is another record.
    paths = {path for path, _ in in_runs if not is_calendar(path)}
    never_recur = paths - {path for (path, _), count in in_runs.items() if count > 1}
    unstable = never_recur if never_recur and _have_twins(runs, never_recur, paths) else set()
    # Each record as a sum of hashes, from which any one field is quickly left out.
    hashed = [[{item[0]: hash(item) for item in record if item[0] not in unstable} for record in run] for run in runs]
    summed = [[(sum(record.values()), record) for record in run] for run in hashed]
    if len(paths - unstable) > 2:
        for path in paths - unstable:
            if _changes([[(total - r.get(path, 0), r.get(path)) for total, r in run] for run in summed]):
                unstable.add(path)
    return unstable


def _have_twins(runs: list[list[frozenset[tuple[Path, Any]]]], left_out: set[Path], paths: set[Path]) -> bool:
    rests = [[(frozenset(item for item in r if item[0] not in left_out), r) for r in run] for run in runs]
    return len(paths - left_out) >= 2 and _changes(rests)


def _changes(runs: Sequence[Sequence[tuple[object, object]]]) -> bool:
    """Takes each run's records as pairs of the rest of the record and the part in question."""
    values: dict[object, object] = {}
    changed: set[object] = set()
    for records in runs:
        rests = dict(records)
        # Unless the rest tells the records of a run apart, finding it again does not mean finding the same record.
        if len(rests) < 0.95 * len(records):
            return False
        changed.update(rest for rest, value in rests.items() if values.setdefault(rest, value) != value)
    return len(changed) >= max(2, len(values) // 20)
