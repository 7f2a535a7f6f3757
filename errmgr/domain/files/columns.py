"""Decides from a file's column names what each column is: a field of the event, or part of the record."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from errmgr.domain.events import FIELDS, ORIGIN_COLUMNS

_NOT_A_LETTER = re.compile(r"[\W_]+")


def folded(name: str) -> str:
    """The same for `Trace Key`, `trace_key` and `traceKey`."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name).casefold())


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each list has the most telling name first.
_ERROR_NAMES = _words(
    "errormessage errormessages errormsg errmsg errortext errordescription errorreason errordetail errordetails "
    "error errors sferror importerror validationerror validationerrors lasterror "
    "failuremessage failurereason rejectreason rejectionreason rejectedreason"
)
MESSAGE_NAMES = (*_ERROR_NAMES, "message", "exception", "reason")
_IN_ANY_FILE = {
    "occurredAt": _words("occurredat occurredon occurred errortime errortimestamp errordate failedat rejectedat"),
    "code": ("errorcode", "code"),
    "source": ("errorsource", "source"),
    "classification": ("errorclassification", "classification"),
    "eventId": ("errorid", "eventid"),
    "runId": ("runid", "flowjobid"),
    "flow": ("flow", "flowname"),
    "step": ("step", "stepname"),
    **{name: (name.lower(),) for name in _words("traceKey record attemptId batchId traceId")},
    **{name: (name.lower(),) for name in ("exportDataURI", "importDataURI")},
}
# Beside a column such as `error`, these belong to the rejected row. Its own `time` could put the error before an old
# success, and its own `type` could turn it into one.
_IN_EVENT_FILES = {
    "occurredAt": (*_IN_ANY_FILE["occurredAt"], "time", "timestamp", "datetime"),
    **{name: (name.lower(),) for name in (*_words("type timeTaken childIndex child origin retryId"), *ORIGIN_COLUMNS)},
}
# In such a file these may be either, so they are both.
_MAYBE_THE_RECORDS = frozenset(_words("code source classification eventid batchid"))
_EVENT_SIGNS = frozenset(_words("flow step tracekey record eventid errorid occurredat"))

_CELIGO_SIGNS = frozenset(_words("flowjobid retrydatakey oindex classifiedby"))
_CELIGO_DETAILS = _CELIGO_SIGNS | frozenset(
    _words(
        "legacyid retryat reqandreskey purgeat retriable resolvedat resolvedby assignedto assignedby tags tagids "
        "exportfield importfield"
    )
)
_OWN_STATE = _words("id recordKey childKey status assignee tags otherFields")
_OWN_DERIVED = frozenset(
    _words(
        "causeid failures failingsince resolvedreason resolvedby resolvedat resolvedbyevent resolvedbyaction "
        "nextretryat tracekeyexplanation fulltracekey childpath receivedat retryid"
    )
)

OWN, CELIGO, EVENTS, ROWS = "errmgr download", "Celigo errors", "events", "rejected rows"


@dataclass
class Layout:
    """Each part lists names with the places of their columns."""

    kind: str
    names: Sequence[str]
    strict: bool
    """The file is plainly one of events, so an unknown `type` is a mistake and not a field of the record."""
    fields: dict[str, int] = field(default_factory=dict)
    record: list[tuple[str, int]] = field(default_factory=list)
    details: list[tuple[str, int]] = field(default_factory=list)
    """Shown under Error fields."""
    state: dict[str, int] = field(default_factory=dict)
    """What the system that wrote the file knew about the error."""

    @property
    def names_its_place(self) -> bool:
        """Each row is a whole event, as the API takes it."""
        return self.kind == EVENTS and "flow" in self.fields and "step" in self.fields

    @property
    def is_log(self) -> bool:
        """The rows are events in their order, and not a list of complaints that all stand."""
        return self.names_its_place or (self.kind == EVENTS and self.strict and "type" in self.fields)

    def uses(self) -> list[tuple[str, str]]:
        """Each column's name, and what it is read as."""
        found = {place: name for name, place in (self.state | self.fields).items()}
        found |= {place: "error field" for _, place in self.details if place not in found}
        rest = "error field" if "record" in self.fields else "record"
        found |= {place: f"{found[place]} and {rest}" if place in found else rest for _, place in self.record}
        return [(self.names[place], use) for place, use in sorted(found.items())]


def is_own(names: Sequence[str]) -> bool:
    present = set(map(folded, names))
    return {"tracekey", "id", "flow", "step"} <= present and ("causeid" in present or "childkey" in present)


def layout_of(names: Sequence[str], message_column: str | None = None, time_column: str | None = None) -> Layout:
    keys = [folded(name) for name in names]
    # Of two columns that fold alike, the one that is spelt as the field counts, and else the first.
    places = {key: place for place, key in reversed(list(enumerate(keys)))}
    places |= {keys[place]: place for place, name in enumerate(names) if name in FIELDS}
    has_signs = not _EVENT_SIGNS.isdisjoint(places)
    choices = (folded(message_column),) if message_column else ("message",) * has_signs + MESSAGE_NAMES
    message = next((key for key in choices if key in places), None)
    if is_own(names):
        kind = OWN
    elif "errorid" in places and not _CELIGO_SIGNS.isdisjoint(places):
        kind = CELIGO
    else:
        kind = EVENTS if message in ("message", None) or {"tracekey", "record"} & places.keys() else ROWS
    strict = kind != ROWS and not _EVENT_SIGNS.isdisjoint(places.keys() - {"occurredat"})
    layout = Layout(kind, names, strict)

    wanted = {"message": (message,)} | _IN_ANY_FILE | ({} if kind == ROWS else _IN_EVENT_FILES)
    if time_column:
        wanted["occurredAt"] = (folded(time_column),)
    if kind == OWN:
        layout.state = {name: places[name.lower()] for name in _OWN_STATE if name.lower() in places}
        places = {key: place for key, place in places.items() if key not in _OWN_DERIVED}
    elif kind == CELIGO and "resolvedat" in places:
        layout.state = {"resolvedAt": places["resolvedat"]}
    for name, aliases in wanted.items():
        if (key := next((key for key in aliases if key in places), None)) is not None:
            layout.fields[name] = places.pop(key)

    taken = {*layout.fields.values(), *(layout.state.values() if kind == OWN else ())}
    for place, (name, key) in enumerate(zip(names, keys, strict=True)):
        if place in taken:
            if kind == ROWS and key in _MAYBE_THE_RECORDS:
                layout.record.append((name, place))
        elif kind == CELIGO and key in _CELIGO_DETAILS:
            layout.details.append((name, place))
        elif kind != OWN:
            layout.record.append((name, place))
        elif key not in _OWN_DERIVED:
            layout.details.append((name, place))
    return layout
