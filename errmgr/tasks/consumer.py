"""Celery logs a message that it cannot run, and drops it. Here it is kept as a reject, since it may hold events."""

import logging
import time
from collections.abc import Callable
from typing import Any

from celery.worker.consumer import consumer

from errmgr.domain.problems import Unavailable
from errmgr.services import published
from errmgr.tasks.app import SWEEP_SECONDS, context

log = logging.getLogger(__name__)

_Consumer: Any = consumer.Consumer


class Consumer(_Consumer):  # type: ignore[misc]
    def create_task_handler(self, *args: Any) -> Callable[[Any], None]:
        handle = super().create_task_handler(*args)

        def guarded(message: Any) -> None:
            try:
                handle(message)
            except self.connection_errors:
                raise
            except Exception as error:  # It would end this worker, and then each one that got the message next.
                self.on_invalid_task(None, message, error)

        return guarded

    def on_decode_error(self, message: Any, exc: Exception) -> None:
        self._keep(message, f"is not valid JSON: {exc}")

    def on_unknown_message(self, body: object, message: Any) -> None:
        self._keep(message, "is not a Celery task")

    def on_unknown_task(self, body: object, message: Any, exc: Exception) -> None:
        self._keep(message, f"names the task {exc}, and errmgr takes only 'errmgr.ingest'")

    def on_invalid_task(self, body: object, message: Any, exc: Exception) -> None:
        self._keep(message, f"is not a Celery task in JSON: {exc}")

    def _keep(self, message: Any, problem: str) -> None:
        body = message.body if isinstance(message.body, bytes) else str(message.body).encode(errors="backslashreplace")
        task_id = message.headers.get("id") if isinstance(message.headers, dict) else None
        try:
            published.reject(context(), task_id, body, problem)
        except Unavailable as error:
            log.warning("%s The message goes back to the queue.", error)
            time.sleep(SWEEP_SECONDS)
            message.requeue()
        else:
            log.warning("A message could not be read, and is kept as a reject.")
            message.ack()
