"""Writes the events of one step."""

from contextvars import ContextVar
from typing import Any

from errmgr.client.encoding import members
from errmgr.client.posting import spoil_run
from errmgr.client.sender import Sender
from errmgr.client.stamps import stamps
from errmgr.client.transactions import Ending, Transaction, active

_OWN_NAMES = {"export_data_uri": "exportDataURI", "import_data_uri": "importDataURI"}
_KNOWN = "trace_key run_id event_id attempt_id batch_id trace_id retry_id child_index occurred_at time_taken"
_WIRE_NAMES = _OWN_NAMES | {name: name.split("_")[0] + name.split("_")[1].title() for name in _KNOWN.split()}


def field_members(fields: dict[str, Any]) -> bytes:
    """Takes `trace_key` for `traceKey`, and so on. Other names are kept as they are."""
    return members({_WIRE_NAMES.get(name, name): value for name, value in fields.items()}) if fields else b""


class Reporter:
    """An event is joined from ready pieces of JSON. Where a name comes twice, the server reads the later."""

    def __init__(
        self,
        sender: Sender,
        current: ContextVar[Transaction[Any] | None],
        flow: str,
        step: str,
        run_id: str | None,
        successes: bool,
    ) -> None:
        self._sender = sender
        self._current = current
        self._flow = flow
        self._run_id = run_id
        self._successes = successes
        self._head = b"{" + members({"flow": flow, "step": step, "runId": run_id})[1:]

    def report(self, kind: bytes, body: bytes) -> None:
        self._sender.add(self._line(kind, body))

    def succeed(self, body: bytes, ending: Ending | None = None) -> None:
        # Stamped now, not at the commit: an error that follows in the same transaction must stay open.
        line = self._line(b"success", body) if self._successes else None
        if transaction := active(self._current):
            transaction.hold(line, ending or (self._ended if self._run_id else None))
        elif line:
            self._sender.add(line)

    def spoil_run(self, because: str) -> None:
        if self._run_id:
            spoil_run(self._sender.spool, self._flow, self._run_id, because)

    def _ended(self, committed: bool) -> None:
        if not committed:
            self.spoil_run("a transaction rolled back")

    def _line(self, kind: bytes, body: bytes) -> bytes:
        now = stamps.now()
        parts = self._head, stamps.id_at(now).encode(), *divmod(now, 1_000_000), kind, body
        return b'%b,"eventId":"%b","occurredAt":%d.%06d,"type":"%b"%b}\n' % parts
