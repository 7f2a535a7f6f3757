"""The pieces of work that a re-keying job is made of.

A job goes from `waiting` through `keying` and `settling` to `done`. One that is undone or given other settings goes
back to `restoring` first. Each piece is one transaction with the job's place in it, so a crash loses nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import msgspec
from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.events import parse_event
from errmgr.domain.filters import search_text
from errmgr.domain.resolution import NO_LABELS, settle
from errmgr.domain.trace_keys import KeyRule
from errmgr.services.actions import relabel
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule, stored_settings
from errmgr.services.stale_keys import comparable
from errmgr.store import actions, errors, event_bodies, flows, history, key_changes, rekeys
from errmgr.store import tables as t
from errmgr.store.database import current_mark
from errmgr.store.errors import AnyRow
from errmgr.store.key_changes import NewKey, OldState
from errmgr.store.tallies import recounting

PART = 4_000
PART_BYTES = 8 * 1024 * 1024
# Events have no index by step. This many are looked through at a time, with no lock held.
WINDOW = 100_000

Write = Callable[[Connection], None]


def take_turn(ctx: Context, job: AnyRow) -> bool:
    """Does the job's next piece. Returns False if it has to wait for the inbox."""
    with ctx.database.read() as conn:
        if job.phase == "waiting" and rekeys.inbox_holds_older(conn, job.settings_version):
            return False
        write = _PHASES[job.phase](ctx, conn, job)
    with ctx.database.change() as conn:
        if rekeys.is_unchanged(conn, job):
            write(conn)
    return True


def _rules(conn: Connection, job: AnyRow) -> dict[int, KeyRule]:
    return {step_id: key_rule(job.settings, step) for (_, step), step_id in flows.step_ids(conn, [job.flow]).items()}


def _with_steps(job: AnyRow, step_ids: Collection[int]) -> str:
    return jsontext.dumps(sorted({*msgspec.json.decode(job.step_ids), *step_ids}))


def _begin(_ctx: Context, _conn: Connection, job: AnyRow) -> Write:
    def write(conn: Connection) -> None:
        total, _ = rekeys.standing_errors(conn, job.flow)
        last_id = current_mark(conn)
        # An undo has put the older events back as they were. Only those that came since need a key from it.
        after = last_id if not total else job.last_id if job.purpose == "undo" else 0
        rekeys.change(conn, job.id, phase="keying", total=total, after_id=after, last_id=last_id)

    return write


def _key(ctx: Context, conn: Connection, job: AnyRow) -> Write:
    rules = _rules(conn, job)
    signatures = {step_id: rule.signature for step_id, rule in rules.items()}
    upto = min(job.after_id + WINDOW, job.last_id)
    _, first_at = rekeys.standing_errors(conn, job.flow)
    found = {row[0]: row for row in key_changes.stale_events(conn, signatures, job.after_id, upto, first_at, PART)}
    ids = event_bodies.within(((row[0], row[1]) for row in found.values()), PART_BYTES)
    if len(ids) == PART or len(ids) < len(found):
        upto = ids[-1]
    keys, moved, messages = [], set(), key_changes.messages(conn, ids)
    for event_id, body in event_bodies.bodies(conn, ids):
        _, _, step_id, *old = found[event_id]
        keys.append(key := _new_key(event_id, body, messages[event_id], rules[step_id]))
        if key.search_text is not None and old != [key.record_key, key.child, key.trace_key]:
            moved.add(event_id)

    def write(conn: Connection) -> None:
        caught = set(errors.having(conn, ids, t.errors.c.caught_by.is_not(None)))
        standing = [key for key in keys if key.id not in caught]
        if job.purpose == "rekey":
            key_changes.keep_old_keys(conn, job.id, [key.id for key in standing])
        key_changes.write(conn, standing)
        _record(ctx, conn, job, rekeyed=moved - caught)
        rekeys.change(
            conn,
            job.id,
            phase="settling" if upto == job.last_id else "keying",
            after_id=upto,
            step_ids=_with_steps(job, {found[event_id][2] for event_id in ids}),
            checked=job.checked + sum(key.search_text is not None for key in keys),
        )

    return write


def _new_key(event_id: int, body: bytes, message: str | None, rule: KeyRule) -> NewKey:
    event = parse_event(body)
    new = rule.identify(event.record, event.child_index, event.child, event.trace_key)
    text = search_text(new.trace_key, event.code, message) if event.type == "error" else None
    return NewKey(
        event_id, new.lookup_key, new.record_key, new.child, new.trace_key, new.explanation, rule.signature, text
    )


def _settle(ctx: Context, conn: Connection, job: AnyRow) -> Write:
    step_ids = msgspec.json.decode(job.step_ids)
    # A key has a row for each step, and they go together. So read enough rows to be sure of the first key's.
    limit = PART + len(step_ids)
    found = key_changes.standing_keys(conn, step_ids, job.after_key, limit) if step_ids else []
    if not found:
        return lambda conn: _finish(conn, job)
    part: list[AnyRow] = []
    size = 0
    for row in found:
        if size >= PART and row[0] != part[-1][0]:
            break
        part.append(row)
        size += row[2]
    rules = _rules(conn, job)

    def write(conn: Connection) -> None:
        auto_resolve = stored_settings(flows.settings_at(conn, job.flow)).auto_resolve
        by_step = defaultdict(list)
        for key, step_id, _, first_at in part:
            by_step[step_id].append((key, first_at))
        changed = []
        for step_id, keys in by_step.items():
            stored = history.around(
                conn, dict.fromkeys(((step_id, key) for key, _ in keys), min(at for _, at in keys) - 1)
            )
            changed += _run_table(comparable(conn, stored, rules), auto_resolve)
        if changed:
            _save(ctx, conn, job, changed)
        rekeys.change(conn, job.id, after_key=part[-1][0], settled=job.settled + size)

    return write


def _run_table(stored: Sequence[history.StoredReport], auto_resolve: bool) -> list[history.StoredReport]:
    """Returns the errors that have changed."""
    labels = {report.id: report.labels for report in stored}
    records = defaultdict(list)
    for report in stored:
        records[report.lookup_key, report.record_key].append(report)
    for reports in records.values():
        if len(reports) > 1:
            settle(reports, auto_resolve=auto_resolve)
    return [
        report
        for report in stored
        if report.as_read[0] is None and (report.changed or report.labels != labels[report.id])
    ]


def _save(ctx: Context, conn: Connection, job: AnyRow, changed: Sequence[history.StoredReport]) -> None:
    with recounting(conn, [report.id for report in changed if report.reason]):
        history.save(conn, changed, ctx.clock())
    labelled = {report.id: report for report in changed if report.labels is not NO_LABELS}
    present = {report.id: report.cohort_id or 0 for report in labelled.values()}
    moved = errors.cohorts_of(conn, relabel(conn, present, lambda id_, own: own.joined(labelled[id_].labels)))
    if job.purpose == "rekey":
        states = [
            OldState(r.id, bool(r.reason), *r.as_read[1:], r.cohort_id or 0, moved.get(r.id) or r.cohort_id or 0)
            for r in changed
        ]
        key_changes.keep_old_states(conn, job.id, states)
    _record(ctx, conn, job, resolved=[r.id for r in changed if r.reason and r.status != "resolved"])


def _record(
    ctx: Context, conn: Connection, job: AnyRow, rekeyed: Collection[int] = (), resolved: Collection[int] = ()
) -> None:
    """Counts changed errors towards the job's action, which begins with the first of them."""
    if job.purpose != "rekey" or not (rekeyed or resolved):
        return
    totals = {"rekeyed": job.rekeyed + len(rekeyed), "resolved": job.resolved + len(resolved)}
    action_id = job.action_id or actions.add(conn, "rekey", job.actor, ctx.clock(), job.flow, {})
    actions.count(conn, action_id, key_changes.link(conn, action_id, [*rekeyed, *resolved]))
    rekeys.describe_action(conn, action_id, jsontext.dumps(totals))
    rekeys.change(conn, job.id, action_id=action_id, **totals)


def _finish(conn: Connection, job: AnyRow) -> None:
    if job.action_id is None:
        rekeys.remove(conn, job.id)
    else:
        rekeys.change(conn, job.id, phase="done")


def _restore(_ctx: Context, _conn: Connection, job: AnyRow) -> Write:
    def write(conn: Connection) -> None:
        if rows := key_changes.kept(conn, job.id, PART):
            key_changes.restore(conn, job.id, rows, [row for row in rows if _is_released(job, row)])
            if job.action_id and job.purpose != "undo":
                rekeys.forget_action(conn, job.action_id, [row.event_id for row in rows])
            rekeys.change(conn, job.id)
            return
        if job.action_id and job.purpose != "undo":
            rekeys.describe_action(conn, job.action_id, jsontext.dumps({"rekeyed": 0, "resolved": 0}))
            rekeys.change(conn, job.id, rekeyed=0, resolved=0)
        # A job that only stops has nothing to key, but events may have come for the errors that it has put back.
        phase = "settling" if job.purpose == "stop" else "waiting"
        rekeys.change(conn, job.id, phase=phase, after_key="", checked=0, settled=0)

    return write


def _is_released(job: AnyRow, row: AnyRow) -> bool:
    """Whether an error that was standing when the job met it must stand again, for its restored key to judge."""
    if row.caught_by is None or row.resolved_reason == "retried":
        return False
    # With no old key to judge by, what an event that came later did is the only evidence, and it holds.
    by_newer_event = not row.caught and row.caught_by > job.last_id
    return not (job.purpose == "undo" and by_newer_event and row.lookup_key is None)


_PHASES: dict[str, Callable[[Context, Connection, AnyRow], Write]] = {
    "waiting": _begin,
    "keying": _key,
    "settling": _settle,
    "restoring": _restore,
}
