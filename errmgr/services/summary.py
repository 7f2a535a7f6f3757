"""Every flow and step, with what stands open in it."""

from sqlalchemy import Connection

from errmgr.domain.filters import STATUSES
from errmgr.domain.shapes import Shape
from errmgr.services.context import Context
from errmgr.store import flows, rejects, totals


class StepSummary(Shape):
    name: str
    open: int
    retrying: int
    resolved: int
    rejects: int


class FlowSummary(StepSummary):
    steps: list[StepSummary]


class Summary(Shape):
    flows: list[FlowSummary]
    rejects_without_flow: int


def summarize(ctx: Context) -> Summary:
    with ctx.database.read() as conn:
        return summary_of(conn)


def summary_of(conn: Connection, only: str | None = None, status: str = "all") -> Summary:
    """Of every flow, or `only` of one, counting the errors of a filter's `status`.

    A flow or step that only rejected events name is listed too.
    """
    names = [name for name in flows.names(conn) if only in (None, name)]
    step_ids, counts = (
        flows.step_ids(conn, None if only is None else names),
        totals.by_step(conn, only, STATUSES[status]),
    )
    rejected = {place: count for place, count in rejects.counts(conn).items() if only in (None, place[0])}
    listed = {name: FlowSummary(name, 0, 0, 0, 0, []) for name in names}
    for flow, step in dict.fromkeys([*step_ids, *rejected]):
        if flow is None:
            continue
        summary = listed.setdefault(flow, FlowSummary(flow, 0, 0, 0, 0, []))
        step_id = step_ids.get((flow, step or ""))
        open_, retrying, resolved = (counts.get((step_id, status), 0) for status in ("open", "retrying", "resolved"))
        summary.open += open_
        summary.retrying += retrying
        summary.resolved += resolved
        summary.rejects += rejected.get((flow, step), 0)
        if step is not None:
            summary.steps.append(StepSummary(step, open_, retrying, resolved, rejected.get((flow, step), 0)))
    return Summary(list(listed.values()), rejected.get((None, None), 0))
