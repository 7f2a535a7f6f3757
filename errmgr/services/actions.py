"""Resolve, assign, tag and note."""

from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection

from errmgr.domain.problems import InvalidInput, Unavailable
from errmgr.domain.resolution import Labels
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name, printable, visible
from errmgr.domain.times import CLOCK_SKEW, iso, parse_time
from errmgr.services.bulk import Change, Outcome, Selection, act
from errmgr.services.context import Context
from errmgr.services.intake import wait_until_applied
from errmgr.store import cohorts, errors

MAX_NOTE = 10_000
MAX_TAGS = 50


class Assignment(Selection, kw_only=True):
    assignee: str | None


class Tagging(Selection, kw_only=True):
    add: list[str] = []
    remove: list[str] = []


class Noting(Selection, kw_only=True):
    text: str


class CompleteRun(Shape):
    flow: str
    step: str
    run_id: str | int
    started_at: str | float


def resolving(ctx: Context, reason: str) -> Change:
    return lambda conn, ids, action_id: errors.resolve(conn, ids, reason, action_id, ctx.clock())


def resolve(ctx: Context, selection: Selection, actor: str) -> Outcome:
    return act(ctx, "resolve", actor, selection, resolving(ctx, "manual"))


def complete_run(ctx: Context, run: CompleteRun, actor: str) -> Outcome:
    """The run has been over every record, so whatever it did not report again no longer fails."""
    name = visible(str(run.run_id))
    if not name:
        raise InvalidInput("runId", "is empty")
    started_at = parse_time("startedAt", run.started_at)
    if started_at > ctx.clock() + CLOCK_SKEW:
        raise InvalidInput("startedAt", f"{iso(started_at)} is in the future")
    # The run's own errors must supersede the old ones first, or those would lose their labels and their count.
    if not wait_until_applied(ctx):
        raise Unavailable("Events that were accepted earlier have not been applied yet. Is a worker running?")
    clear = resolving(ctx, "cleared")

    def change(conn: Connection, ids: Sequence[int], action_id: int) -> list[int]:
        return list(clear(conn, errors.of_other_runs(conn, ids, name), action_id))

    older = {"flow": visible(run.flow), "step": visible(run.step), "status": "unresolved", "to": iso(started_at)}
    return act(ctx, "complete_run", actor, Selection(filter=older), change, {"runId": name})


def assign(ctx: Context, request: Assignment, actor: str) -> Outcome:
    assignee = None if request.assignee is None else _label("assignee", request.assignee)
    change = _relabelling(lambda labels: Labels(assignee, labels.tags))
    return act(ctx, "assign", actor, request, change, {"assignee": assignee})


def tag(ctx: Context, request: Tagging, actor: str) -> Outcome:
    add, remove = {_label("add", tag) for tag in request.add}, {_label("remove", tag) for tag in request.remove}
    if not (add or remove):
        raise InvalidInput("add", "name a tag to add or to remove")
    if len(add) > MAX_TAGS:
        raise InvalidInput("add", f"has {len(add)} tags, and the limit is {MAX_TAGS}")
    change = _relabelling(lambda labels: Labels(labels.assignee, tuple(sorted((set(labels.tags) - remove) | add))))
    return act(ctx, "tag", actor, request, change, {"add": sorted(add), "remove": sorted(remove)})


def note(ctx: Context, request: Noting, actor: str) -> Outcome:
    text = printable(request.text.strip())
    if not 0 < len(text) <= MAX_NOTE:
        raise InvalidInput("text", f"must have from 1 to {MAX_NOTE:,} characters")
    return act(ctx, "note", actor, request, lambda conn, ids, _: errors.having(conn, ids), {"text": text})


def _label(field: str, text: str) -> str:
    return checked_name(field, printable(" ".join(text.split())))


def _relabelling(new_labels: Callable[[Labels], Labels]) -> Change:
    def change(conn: Connection, ids: Sequence[int], _: int) -> dict[int, int]:
        return relabel(conn, errors.cohorts_of(conn, ids), lambda _, labels: new_labels(labels))

    return change


def relabel(
    conn: Connection, current: Mapping[int, int], new_labels: Callable[[int, Labels], Labels]
) -> dict[int, int]:
    """Takes errors with their cohorts. Returns the errors that changed, each with the cohort that it had."""
    known = cohorts.by_id(conn, set(current.values()))
    wanted = {}
    for error_id, cohort_id in current.items():
        cohort = known[cohort_id]
        if (labels := new_labels(error_id, cohort.labels)) != cohort.labels:
            wanted[error_id] = cohort._replace(labels=labels)
    keys = set(wanted.values())
    cohort_ids = dict(zip(keys, cohorts.ensure_cohorts(conn, keys), strict=True))
    errors.move(conn, {error_id: cohort_ids[cohort] for error_id, cohort in wanted.items()})
    return {error_id: current[error_id] for error_id in wanted}
