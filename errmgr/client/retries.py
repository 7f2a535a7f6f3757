"""Carries out retries, whichever way they are delivered."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from wsgiref.types import WSGIApplication

from errmgr.client.connection import ApiError, Connection
from errmgr.client.encoding import members, snapshot, snapshot_record
from errmgr.client.failures import describe
from errmgr.client.posting import log
from errmgr.client.reporter import Reporter
from errmgr.client.sender import Sender

if TYPE_CHECKING:
    from celery import Celery

Outcome = dict[str, object]
_REMEMBERED = 10_000
_MAX_BACKOFF = 30.0


@dataclass(frozen=True)
class Retry:
    """One delivery. `record` is the record as it was reported, or as someone edited it, in plain JSON types."""

    id: str
    error_id: int | None
    flow: str
    step: str
    trace_key: str | None
    record: Any
    child_index: int | None = None
    child: Any = None

    @classmethod
    def from_delivery(cls, delivery: object) -> "Retry":
        """Raises ValueError for anything else."""
        if not isinstance(delivery, dict) or any(delivery.get(name) is None for name in ("retryId", "flow", "step")):
            raise ValueError("A retry must be an object with a retryId, a flow and a step")
        fields = map(delivery.get, ("traceKey", "record", "childIndex", "child"))
        return cls(str(delivery["retryId"]), delivery.get("errorId"), delivery["flow"], delivery["step"], *fields)


class RetryHandler:
    """Made by `Client.retry_handler`. The retry has succeeded if the function returns, and failed if it raises."""

    def __init__(
        self,
        function: Callable[[Retry], object],
        flow: str,
        step: str | None,
        connection: Connection,
        sender: Sender,
        reporter_for: Callable[[str], Reporter],
    ) -> None:
        self.flow = flow
        self.step = step
        self._function = function
        self._connection = connection
        self._sender = sender
        self._reporter_for = reporter_for
        self._outcomes: OrderedDict[str, Outcome] = OrderedDict()
        self._under_way: set[str] = set()
        self._changed = threading.Condition()

    def __call__(self, retry: Retry) -> object:
        """Runs the function as it is, and reports nothing."""
        return self._function(retry)

    def outcome(self, retry: Retry) -> Outcome:
        """Runs the function, or gives the outcome again if this process has seen the same retry lately."""
        if retry.flow != self.flow or self.step not in (None, retry.step):
            message = f"The retry of step {retry.step!r} of flow {retry.flow!r} reached the handler of another"
            return {"type": "error", "message": message, "code": "WRONG_HANDLER"}
        with self._changed:
            self._changed.wait_for(lambda: retry.id not in self._under_way)
            if retry.id in self._outcomes:
                return self._outcomes[retry.id]
            self._under_way.add(retry.id)
        try:
            outcome = self._run(retry)
            with self._changed:
                self._outcomes[retry.id] = outcome
                if len(self._outcomes) > _REMEMBERED:
                    self._outcomes.popitem(last=False)
            return outcome
        finally:
            with self._changed:
                self._under_way.remove(retry.id)
                self._changed.notify_all()

    def handle(self, delivery: object) -> None:
        """Carries out one delivery, and reports its outcome as an event."""
        retry = Retry.from_delivery(delivery)
        # Before the function can change them. The id stays the same, so that a repeated outcome is stored once.
        body = members({"retryId": retry.id, "eventId": f"retry-{retry.id}", "childIndex": retry.child_index})
        if retry.record is not None:
            body += b',"record":' + snapshot_record(retry.record)
        if retry.child is not None:
            body += b',"child":' + snapshot(retry.child)
        outcome = self.outcome(retry)
        body += members({"flow": retry.flow, **outcome})
        reporter = self._reporter_for(retry.step)
        if outcome["type"] == "success":
            reporter.succeed(body)
        else:
            reporter.report(b"error", body)

    def pull(self, limit: int = 20) -> int:
        """Leases the retries that are due, carries them out, and says how many there were. Raises ApiError."""
        wanted = {"flow": self.flow, "limit": limit} | ({} if self.step is None else {"step": self.step})
        deliveries = self._connection.call("POST", "/retries/lease", wanted).get("retries") or []
        for delivery in deliveries:
            self.handle(delivery)
        if deliveries:
            # The server pauses a batch whose first retries all fail, so it should hear of them before the next lease.
            self._sender.flush(5)
        return len(deliveries)

    def pull_forever(self, *, stop: threading.Event | None = None, interval: float = 1.0, limit: int = 20) -> None:
        """Pulls until `stop` is set, and waits out a server that is away."""
        stop, backoff = stop or threading.Event(), 0.0
        while not stop.is_set():
            try:
                pause, backoff = 0.0 if self.pull(limit) else interval, 0.0
            except ApiError as error:
                backoff = min(max(2 * backoff, interval, 0.1), _MAX_BACKOFF)
                pause = max(backoff, error.retry_after)
                log.warning("Retries of flow %r cannot be pulled. Next try in %.1f s. %s", self.flow, pause, error)
            stop.wait(pause)

    def wsgi_app(self, secret: str | None = None) -> WSGIApplication:
        """Takes webhooks at any path. `secret` is what `errmgr webhook-secret` prints, or ERRMGR_WEBHOOK_SECRET."""
        from errmgr.client.webhooks import WebhookApp

        return WebhookApp(lambda body: self.outcome(Retry.from_delivery(json.loads(body))), secret)

    def celery_task(self, app: "Celery", name: str, **options: Any) -> Any:
        """Registers the task that the step's `retry.celeryTask` names."""

        def carry_out(delivery: object) -> None:
            self.handle(delivery)

        return app.task(**{"name": name, "shared": False, "ignore_result": True, **options})(carry_out)

    def _run(self, retry: Retry) -> Outcome:
        try:
            result = self._function(retry)
            if hasattr(result, "__await__") or hasattr(result, "__next__"):
                raise TypeError("The retry handler returned a coroutine or an iterator, so its work may not have run")
        except Exception as error:
            return {"type": "error", **describe(error)}
        return {"type": "success"}
