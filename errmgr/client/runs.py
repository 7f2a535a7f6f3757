"""One execution of a flow."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, Self

from errmgr.client.encoding import encode
from errmgr.client.posting import log, spoil_run
from errmgr.client.sender import Sender
from errmgr.client.spool import run_mark
from errmgr.client.stamps import stamps
from errmgr.client.steps import Step
from errmgr.client.transactions import Transaction, active


class Run:
    """Made by `Client.run`."""

    def __init__(
        self,
        make_step: Callable[..., Step],
        sender: Sender,
        current: ContextVar[Transaction[Any] | None],
        flow: str,
        run_id: object,
        complete: Sequence[str],
    ) -> None:
        self.flow = flow
        self.id = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}-{os.urandom(3).hex()}" if run_id is None else str(run_id)
        self._make_step = make_step
        self._sender = sender
        self._current = current
        self._complete = [complete] if isinstance(complete, str) else list(complete)
        self._mark = run_mark(flow, self.id)
        self._pid = os.getpid()

    def step(self, name: str, *, swallow: bool = False, successes: bool = True, **fields: Any) -> Step:
        """Like `Client.step`, but its events carry the run's id."""
        return self._make_step(self.flow, name, run_id=self.id, swallow=swallow, successes=successes, **fields)

    def incomplete(self, because: str = "the pipeline said so") -> None:
        """Keeps the run from being marked complete, for when it turns out not to have seen every record."""
        spoil_run(self._sender.spool, self.flow, self.id, because)

    def __enter__(self) -> Self:
        if self._complete:
            request = {"flow": self.flow, "steps": self._complete, "runId": self.id, "startedAt": stamps.now() / 1e6}
            try:
                self._sender.spool.begin_run(self._mark, encode(request))
            except OSError as error:
                log.warning("Run %r will not be marked complete, as the spool cannot be written: %s", self.id, error)
                self._complete = []
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not self._complete or self._pid != os.getpid():
            return
        if kind is not None:
            self.incomplete(f"it ended with {kind.__name__}")
        elif transaction := active(self._current):
            transaction.hold(None, self._end)
        else:
            self._end(True)

    def _end(self, committed: bool) -> None:
        if not committed:
            self.incomplete("a transaction rolled back")
            return
        try:
            if self._sender.spool.complete_run(self._mark):
                self._sender.hurry()
        except OSError as error:
            log.warning("Run %r is not marked complete, as the spool cannot be written: %s", self.id, error)
