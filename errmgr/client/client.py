"""The object that a pipeline starts from."""

import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from errmgr.client.connection import ApiError, Connection
from errmgr.client.reporter import Reporter
from errmgr.client.retries import Retry, RetryHandler
from errmgr.client.runs import Run
from errmgr.client.sender import Sender
from errmgr.client.spool import Spool
from errmgr.client.steps import Step
from errmgr.client.transactions import Transaction

T = TypeVar("T")


class Client:
    """Reports to one errmgr server. Reporting never waits for the server, and never raises because of it.

    `url`, `token` and `spool_dir` default to ERRMGR_URL, ERRMGR_TOKEN and ERRMGR_SPOOL_DIR. At exit the client sends
    what is left, and gives up when the server has taken nothing for `exit_timeout` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        spool_dir: str | os.PathLike[str] | None = None,
        exit_timeout: float = 5.0,
    ) -> None:
        self._connection = Connection(url, token)
        self._sender = Sender(self._connection, Spool(self._connection.url, spool_dir), exit_timeout)
        self._transaction: ContextVar[Transaction[Any] | None] = ContextVar("errmgr transaction", default=None)
        weakref.finalize(self, self._sender.retire).atexit = False

    @property
    def spool_folder(self) -> Path:
        """Where this server's events wait."""
        return self._sender.spool.folder

    def step(
        self,
        flow: str,
        step: str,
        *,
        run_id: object = None,
        swallow: bool = False,
        successes: bool = True,
        **fields: Any,
    ) -> Step:
        """With `swallow`, a record's exception is reported and not raised again. With `successes=False`, only
        failures are sent. `fields` go on every event."""
        run = None if run_id is None else str(run_id)
        return Step(self, Reporter(self._sender, self._transaction, flow, step, run, successes), swallow, fields)

    def run(self, flow: str, run_id: object = None, *, complete: Sequence[str] = ()) -> Run:
        """A scope for one run. `complete` names the steps at which the run sees every record.

        Their older errors are cleared once all the run's events have been accepted, and never if the run raised,
        lost an event or rolled back a success.
        """
        return Run(self.step, self._sender, self._transaction, flow, run_id, complete)

    def transaction(self, database: AbstractContextManager[T] | None = None) -> Transaction[T]:
        """A scope that holds successes back until it ends, and drops them if it raises. Errors go out at once.

        Pass the database's own context manager, such as `engine.begin()`, or commit inside the block.
        """
        return Transaction(self._sender, self._transaction, database)

    def retry_handler(self, flow: str, step: str | None = None) -> Callable[[Callable[[Retry], object]], RetryHandler]:
        """Decorates a function that does one record's work again, for one step or for all of a flow's."""

        def reporter_for(name: str) -> Reporter:
            return Reporter(self._sender, self._transaction, flow, name, None, True)

        return lambda function: RetryHandler(function, flow, step, self._connection, self._sender, reporter_for)

    def get_flow(self, flow: str) -> dict[str, Any] | None:
        """A flow's settings, or None if there is no such flow. It needs a token that may read, and raises ApiError."""
        try:
            return self._connection.call("GET", f"/flows/{quote(flow, safe='')}", b"")
        except ApiError as error:
            if error.status == 404 and error.body:
                return None
            raise

    def put_flow(self, flow: str, settings: Mapping[str, object]) -> dict[str, Any]:
        """Sets a flow's settings, in place of the old ones. It needs an admin token, waits, and raises ApiError."""
        # Settings hold for the events that are accepted after them, so earlier reports must not arrive later.
        self.flush(5)
        return self._connection.call("PUT", f"/flows/{quote(flow, safe='')}", settings)

    def flush(self, timeout: float | None = 30.0) -> bool:
        """Waits until the server has answered for everything reported so far. False if the time ran out."""
        return self._sender.flush(timeout)

    def close(self) -> bool:
        """Does now what would be done at exit. False if events are still waiting."""
        return self._sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
