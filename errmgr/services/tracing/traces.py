"""What lies behind one error: its record's items, what changed since it last got through, and any newer export."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.events import parse_event
from errmgr.domain.filters import MAX_ID
from errmgr.domain.items import Item
from errmgr.domain.masking import mask, stand_in
from errmgr.domain.problems import InvalidInput, Missing
from errmgr.domain.record_differences import Differences, compare
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.bulk import Selection
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule
from errmgr.services.retries import editing, starting
from errmgr.store import errors, flows
from errmgr.store.errors import AnyRow
from errmgr.store.tracing import items, lineage

SHOWN_COMPOSITIONS = 4
SHOWN_RAW_ITEMS = 3


class RawItem(Shape):
    id: int
    occurred_at: datetime
    batch_id: str | None
    trace_id: str | None


class ItemState(Shape):
    id: int
    uuid: str
    status: str
    batch_id: str | None
    trace_id: str | None


class Composition(Shape):
    action: int
    raw_count: int
    raw_items: list[RawItem]
    """The last three."""
    item: ItemState
    merged: ItemState | None
    """What came of merging `item` with the item that was live."""


class Version(Shape):
    """The record as another event had it."""

    event_id: int
    occurred_at: datetime
    differences: Differences
    """From the earlier record to the later: from what got through to what failed, and from that to a newer export."""


class NewerExport(Version):
    batch_id: str | None
    obstacle: str | None
    """Why the error cannot be retried with it."""


class Trace(Shape):
    compositions: list[Composition]
    """The last four, oldest first."""
    earlier_raw_items: int
    """How many raw items came before those."""
    last_good: Version | None
    newer_export: NewerExport | None


class ExportRetry(Shape):
    export_id: int | None = None
    """The `eventId` of the `newerExport` that was shown. The retry is refused if a still newer one has come."""


def trace(ctx: Context, error_id: int) -> Trace:
    with ctx.database.read() as conn:
        subject = _Subject(ctx, conn, error_id)
        compositions = _compositions(conn, subject.live) if subject.live else []
        earlier = subject.live.raw_count - sum(each.raw_count for each in compositions) if subject.live else 0
        return Trace(compositions, earlier, subject.last_good(), subject.newer_export())


def newer_export(ctx: Context, error_id: int) -> NewerExport | None:
    with ctx.database.read() as conn:
        return _Subject(ctx, conn, error_id).newer_export()


def retry_with_export(ctx: Context, error_id: int, export_id: int | None, actor: str) -> starting.RetryOutcome:
    """Sends the export as it came. The merged item will not do: it may hold fields that have been removed since."""
    with ctx.database.read() as conn:
        newer = _Subject(ctx, conn, error_id).newer_export()
        if newer is None:
            raise InvalidInput("exportId", "the record has no export that is newer than this error, and differs")
        if export_id not in (None, newer.event_id):
            raise InvalidInput("exportId", f"is not the record's newest export, which is {newer.event_id}")
        if newer.obstacle:
            raise InvalidInput("exportId", newer.obstacle)
        record = _record(errors.event(conn, newer.event_id))
    editing.save_edit(ctx, error_id, jsontext.dumps(record, ascii_only=False).encode(errors="backslashreplace"), actor)
    return starting.retry(ctx, Selection(ids=[error_id]), actor)


def _record(event: AnyRow | None) -> Any:
    if event is None:
        return None
    fields = jsontext.loads_exact(event.body)
    # A retry's outcome keeps its error's record, and beside it the one that was really sent.
    return fields.get("retriedRecord" if "retryId" in fields and "retriedRecord" in fields else "record")


def _differences(before: Any, after: Any) -> Differences:
    return compare(mask(before, stand_in), mask(after, stand_in))


class _Subject:
    def __init__(self, ctx: Context, conn: Connection, error_id: int) -> None:
        error = errors.event(conn, error_id) if error_id <= MAX_ID else None
        if error is None or error.type != "error":
            raise Missing("error", error_id)
        self._ctx, self._conn, self._error = ctx, conn, error
        self._settings = flows.settings_at(conn, error.flow)
        key = flows.flow_id(conn, error.flow) or 0, error.record_key
        self.live = items.live(conn, [key]).get(key) if error.record_key else None
        self._failed = self._record_of(error)

    def _rule(self, event: AnyRow) -> KeyRule:
        return key_rule(self._settings, event.step)

    def _export(self, upto: AnyRow | None = None) -> AnyRow | None:
        position = (upto.occurred_at, upto.id) if upto else None
        return self._if_same_record(items.last_export(self._conn, self.live.key_id, position)) if self.live else None

    def _if_same_record(self, event_id: int | None) -> AnyRow | None:
        """A key from earlier settings may be another record's under the present ones."""
        row = errors.event(self._conn, event_id) if event_id else None
        for each in (row, self._error) if row else ():
            if each.key_rule != (rule := self._rule(each)).signature:
                event = parse_event(each.body)
                if rule.identify(event.record, None, None, event.trace_key).record_key != self._error.record_key:
                    return None
        return row

    def _record_of(self, event: AnyRow) -> Any:
        """An event that came with a key alone is about what had last been exported by then."""
        record = _record(event)
        return _record(self._export(event)) if record is None else record

    def last_good(self) -> Version | None:
        if self._error.lookup_key is None or self._failed is None:
            return None
        success = self._if_same_record(lineage.last_success(self._conn, self._error))
        if success is None or (record := self._record_of(success)) is None:
            return None
        return Version(success.id, to_datetime(success.occurred_at), _differences(record, self._failed))

    def newer_export(self) -> NewerExport | None:
        export, error = self._export(), self._error
        if export is None or not ((export.occurred_at, export.id) > (error.occurred_at, error.id) or self._overtaken()):
            return None
        differences = _differences(self._failed or {}, _record(export))
        if not differences.fields:
            return None
        when = to_datetime(export.occurred_at)
        return NewerExport(export.id, when, differences, export.batch_id, self._obstacle(export))

    def _overtaken(self) -> bool:
        """Whether the error, though reported late, names by its trace ID an export that is no longer the last."""
        if self.live is None or self._error.trace_id in (None, self.live.trace_id):
            return False
        return items.key_has_trace(self._conn, self.live.key_id, self._error.trace_id)

    def _obstacle(self, export: AnyRow) -> str | None:
        error = self._error
        if (status := errors.listed(self._conn, [error.id])[0].status) != "open":
            return f"The error is {status}."
        if error.child is not None and not self._holds_child(export):
            return "The child that failed is not in the same place in that export, so a retry could write another."
        return starting.obstacle(self._ctx, starting.retry_settings(self._conn, error.flow, error.step))

    def _holds_child(self, export: AnyRow) -> bool:
        failed, record, rule = parse_event(self._error.body), parse_event(export.body).record, self._rule(self._error)
        path = rule.child_path(failed.record, failed.child_index, failed.child)
        if path is None:
            return failed.child is None or failed.child in rule.children(record, failed.child)
        index, before = int(path[-1]), rule.children(failed.record, failed.child)
        after: Any = record
        for part in path[:-1]:
            after = after.get(part) if isinstance(after, dict) else None
        if not isinstance(after, list) or index >= len(after):
            return False
        if self._error.child.startswith("key:"):
            sent = None if failed.child is None else after[index]
            return bool(rule.identify(record, failed.child_index, sent, failed.trace_key).child == self._error.child)
        # A child with no key may have been put right, so only its unchanged siblings can vouch for it.
        return bool(before[:index] + before[index + 1 :] == after[:index] + after[index + 1 :])


def _compositions(conn: Connection, live: Item) -> list[Composition]:
    newest = items.newest_of_key(conn, live.key_id, 2 * SHOWN_COMPOSITIONS)
    merges = {item.action: item for item in newest if item.earlier_id}
    composed = [item for item in newest if not item.earlier_id][::-1]
    sources = {item.id: items.last_sources(conn, item, SHOWN_RAW_ITEMS) for item in composed}
    raws = lineage.raw_events(conn, [id_ for ids in sources.values() for id_ in ids])
    [found] = items.by_id(conn, [live.id])
    [status] = items.statuses(conn, [(live.flow_id, found.key)]).values()

    def state(item: Item) -> ItemState:
        return ItemState(item.id, item.uuid, status if item.id == live.id else "ARCHIVED", item.batch_id, item.trace_id)

    return [
        Composition(
            item.action,
            item.raw_count,
            [
                RawItem(i, to_datetime(raws[i].occurred_at), raws[i].batch_id, raws[i].trace_id)
                for i in sources[item.id]
                if i in raws
            ],
            state(item),
            state(merges[item.action]) if item.action in merges else None,
        )
        for item in composed
    ]
