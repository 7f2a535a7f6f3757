"""What is broken, why, and whether it is getting better: for everything, or for one flow."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import asdict
from sqlalchemy import Connection

from errmgr.domain.filters import Filter
from errmgr.domain.problems import NotFound
from errmgr.domain.resolution import AUTO_REASONS
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services import causes
from errmgr.services.activity import checked_limit
from errmgr.services.causes import Cause
from errmgr.services.context import Context
from errmgr.services.flows import stored_settings
from errmgr.services.summary import FlowSummary, Summary, summary_of
from errmgr.services.trends import DEFAULT_PERIOD, Trend, trend
from errmgr.store import causes as stored_causes
from errmgr.store import flows, totals
from errmgr.store.errors import AnyRow
from errmgr.store.matches import Matches

TOP_CAUSES = 5
TOP_CAUSES_OF_FLOW = 10
MUTES_SHOWN = 10
RUNS_SHOWN = 10


class OldestError(Shape):
    id: int
    occurred_at: datetime


class Health(Shape):
    open: int
    retrying: int
    resolved: int
    rejects: int
    resolved_by_reason: dict[str, int]
    auto_resolved_share: float | None
    """Of the resolved errors, those that a later success or a newer error resolved."""
    oldest_open: OldestError | None
    trend: Trend
    largest_causes: list[Cause]
    muted_causes: list[Cause]
    """The ten whose mute ends soonest."""
    muted_cause_count: int


class Standing(Shape):
    name: str
    open: int
    retrying: int
    rejects: int


class FlowStanding(Standing):
    steps: list[Standing]


class Overview(Health):
    flows: list[FlowStanding]
    newest_causes: list[Cause]
    rejects_without_flow: int


class RunCounts(Shape):
    name: str
    first_at: datetime
    last_at: datetime
    exported: int
    successes: int
    errors: int
    ignored: int


class Run(RunCounts):
    steps: list[RunCounts]


class FlowOverview(Health):
    flow: FlowSummary
    runs: list[Run]
    more_runs: bool


def overview(ctx: Context, period: str = DEFAULT_PERIOD) -> Overview:
    with ctx.database.read() as conn:
        # With many causes, placing the resolved errors too would double the time.
        summary = summary_of(conn, status="unresolved")
        health = _health(conn, ctx.clock(), period, summary, None)
        newest = causes.described(conn, stored_causes.newest_unresolved(conn, TOP_CAUSES))
    for cause in newest:
        cause.count = cause.open + cause.retrying
    listed = [
        FlowStanding(
            f.name, f.open, f.retrying, f.rejects, [Standing(s.name, s.open, s.retrying, s.rejects) for s in f.steps]
        )
        for f in summary.flows
    ]
    # A reject is an event that nobody has seen, so it needs a person as much as an open error does.
    ranked = sorted(listed, key=lambda flow: (-flow.open - flow.rejects, -flow.retrying, flow.name.casefold()))
    return Overview(
        **asdict(health), flows=ranked, newest_causes=newest, rejects_without_flow=summary.rejects_without_flow
    )


def flow_overview(ctx: Context, flow: str, period: str = DEFAULT_PERIOD, runs: int = RUNS_SHOWN) -> FlowOverview:
    with ctx.database.read() as conn:
        summary = summary_of(conn, flow)
        if not summary.flows:
            raise NotFound(f"There is no flow named {flow!r}.")
        health = _health(conn, ctx.clock(), period, summary, flow)
        configured = list(stored_settings(flows.settings_at(conn, flow)).steps)
        run_rows = totals.newest_runs(conn, flow, checked_limit(runs, "runs") + 1)
    (own,) = summary.flows
    order = {name: place for place, name in enumerate(dict.fromkeys([*configured, *(s.name for s in own.steps)]))}
    own.steps.sort(key=lambda step: order[step.name])
    newest = _runs(sorted(run_rows, key=lambda row: order[row.step]))
    return FlowOverview(**asdict(health), flow=own, runs=newest[:runs], more_runs=len(newest) > runs)


def flow_names(ctx: Context) -> list[str]:
    with ctx.database.read() as conn:
        return flows.names(conn)


def muted_causes(ctx: Context, flow: str | None, limit: int) -> list[Cause]:
    with ctx.database.read() as conn:
        return causes.described(conn, stored_causes.muted(conn, flow)[:limit])


def _health(conn: Connection, now: int, period: str, summary: Summary, flow: str | None) -> Health:
    reasons, oldest = totals.by_reason(conn, flow), Matches(conn, Filter(flow=flow)).page(1, oldest_first=True)
    resolved, muted = sum(reasons.values()), stored_causes.muted(conn, flow)
    largest = causes.page(conn, Filter(flow=flow, status="unresolved"), TOP_CAUSES_OF_FLOW if flow else TOP_CAUSES)
    return Health(
        open=sum(each.open for each in summary.flows),
        retrying=sum(each.retrying for each in summary.flows),
        resolved=resolved,
        rejects=sum(each.rejects for each in summary.flows) + summary.rejects_without_flow,
        resolved_by_reason=reasons,
        auto_resolved_share=sum(reasons[reason] for reason in AUTO_REASONS) / resolved if resolved else None,
        oldest_open=next((OldestError(id_, to_datetime(at)) for at, id_ in oldest), None),
        trend=trend(conn, now, period, flow=flow),
        largest_causes=largest.causes,
        muted_causes=causes.described(conn, muted[:MUTES_SHOWN]),
        muted_cause_count=len(muted),
    )


def _runs(rows: Sequence[AnyRow]) -> list[Run]:
    by_name: defaultdict[str, list[AnyRow]] = defaultdict(list)
    for row in rows:
        by_name[row.name].append(row)
    newest = sorted(by_name.values(), key=lambda run: (max(s.last_at for s in run), max(s.id for s in run)))[::-1]
    return [Run(**asdict(_counts(run[0].name, run)), steps=[_counts(s.step, [s]) for s in run]) for run in newest]


def _counts(name: str, rows: Sequence[AnyRow]) -> RunCounts:
    sums = (sum(getattr(row, kind) for row in rows) for kind in ("exported", "successes", "errors", "ignored"))
    first_at, last_at = min(row.first_at for row in rows), max(row.last_at for row in rows)
    return RunCounts(name, to_datetime(first_at), to_datetime(last_at), *sums)
