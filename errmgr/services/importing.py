"""Imports a file of errors, a batch at a time. Each batch is applied before the next is read."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import IO, NamedTuple

from errmgr.domain.events import named_place
from errmgr.domain.files.reading import BadRow, Entry, Reading
from errmgr.domain.files.rows import Options
from errmgr.domain.filters import MAX_ID
from errmgr.domain.shapes import Shape
from errmgr.domain.text import visible
from errmgr.domain.times import iso
from errmgr.domain.trace_keys import KeyRule, shown
from errmgr.services import actions, intake
from errmgr.services.applying import BATCH_BYTES, apply_up_to
from errmgr.services.bulk import let_others_write
from errmgr.services.context import Context
from errmgr.services.flows import key_rule
from errmgr.services.import_states import States
from errmgr.store import flows, history, imports, rejects

BATCH_ROWS = 5_000
MOST_LISTED = 100
PREVIEW_ROWS = 10
PREVIEW_CHECKS = 2_000


class BadLine(Shape):
    line: int
    reason: str


class Imported(Shape):
    rows: int = 0
    added: int = 0
    repeats: int = 0
    bad: int = 0
    bad_rows: list[BadLine] = []
    """The first hundred. All are kept among the rejects."""
    resolved: int = 0
    """Added as resolved, because the file says that they are."""
    flows: list[str] = []
    cleared: int | None = None
    """Null unless the run was marked complete."""
    not_complete: str | None = None
    """Why the run was not marked complete, where that was asked for."""


class PreviewRow(NamedTuple):
    entry: Entry
    trace_key: str | None
    explanation: str


class Preview(NamedTuple):
    rows: list[PreviewRow]
    checked: int
    repeats: int
    bad_rows: list[BadLine]


def open_file(ctx: Context, file: IO[bytes], name: str, options: Options) -> Reading:
    """Stores nothing. Whatever is unclear about the file is refused here."""
    return Reading(file, name, options, _rules(ctx))


def _rules(ctx: Context) -> Callable[[str, str], KeyRule]:
    @lru_cache(1_000)
    def rule_for(flow: str, step: str) -> KeyRule:
        with ctx.database.read() as conn:
            return key_rule(flows.settings_at(conn, flow), step)

    return rule_for


def preview(ctx: Context, reading: Reading) -> Preview:
    first = list(islice(reading.entries(), PREVIEW_CHECKS))
    entries = [entry for entry in first if isinstance(entry, Entry)]
    rule_for, rows = _rules(ctx), []
    for entry in entries[:PREVIEW_ROWS]:
        event = entry.event
        key = rule_for(event.flow, event.step).identify(event.record, event.child_index, event.child, event.trace_key)
        rows.append(PreviewRow(entry, shown(key.trace_key), key.explanation))
    repeats = len(entries) - len(_new(ctx, reading, entries))
    return Preview(rows, len(first), repeats, [BadLine(r.line, r.reason) for r in first if isinstance(r, BadRow)])


def import_file(
    ctx: Context,
    reading: Reading,
    actor: str,
    progress: Callable[[int, Sequence[BadLine]], None] = lambda rows, bad: None,
    *,
    may_act: bool = True,
) -> Imported:
    """Ends when the rows are applied. If it is cut short, importing the file again adds the rest.

    Without `may_act`, the statuses, assignees and tags that the file records are left out.
    """
    result, states, started = Imported(), States(ctx, actor), ctx.clock()
    options = reading.options
    places = {(visible(options.flow), visible(options.step))} if options.flow and options.step else set()
    with ctx.database.read() as conn:
        older_rejects = imports.newest_reject(conn)
    for entries, bad in _batches(reading):
        places.update((entry.event.flow, entry.event.step) for entry in entries)
        _keep_rejects(ctx, reading.name, bad, older_rejects)
        new = _new(ctx, reading, entries)
        ids = _store(ctx, new)
        if may_act:
            states.restore((ids[mark], entry.state) for mark, entry in new.items() if entry.state and mark in ids)
        failed = [BadLine(row.line, row.reason) for row in bad]
        failed += [BadLine(e.line, "row: could not be applied. See Rejects.") for m, e in new.items() if m not in ids]
        result.rows += len(entries) + len(bad)
        result.added += len(ids)
        result.repeats += len(entries) - len(new)
        result.bad += len(failed)
        result.bad_rows += failed[: MOST_LISTED - len(result.bad_rows)]
        progress(len(entries) + len(bad), failed)
        let_others_write()
    result.resolved = states.resolved
    result.flows = sorted({flow for flow, _ in places})
    if options.complete and options.run:
        result.not_complete = _why_not_complete(reading, result, places)
        if result.not_complete is None:
            result.cleared = sum(_complete(ctx, *place, options.run, started, actor) for place in sorted(places))
    return result


def _batches(reading: Reading) -> Iterator[tuple[list[Entry], list[BadRow]]]:
    entries: list[Entry] = []
    bad: list[BadRow] = []
    size = 0
    for count, row in enumerate(reading.entries(), 1):
        if isinstance(row, Entry):
            entries.append(row)
        else:
            bad.append(row)
        size += len(row.body)
        if size >= BATCH_BYTES or count % BATCH_ROWS == 0:
            yield entries, bad
            entries, bad, size = [], [], 0
    if entries or bad:
        yield entries, bad


def _new(ctx: Context, reading: Reading, entries: Sequence[Entry]) -> dict[bytes, Entry]:
    """The rows that are not repeats, by fingerprint."""
    new: dict[bytes, Entry] = {}
    # A download's rows may have had no eventId, so in the store that they came from they are known by their id.
    own_ids = [None if reading.options.run or not entry.state else _own_id(entry) for entry in entries]
    with ctx.database.read() as conn:
        originals = imports.originals(conn, [own_id for own_id in own_ids if own_id])
        for entry, own_id in zip(entries, own_ids, strict=True):
            event = entry.event
            if not own_id or (own_id, event.flow, event.step, event.occurred_at, event.message or "") not in originals:
                new.setdefault(event.fingerprint() or b"", entry)
        known = history.known_fingerprints(conn, new)
    return {mark: entry for mark, entry in new.items() if mark not in known}


def _own_id(entry: Entry) -> int | None:
    text = str(entry.state.get("id"))
    return int(text) if text.isascii() and text.isdigit() and len(text) < len(str(MAX_ID)) else None


def _store(ctx: Context, new: dict[bytes, Entry]) -> dict[bytes, int]:
    """Returns the ids of the events that were stored."""
    ingest_id = intake.accept(ctx, [entry.body for entry in new.values()]).ingest_id if new else None
    if ingest_id is None:
        return {}
    # Only the applying: a command that is about to end must not start on retries or notifications.
    apply_up_to(ctx, ingest_id)
    with ctx.database.read() as conn:
        return imports.ids_by_fingerprint(conn, new)


def _keep_rejects(ctx: Context, name: str, bad: Sequence[BadRow], older: int) -> None:
    if not bad:
        return
    now = ctx.clock()
    new = [rejects.Reject(now, *named_place(r.body), f"{r.reason} ({name}, line {r.line})", r.body) for r in bad]
    with ctx.database.write() as conn:
        kept = imports.kept_rejects(conn, [reject.reason for reject in new], older)
        rejects.add(conn, [reject for reject in new if (reject.reason, reject.body) not in kept])


def _why_not_complete(reading: Reading, result: Imported, places: set[tuple[str, str]]) -> str | None:
    if result.bad:
        return "the file has bad rows, and the errors that they stand for would be cleared"
    if reading.source.documents.has_next_page:
        return "the file is one page of a longer list"
    return None if places else "the file has no rows, so the flow and the step have to be named"


def _complete(ctx: Context, flow: str, step: str, run: str, started: int, actor: str) -> int:
    # The run began no later than its first row. What failed after that may have been missed by it.
    with ctx.database.read() as conn:
        started = min(started, imports.run_start(conn, flow, step, visible(run)) or started)
    return actions.complete_run(ctx, actions.CompleteRun(flow, step, run, iso(started)), actor).changed
