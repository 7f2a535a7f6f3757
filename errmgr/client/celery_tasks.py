"""Reports the tasks of a user's own Celery app, and runs them again on Retry."""

import inspect
import json
import sys
import threading
from collections.abc import Collection
from fnmatch import fnmatchcase
from hashlib import sha256
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from errmgr.client.client import Client
from errmgr.client.connection import ApiError
from errmgr.client.encoding import encode
from errmgr.client.posting import log
from errmgr.client.retries import Retry

if TYPE_CHECKING:
    from celery import Celery

# A task's id is all that reaches every failure signal, and it survives the task's own retries.
_RETRY_PREFIX = "errmgr-retry-"
_LONGEST_KEY = 500


class _Call(NamedTuple):
    key: str
    record: dict[str, Any]
    started: float | None = None


def watch_celery(
    app: "Celery",
    flow: str,
    step: str = "tasks",
    *,
    tasks: Collection[str] = ("*",),
    client: Client | None = None,
) -> "CeleryWatch":
    """Reports each task's final failure and its successes, and lets Retry run the task again.

    `tasks` holds the names to watch, with `*` for any text. Call this in the module that makes the app.
    """
    return CeleryWatch(app, flow, step, [tasks] if isinstance(tasks, str) else tasks, client or Client())


class CeleryWatch:
    def __init__(self, app: "Celery", flow: str, step: str, patterns: Collection[str], client: Client) -> None:
        from celery import signals

        self.task_name = f"errmgr.retry.{flow}.{step}"
        """What the step's `retry.celeryTask` must name."""
        self._app = app
        self._flow = flow
        self._step_name = step
        self._patterns = patterns
        self._client = client
        self._step = client.step(flow, step, source="celery")

        def run_again(delivery: object) -> None:
            self._run_again(Retry.from_delivery(delivery))

        app.task(name=self.task_name, shared=False, ignore_result=True)(run_again)
        for signal, receiver in (
            (signals.task_prerun, self._before),
            (signals.task_postrun, self._after),
            (signals.task_failure, self._failed),
            (signals.worker_ready, self._ready),
        ):
            signal.connect(receiver, weak=False, dispatch_uid=f"{id(app)} {self.task_name}")

    def _watches(self, task: Any) -> bool:
        # The signals are shared by every app in the process.
        name = task.name
        return (
            self._app.tasks.get(name) is task
            and not name.startswith(("celery.", "errmgr.retry."))
            and any(fnmatchcase(name, pattern) for pattern in self._patterns)
        )

    def _before(self, sender: Any, task_id: str, args: Any, kwargs: Any, **_: Any) -> None:
        # The task may change its arguments, so they are noted before it runs.
        if self._watches(sender):
            sender.request.errmgr_call = _call(sender, task_id, args, kwargs)._replace(started=perf_counter())

    def _after(self, sender: Any, task_id: str, state: str | None, **_: Any) -> None:
        if state in ("SUCCESS", "IGNORED") and self._watches(sender):
            call = sender.request.errmgr_call
            report = self._step.success if state == "SUCCESS" else self._step.ignored
            report(call.record, **_fields(call, task_id))

    def _failed(self, sender: Any, task_id: str, exception: BaseException, args: Any, kwargs: Any, **_: Any) -> None:
        """Celery sends this only when it will not try again."""
        if not self._watches(sender):
            return
        if call := getattr(sender.request, "errmgr_call", None):
            # The signal carries a stand-in for an exception that cannot be pickled.
            exception = sys.exception() or exception
        else:
            # The task's process died or ran out of time, and this is the worker's main process.
            call = _call(sender, task_id, args, kwargs)
        self._step.error(call.record, exception, **_fields(call, task_id))

    def _run_again(self, retry: Retry) -> None:
        from kombu.utils import json as task_json

        try:
            record = task_json.loads(task_json.dumps(retry.record))
            name = record.get("task") if isinstance(record, dict) else None
            task = self._app.tasks.get(name) if isinstance(name, str) else None
            if task is None or not self._watches(task) or (retry.flow, retry.step) != (self._flow, self._step_name):
                raise LookupError(f"The record's task, {name!r}, is not one that this step watches")
            if record.get("inexact"):
                raise ValueError("JSON cannot hold the task's arguments exactly. Mend them, and remove `inexact`.")
            args, kwargs = record.get("args", []), record.get("kwargs", {})
            if not (isinstance(args, list) and isinstance(kwargs, dict)):
                raise TypeError("The record's args must be an array, and its kwargs an object")
            route = {"queue": record["queue"]} if record.get("queue") else {}
            task.apply_async(tuple(args), kwargs, task_id=_RETRY_PREFIX + retry.id, **route)
        except Exception as error:
            self._step.error(retry.record, error, retry_id=retry.id)

    def _ready(self, sender: Any, **_: Any) -> None:
        if sender.app is self._app:
            # Starts this process's sender, which also takes over what the pool's processes leave when they die.
            self._client.flush(0)
            threading.Thread(target=self._set_up_retries, name="errmgr-set-up", daemon=True).start()

    def _set_up_retries(self) -> None:
        """Tells errmgr where the retry task is, if the token may and the step has no retry setting yet."""
        queues, default = list(self._app.amqp.queues.consume_from), self._app.conf.task_default_queue
        retry = {"celeryTask": self.task_name, "queue": default if default in queues else queues[0]}
        broker = self._app.conf.broker_write_url or self._app.conf.broker_url
        try:
            settings = self._client.get_flow(self._flow) or {}
            step = settings.setdefault("steps", {}).setdefault(self._step_name, {})
            if step.get("retry"):
                return
            # A password is not handed on unasked.
            if isinstance(broker, str) and "@" not in broker and not urlsplit(broker).query:
                step["retry"] = retry | {"broker": broker}
                self._client.put_flow(self._flow, settings)
                return
        except ApiError as error:
            log.info("Retries are not set up from here. %s", error)
        log.info("For Retry to work, step %r needs this retry setting, and a broker: %s", self._step_name, retry)


def _fields(call: _Call, task_id: str) -> dict[str, Any]:
    return {
        "trace_key": call.key,
        "taskId": task_id,
        "retry_id": task_id.removeprefix(_RETRY_PREFIX) if task_id.startswith(_RETRY_PREFIX) else None,
        "time_taken": call.started and round((perf_counter() - call.started) * 1000, 3),
    }


def _call(task: Any, task_id: str, args: Any, kwargs: Any) -> _Call:
    from kombu.utils import json as task_json

    given = {"args": list(args or ()), "kwargs": dict(kwargs or {})}
    try:
        # Celery's own JSON marks dates, decimals and UUIDs, so a retry gets them back as they were.
        text = task_json.dumps(given)
        exact = task.serializer == "json" or task_json.loads(text) == given
    except Exception:
        exact = False
    record = {"task": task.name, **json.loads(text if exact else encode(given))}
    queue = (task.request.delivery_info or {}).get("routing_key")
    if queue in task.app.amqp.queues:
        record["queue"] = queue
    key = f"{task.name}({_arguments(task, record['args'], record['kwargs'])})"
    if not exact:
        # Different arguments may look alike here, and a shared key would let one call resolve the other's error.
        record["inexact"], key = True, f"{key} {task_id}"
    if len(key) > _LONGEST_KEY:
        key = f"{key[:_LONGEST_KEY]}… {sha256(encode(key)).hexdigest()[:32]}"
    return _Call(key, record)


def _arguments(task: Any, args: list[Any], kwargs: dict[str, Any]) -> str:
    """The same text for a call by position and a call by name."""
    try:
        named = dict(inspect.signature(task.run).bind(*args, **kwargs).arguments)
    except (TypeError, ValueError):
        named = {"*": args, "**": kwargs}
    return ", ".join(f"{name}={json.dumps(value, sort_keys=True, ensure_ascii=False)}" for name, value in named.items())
