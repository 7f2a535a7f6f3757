"""How well a step's keys are doing, judged by a sample of its recent events."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from sqlalchemy import Connection

from errmgr.domain.filters import Filter
from errmgr.domain.key_health import ChangingKey, SharedKey, Sighting, changing_keys, shared_keys, unstable_fields
from errmgr.domain.key_suggestions import Suggestion, suggest
from errmgr.domain.problems import NotFound
from errmgr.domain.shapes import Shape
from errmgr.domain.trace_keys import Identity, KeyRule
from errmgr.services import key_samples
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule, stored_settings
from errmgr.services.key_samples import Sampled
from errmgr.store import event_bodies, flows
from errmgr.store.matches import Matches

EXAMPLES = 5

_NEWEST = 200
_RUNS = 3
_OF_EACH_RUN = 80
_NOT_ERRORS = 60
_CHILDREN = 400


class StepHealth(Shape):
    flow: str
    step: str
    errors: int
    """How many errors were sampled."""
    records: int
    """How many of the sampled events, of any type, carry a record."""
    runs: int
    blank: int
    blank_share: float
    blank_reason: str | None
    """The commonest."""
    outdated: int
    """Unresolved errors whose stored key is not the one that the present settings give."""
    shared: int
    shared_keys: list[SharedKey]
    changing: int
    changing_keys: list[ChangingKey]
    suggestion: Suggestion | None
    """For the export's template. Only where the keys have a fault that a template can mend."""
    child_suggestion: Suggestion | None


def step_health(ctx: Context, flow: str, step: str) -> StepHealth:
    """Keys are worked out afresh, so the verdict is on the present settings and not on those of the time."""
    with ctx.database.read() as conn:
        step_id = key_samples.steps_of(conn, flow).get(step)
        if step_id is None:
            raise NotFound(f"The flow {flow!r} has no step named {step!r}.")
        text = flows.settings_at(conn, flow)
        sample = _sample(conn, Filter(flow=flow, step=step, status="all"), step_id)
    settings, rule = stored_settings(text), key_rule(text, step)
    keyed = [sampled.keyed(rule) for sampled in sample]
    errors = [
        (sampled.row, identity) for sampled, (_, identity) in zip(sample, keyed, strict=True) if sampled.row.status
    ]
    blank = Counter(identity.explanation for _, identity in errors if identity.trace_key is None)
    records = [sighting for sighting, _ in keyed if sighting.value is not None]
    unstable = unstable_fields(records)
    shared, changing = shared_keys(keyed, unstable), changing_keys(keyed, unstable)

    suggestion = child_suggestion = None
    if settings.kind == "custom":
        # A template changes nothing for an event that brings its own key.
        derived = [pair for sampled, pair in zip(sample, keyed, strict=True) if sampled.event.trace_key is None]
        keyless = any(identity.record_key is None and sighting.value for sighting, identity in derived)
        if derived and (keyless or shared or changing):
            suggestion = _unless(suggest(records, unstable), settings.export.trace_key_template)
        if settings.step(step).one_to_many and any(_child_is_keyless(identity) for _, identity in keyed):
            children = list(islice(_children(sample, rule), _CHILDREN))
            child_suggestion = _unless(suggest(children, children=True), settings.step(step).trace_key_template)
    return StepHealth(
        flow=flow,
        step=step,
        errors=len(errors),
        records=len(records),
        runs=len({sighting.run for sighting, _ in keyed} - {None}),
        blank=blank.total(),
        blank_share=blank.total() / max(len(errors), 1),
        blank_reason=blank.most_common(1)[0][0] if blank else None,
        outdated=sum(row.status != "resolved" and row.trace_key != now.trace_key for row, now in errors),
        shared=len(shared),
        shared_keys=shared[:EXAMPLES],
        changing=len(changing),
        changing_keys=changing[:EXAMPLES],
        suggestion=suggestion,
        child_suggestion=child_suggestion,
    )


def _sample(conn: Connection, wanted: Filter, step_id: int) -> list[Sampled]:
    # Runs tend to take records in the same order, so their ends hold the same records and can be compared.
    ends = event_bodies.run_ends(conn, step_id, _RUNS)
    matches = Matches(conn, wanted)
    pages = [*(matches.page(_OF_EACH_RUN, (end + 1, 0)) for end in ends), matches.page(_NEWEST)]
    parts = [*([id_ for _, id_ in page] for page in pages), event_bodies.recent_events(conn, [step_id], _NOT_ERRORS)]
    # In turns, so that each part is there when large records use up the budget.
    return key_samples.read(conn, filter(None, chain.from_iterable(zip_longest(*parts))))


def _unless(suggestion: Suggestion | None, present: str | None) -> Suggestion | None:
    return None if suggestion and suggestion.template == (present or "").strip() else suggestion


def _child_is_keyless(identity: Identity) -> bool:
    return identity.child is not None and identity.trace_key == identity.record_key


def _children(sample: Sequence[Sampled], rule: KeyRule) -> Iterator[Sighting]:
    for row, event in sample:
        for child in rule.children(event.record, event.child):
            # Siblings were seen at one moment, as the records of one run are.
            yield Sighting(row.id, child, run=event.run_id or "", scope=row.id)
