"""The auto-resolve table, over the events of one record at one step."""

from collections.abc import Iterable

import msgspec

AUTO_REASONS = ("superseded", "succeeded")
REASONS = (*AUTO_REASONS, "manual", "muted", "retried", "cleared")


class Labels(msgspec.Struct, frozen=True, gc=False):
    assignee: str | None = None
    tags: tuple[str, ...] = ()

    def joined(self, other: "Labels") -> "Labels":
        return Labels(self.assignee or other.assignee, tuple(sorted({*self.tags, *other.tags})))


NO_LABELS = Labels()


class Report(msgspec.Struct, gc=False):
    """An error or a success, as far as the table cares. `settle` fills in the fields after `attempt`."""

    occurred_at: int
    id: int
    """Rises with arrival, which breaks ties."""
    failed: bool
    child: str | None
    attempt: str | None
    caught_by: int | None = None
    """The event with which the table caught up with this error, whether or not it was still open then."""
    reason: str | None = None
    failures: int = 0
    """How many tries in a row have failed, this one included. 0 on an event that is not stored yet."""
    failing_since: int = 0
    labels: Labels = NO_LABELS


def _same_attempt(one: Report, other: Report) -> bool:
    return one.attempt is not None and one.attempt == other.attempt


def settle(reports: Iterable[Report], *, auto_resolve: bool = True) -> None:
    """Marks each error with the first later event that resolves it, and counts how long it has been failing.

    `reports` must hold the new events, every stored event that is later than one of them, and the errors that the
    table has not caught up with. Earlier history cannot change the outcome.
    """
    # The errors that stand for one thing always share an attempt: any other would have superseded them.
    standing: dict[str | None, list[Report]] = {}
    last_error: dict[str | None, Report] = {}
    starts: dict[str | None, Report] = {}
    ordered = sorted(reports, key=lambda report: (report.occurred_at, report.id))
    for report in reversed(ordered):
        if report.failed and report.failures:
            starts[report.child] = report

    for report in ordered:
        whole_success = not report.failed and report.child is None
        for child in standing.keys() | starts.keys() if whole_success else (report.child,):
            if not report.failed and child in starts and not _same_attempt(starts[child], report):
                del starts[child]
            errors = standing.get(child)
            if errors and not _same_attempt(errors[0], report):
                del standing[child]
                if not report.failed:
                    del last_error[child]
                if auto_resolve:
                    _catch(errors, report)
        if report.failed:
            _count(report, last_error.get(report.child), starts.pop(report.child, None))
            last_error[report.child] = report
            standing.setdefault(report.child, []).append(report)


def _catch(errors: list[Report], later: Report) -> None:
    for error in errors:
        if error.caught_by is None:
            error.caught_by = later.id
            error.reason = "superseded" if later.failed else "succeeded"
            if later.failed and error.labels is not NO_LABELS:
                later.labels = later.labels.joined(error.labels)


def _count(error: Report, previous: Report | None, first_stored: Report | None) -> None:
    if previous is not None:
        error.failures = previous.failures + (not _same_attempt(previous, error))
        error.failing_since = previous.failing_since
    elif first_stored is not None and first_stored.failing_since <= error.occurred_at:
        # The run of failures began before these reports. Its first stored error here remembers that part.
        error.failures, error.failing_since = first_stored.failures, first_stored.failing_since
    else:
        error.failures, error.failing_since = 1, error.occurred_at
