"""Reads a file twice: once for whatever would stop the import, and once for its events."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any, NamedTuple

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.events import Event, check_event
from errmgr.domain.files.columns import OWN, Layout, layout_of
from errmgr.domain.files.dates import DATE_ORDERS, OrderSurvey, parse_zone, read_time
from errmgr.domain.files.drafts import Fields, draft
from errmgr.domain.files.rows import Options, Row, Unreadable
from errmgr.domain.files.sources import Source
from errmgr.domain.files.stamps import Stamps
from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import checked_name, printable, visible
from errmgr.domain.trace_keys import SEPARATOR, KeyRule

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Entry(NamedTuple):
    line: int
    body: bytes
    event: Event
    state: Fields


class BadRow(NamedTuple):
    line: int
    reason: str
    body: bytes
    """As much of an event as could be made, for the list of rejects."""


class Reading:
    """Raises InvalidInput, named for the option that would help, where the file cannot be read without a guess."""

    def __init__(self, file: IO[bytes], name: str, options: Options, rule_for: Callable[[str, str], KeyRule]) -> None:
        _check_options(options)
        self.name = printable(name)
        self.options = options
        self._rule_for = rule_for
        self._zone = parse_zone(options.timezone)
        self._given = {"flow": options.flow, "step": options.step, "runId": options.run}
        self._given = {field: value for field, value in self._given.items() if value}
        self._layout = lru_cache(1_000)(lambda names: layout_of(names, options.message_column, options.time_column))
        self.source = Source(file, name, options)
        self.layout: Layout | None = self._layout(self.source.names) if self.source.names else None
        """Of the table, or of the first object."""
        self.rows = 0
        self.date_order = options.date_order
        self._survey()
        file.seek(0)
        readable: Any = file
        self._digest = hashlib.sha256(hashlib.file_digest(readable, "sha256").digest())
        self._digest.update(self.source.format.encode())

    def _survey(self) -> None:
        dates, has = OrderSurvey(), set(self.layout.fields if self.layout else ())
        names, time_place, first_unreadable = None, None, None
        for row in self.source.rows():
            self.rows += 1
            if isinstance(row, Unreadable):
                first_unreadable = first_unreadable or row
                continue
            if row.names != names:
                names, layout = row.names, self._layout(row.names)
                self.layout = self.layout or layout
                time_place = layout.fields.get("occurredAt")
                has.update(layout.fields)
            if time_place is not None and time_place < len(row.values):
                dates.see(row.line, row.values[time_place])
        if self.layout is None:
            if first_unreadable:
                cause = first_unreadable.reason.partition(": ")[2]
                raise InvalidInput("file", f"has no row that can be read. Line {first_unreadable.line} {cause}")
            return
        if has.isdisjoint(("message", "type")):
            fields = ", ".join(f"{name!r:.40}" for name in self.layout.names[:20])
            raise InvalidInput("messageColumn", f"no row has a message. Name the field that holds it, among {fields}.")
        if self.options.time_column and "occurredAt" not in has:
            raise InvalidInput("timeColumn", f"no column is named {self.options.time_column!r:.60}")
        self.date_order = self.date_order or dates.order()
        for field in ("flow", "step"):
            if field not in has and field not in self._given:
                raise InvalidInput(field, f"the file has no `{field}` column. Name the {field} that its errors are of.")

    def entries(self) -> Iterator[Entry | BadRow]:
        stamps = Stamps(self._digest.hexdigest(), self.options.run)
        is_table = self.source.header is not None
        for number, row in enumerate(self.source.rows()):
            if isinstance(row, Unreadable):
                yield BadRow(row.line, row.reason, _body(self._given | {"row": row.text}))
                continue
            fields = None
            try:
                layout = self.layout if is_table and self.layout else self._layout(row.names)
                fields, state = draft(layout, row.values, is_table)
                fields.update(self._given)
                if layout.kind == OWN:
                    self._restore_key(fields, state)
                body = self._stamped(fields, stamps, number, layout.is_log)
                yield Entry(row.line, body, check_event(body), state)
            except InvalidInput as problem:
                yield BadRow(row.line, printable(str(problem)), _body(fields or self._as_it_came(row)))

    def _as_it_came(self, row: Row) -> Fields:
        places = self._layout(row.names).fields
        place = {f: row.values[places[f]] for f in ("flow", "step") if places.get(f, len(row.values)) < len(row.values)}
        return place | self._given | {"row": dict(zip(row.names, row.values, strict=False))}

    def _stamped(self, fields: Fields, stamps: Stamps, number: int, in_order: bool) -> bytes:
        timed = "occurredAt" in fields
        if timed:
            at, whole_day = read_time(fields["occurredAt"], self._zone, self.date_order)
            fields["occurredAt"] = at
            if whole_day:
                fields.setdefault("attemptId", stamps.attempt(at.astimezone(self._zone).date().isoformat()))
        elif not in_order:
            fields.setdefault("attemptId", stamps.attempt(None))
        if "eventId" in fields:
            fields["eventId"] = stamps.own_id(fields["eventId"])
            return _body(fields)
        body = _body(fields)
        return b'%b,"eventId":"%b"}' % (body[:-1], stamps.new_id(body, number, timed).encode())

    def _restore_key(self, fields: Fields, state: Fields) -> None:
        """Gives the error the key that it had, uncut, whether or not its flow has the same settings here."""
        record_key, child_key = state.get("recordKey"), state.get("childKey")
        if not isinstance(record_key, str):
            # Sent as the record's key, a child's key that stood alone would match the children of other records.
            if child_key:
                fields.pop("traceKey", None)
            return
        fields["traceKey"] = record_key
        if child_key:
            whole = f"{record_key}{SEPARATOR}{child_key}"
            with suppress(InvalidInput):
                event = check_event(_body(fields | {"occurredAt": None}))
                rule = self._rule_for(event.flow, event.step)
                if rule.identify(event.record, event.child_index, event.child, record_key).trace_key != visible(whole):
                    fields["traceKey"] = whole


def _body(fields: Fields) -> bytes:
    try:
        return _encode(fields)
    except UnicodeEncodeError:
        return jsontext.dumps(fields).encode()


def _check_options(options: Options) -> None:
    for field, name in (("flow", options.flow), ("step", options.step), ("run", options.run)):
        if name is not None:
            checked_name(field, name)
    if options.date_order not in (None, *DATE_ORDERS):
        raise InvalidInput("dateOrder", f"{options.date_order!r:.60} is not one of {', '.join(DATE_ORDERS)}")
    if options.complete and not options.run:
        raise InvalidInput("run", "name the run that is to be marked complete")
