"""One step of a flow, and what can be reported about it."""

from typing import Any

from errmgr.client.attempts import Attempt
from errmgr.client.encoding import members, snapshot_record
from errmgr.client.failures import describe
from errmgr.client.reporter import Reporter, field_members


class Step:
    """Made by `Client.step` or `Run.step`. Threads and forked processes may share one.

    Each method takes further fields of the event by name, such as `trace_key`, `child_index` or `source`.
    """

    def __init__(self, owner: object, reporter: Reporter, swallow: bool, fields: dict[str, Any]) -> None:
        # The client's thread ends when nothing refers to the client.
        self._owner = owner
        self._reporter = reporter
        self._swallow = swallow
        self._fields = field_members(fields)

    def record(self, record: object, *, swallow: bool | None = None, **fields: Any) -> Attempt:
        """Wraps the work on one record, and reports a success or the exception, with the record as it is now.

        The exception is raised again, unless `swallow` is true here or on the step. An interrupt, such as
        KeyboardInterrupt or SystemExit, is neither reported nor swallowed.
        """
        return Attempt(self._reporter, self._body(record, fields), self._swallow if swallow is None else swallow)

    def error(self, record: object, error: BaseException | str, **fields: Any) -> None:
        """Reports an exception or a message."""
        found = describe(error) if isinstance(error, BaseException) else {"message": error}
        self._reporter.report(b"error", members(found) + self._body(record, fields))

    def success(self, record: object, **fields: Any) -> None:
        """Inside `Client.transaction`, it waits for the commit."""
        self._reporter.succeed(self._body(record, fields))

    def exported(self, record: object, **fields: Any) -> None:
        """Reports that the record was read from the source."""
        self._reporter.report(b"exported", self._body(record, fields))

    def ignored(self, record: object, reason: str | None = None, **fields: Any) -> None:
        """Reports that the record was skipped on purpose, which resolves nothing."""
        self._reporter.report(b"ignored", members({"message": reason}) + self._body(record, fields))

    def _body(self, record: object, fields: dict[str, Any]) -> bytes:
        body = self._fields + field_members(fields)
        return body if record is None else b'%b,"record":%b' % (body, snapshot_record(record))
