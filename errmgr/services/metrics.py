"""Prometheus metrics. They are read from the database and not counted in memory, so every process gives the same."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from errmgr.domain.times import HOUR, SECOND
from errmgr.services import heartbeats
from errmgr.services.context import Context
from errmgr.services.summary import summary_of
from errmgr.store import inbox, sequences, totals, vitals
from errmgr.store.database import current_mark
from errmgr.store.tables import inbox as inbox_table

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Labels = TypeVar("Labels", bound=Sequence[str])


def render(ctx: Context) -> bytes:
    return generate_latest(_Store(ctx))


class _Store(Collector):
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def collect(self) -> Iterator[Metric]:
        with self._ctx.database.read() as conn:
            now = self._ctx.clock()
            requests, size = vitals.backlog(conn)
            waiting_since = inbox.waiting_since(conn)
            accepted, changes = sequences.last_id(conn, inbox_table), current_mark(conn)
            processes = heartbeats.running(conn, now)
            summary = summary_of(conn)
            hours = totals.by_hour(conn, range(now // HOUR - 1, now // HOUR), None, None)
            retries = vitals.unfinished_retries(conn)

        yield GaugeMetricFamily("errmgr_backlog_requests", "Accepted requests that wait to be applied.", requests)
        yield GaugeMetricFamily("errmgr_backlog_bytes", "The size of their events.", size)
        lag = 0 if waiting_since is None else max(now - waiting_since, 0) / SECOND
        yield GaugeMetricFamily("errmgr_lag_seconds", "How long the oldest of them has waited.", lag)
        yield CounterMetricFamily("errmgr_accepted_requests", "Requests of events that were accepted.", accepted)
        yield CounterMetricFamily(
            "errmgr_changes", "Events that were applied, and one more for each reopening, assignment or tag.", changes
        )
        roles = {(role,): sum(process.role == role for process in processes) for role in ("web", "worker")}
        yield _gauge("processes", f"Processes heard from within {heartbeats.ABSENT_SECONDS} seconds.", ["role"], roles)

        steps = {(flow.name, step.name): step for flow in summary.flows for step in flow.steps}
        for status in ("open", "retrying", "resolved"):
            counts = {place: getattr(step, status) for place, step in steps.items()}
            yield _gauge(f"{status}_errors", f"Stored errors that are {status}.", ["flow", "step"], counts)
        _, occurred, resolved = hours[0] if hours else (0, 0, 0)
        moved = {("occurred",): occurred, ("resolved",): resolved}
        yield _gauge("last_hour_errors", "Errors of the last full hour on the clock.", ["change"], moved)
        rejects = {(flow.name,): flow.rejects for flow in summary.flows} | {("",): summary.rejects_without_flow}
        yield _gauge("rejects", "Events that were invalid or could not be applied.", ["flow"], rejects)
        yield _gauge("retries", "Retries that have not finished.", ["state"], {(s,): n for s, n in retries.items()})


def _gauge(name: str, text: str, labels: list[str], values: Mapping[Labels, int]) -> Metric:
    family = GaugeMetricFamily(f"errmgr_{name}", text, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, int(value))
    return family
