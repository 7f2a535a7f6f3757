"""The tasks. SQL holds the work, so apart from `errmgr.ingest` a message only wakes a worker."""

import logging
import os
import threading
import time
from functools import cache
from typing import Any

from celery import Celery, bootsteps, signals
from celery.exceptions import Reject

from errmgr import logs
from errmgr.config import Config
from errmgr.domain import jsontext
from errmgr.domain.bodies import MAX_EVENTS
from errmgr.domain.problems import Unavailable
from errmgr.services import intake, work
from errmgr.services.context import Context
from errmgr.tasks.waker import Waker

log = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0

app = Celery("errmgr")
app.set_default()  # The current app is set for one thread, and the embedded worker runs on another.
app.config_from_object(os.environ.get("CELERY_CONFIG_MODULE") or "errmgr.tasks.config")
signals.setup_logging.connect(logs.configure)


@cache
def context() -> Context:
    """This process's context, with the database created and migrated."""
    ctx = Context.open(Config.from_env())
    # A wake-up that has waited longer than this has been overtaken by the sweep.
    ctx.wake = Waker(lambda: apply.apply_async(retry=False, expires=5 * SWEEP_SECONDS)).wake
    return ctx


@app.task(name="errmgr.ingest", shared=False)
def ingest(events: object) -> None:
    listed = events if isinstance(events, list) else [events]
    try:
        for start in range(0, len(listed), MAX_EVENTS):
            intake.accept(context(), [_encode(event) for event in listed[start : start + MAX_EVENTS]])
    except Unavailable as error:
        log.warning("%s The events go back to the queue.", error)
        time.sleep(SWEEP_SECONDS)
        raise Reject(error, requeue=True) from error


def _encode(event: object) -> bytes:
    try:
        return jsontext.dumps(event).encode()
    except RecursionError:
        return b'"This event was nested too deeply to be kept."'


@app.task(name="errmgr.apply", shared=False)
def apply() -> None:
    _work()


def _work() -> None:
    try:
        work.do_waiting_work(context())
    except Unavailable as error:
        log.warning("%s The work stays queued there.", error)


class Sweep(bootsteps.StartStopStep):
    """Looks for work on a timer, so that a lost wake-up or an absent broker only delays it."""

    requires = ("celery.worker.components:Pool",)

    def start(self, parent: Any) -> None:
        context()
        self._thread = threading.Thread(target=self._run, name="errmgr-sweep", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not context().stopping.is_set():
            try:
                _work()
            except Exception:
                log.exception("The sweep failed, and will run again.")
            context().stopping.wait(SWEEP_SECONDS)

    def stop(self, parent: Any) -> None:
        if hasattr(self, "_thread"):
            context().stopping.set()
            self._thread.join()


app.steps["worker"].add(Sweep)
