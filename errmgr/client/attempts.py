"""The context managers around one try of a record, and of its children."""

from time import perf_counter
from types import TracebackType
from typing import Any, Self

from errmgr.client.encoding import members, snapshot
from errmgr.client.failures import describe
from errmgr.client.reporter import Reporter, field_members
from errmgr.client.stamps import stamps


class _Block:
    error: BaseException | None = None
    """The exception that ended the block, whether or not it was swallowed."""
    failed = False
    """Whether an error was reported, for a record also about one of its children."""

    def __init__(self, reporter: Reporter, body: bytes, swallow: bool) -> None:
        self._reporter = reporter
        self._body = body
        self._swallow = swallow
        self._settled = False
        self._started = perf_counter()

    def fail(self, error: BaseException | str, **fields: Any) -> None:
        """Reports an error without raising one. The block then reports no success."""
        found = describe(error) if isinstance(error, BaseException) else {"message": error}
        self._settled = self.failed = True
        self._reporter.report(b"error", self._timed() + members(found) + field_members(fields))

    def ignore(self, reason: str | None = None) -> None:
        """Reports that this was skipped on purpose, which resolves nothing. The block then reports no success."""
        self._settled = True
        self._reporter.report(b"ignored", self._body + members({"message": reason}))

    def __enter__(self) -> Self:
        self._started = perf_counter()
        return self

    def _timed(self) -> bytes:
        return b'%b,"timeTaken":%.3f' % (self._body, (perf_counter() - self._started) * 1000)


class Attempt(_Block):
    """One try of one record at one step. Made by `Step.record`."""

    def __init__(self, reporter: Reporter, body: bytes, swallow: bool) -> None:
        super().__init__(reporter, b',"attemptId":"%b"%b' % (stamps.new_id().encode(), body), swallow)
        self._child_error: BaseException | None = None
        self._unfinished = False

    def child(
        self, index: int | None = None, *, child: object = None, swallow: bool | None = None, **fields: Any
    ) -> "ChildAttempt":
        """Wraps the work on one child, named by its place in the step's `pathToMany`, from 0, or given whole."""
        if index is None and child is None:
            raise TypeError("child() needs the child's index, or the child itself as child=")
        if index is not None and not hasattr(index, "__index__"):
            raise TypeError("child() takes an index. Pass the child itself as child=")
        body = self._body + field_members(fields)
        if index is not None:
            body += b',"childIndex":%d' % index
        if child is not None:
            body += b',"child":' + snapshot(child)
        return ChildAttempt(self, body, self._swallow if swallow is None else swallow)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        self.error = error
        if isinstance(error, Exception):
            if error is not self._child_error:
                self.fail(error)
            return self._swallow
        if error is not None:
            self._leave_unfinished("a record was interrupted")
        elif not (self._settled or self._unfinished):
            self._reporter.succeed(self._timed())
        return False

    def _leave_unfinished(self, because: str) -> None:
        self._unfinished = True
        # With an error of its own open, the record cannot vanish from the list when the run clears the old ones.
        if not self.failed:
            self._reporter.spoil_run(because)

    def _children_ended(self, committed: bool) -> None:
        if not committed:
            self._leave_unfinished("a transaction rolled back")


class ChildAttempt(_Block):
    """One try of one child. Made by `Attempt.child`."""

    def __init__(self, parent: Attempt, body: bytes, swallow: bool) -> None:
        super().__init__(parent._reporter, body, swallow)
        self._parent = parent

    def fail(self, error: BaseException | str, **fields: Any) -> None:
        """Reports an error without raising one. Neither the child nor its record then reports a success."""
        self._parent._settled = self._parent.failed = True
        super().fail(error, **fields)

    def ignore(self, reason: str | None = None) -> None:
        """Reports that the child was skipped. Its record reports no success, which would resolve the child too."""
        self._parent._settled = True
        super().ignore(reason)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        self.error = error
        if isinstance(error, Exception):
            self._parent._child_error = error
            self.fail(error)
            return self._swallow
        if error is not None:
            self._parent._leave_unfinished("a record was interrupted")
        elif not self._settled:
            self._reporter.succeed(self._timed(), self._parent._children_ended)
        return False
