"""The tasks. SQL holds the work, so apart from `errmgr.ingest` a message only wakes a worker."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from celery import Celery, bootsteps, signals
from celery.exceptions import Reject

from errmgr import logs
from errmgr.config import Config
from errmgr.domain import jsontext
from errmgr.domain.problems import Unavailable
from errmgr.services import published, work
from errmgr.services.context import Context
from errmgr.store import checkpoints
from errmgr.tasks.waker import Waker

log = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0

app = Celery("errmgr")
app.set_default()  # The current app is set for one thread, and the embedded worker runs on another.
app.config_from_object(os.environ.get("CELERY_CONFIG_MODULE") or "errmgr.tasks.config")
signals.celeryd_init.connect(logs.configure)  # Celery warns of some things before it sets up its logging.
signals.setup_logging.connect(logs.configure)


@signals.worker_init.connect
def _guard_redis(**_: object) -> None:
    if not app.conf.broker_url.startswith("memory:"):  # The embedded worker is spared the 8 MB of Redis's client.
        from errmgr.tasks import redis_channel

        redis_channel.install()


@cache
def context() -> Context:
    """This process's context, with the database created and migrated."""
    ctx = Context.open(Config.from_env())
    # A wake-up that has waited longer than this has been overtaken by the sweep.
    ctx.wake = Waker(lambda: apply.apply_async(retry=False, expires=5 * SWEEP_SECONDS), ctx.rest_left).wake
    return ctx


@app.task(name="errmgr.ingest", shared=False, bind=True)
def ingest(task: Any, /, *args: object, **kwargs: object) -> None:
    """Takes one argument, `events`. Any other call is kept as a reject, which Celery would only log."""
    given = [*args, *kwargs.values()]
    try:
        if len(given) == 1 and set(kwargs) <= {"events"}:
            listed = given[0] if isinstance(given[0], list | tuple) else given
            published.accept(context(), task.request.id, [_encode(event) for event in listed])
        else:
            problem = "must have one argument, a list of events"
            published.reject(context(), task.request.id, _encode({"args": args, "kwargs": kwargs}), problem)
    except Exception as error:  # Celery would acknowledge a task that failed, and its events would be gone.
        log.warning("%s The events go back to the queue.", error, exc_info=not isinstance(error, Unavailable))
        time.sleep(SWEEP_SECONDS)
        raise Reject(error, requeue=True) from error


def _encode(event: object) -> bytes:
    try:
        return jsontext.dumps(event).encode()
    except RecursionError:
        return b'"This event was nested too deeply to be kept."'


@app.task(name="errmgr.apply", shared=False)
def apply() -> None:
    _attempt(_work_when_rested)


def _work_when_rested(ctx: Context) -> None:
    if ctx.rest_left():
        ctx.wake()  # To sleep here would hold up `errmgr.ingest`.
    else:
        work.do_waiting_work(ctx)


def _attempt(job: Callable[[Context], object]) -> None:
    try:
        job(context())
    except Unavailable as error:
        log.warning("%s The work stays queued there.", error)
    except Exception:
        log.exception("The worker failed, and will try again.")


def _tend_database(ctx: Context) -> None:
    if ctx.database.is_sqlite:
        checkpoints.empty_idle_log(ctx.database)
    elif ctx.database.evict_frozen():
        log.warning("A process had frozen while it held a lock. Its transaction has been rolled back.")


class Sweep(bootsteps.StartStopStep):
    """Looks for work on a timer, so that a lost wake-up or an absent broker only delays it."""

    requires = ("celery.worker.components:Pool",)
    _threads: Sequence[threading.Thread] = ()

    def start(self, parent: Any) -> None:
        context()
        # Each has its own thread, because the first may be the one that waits for a frozen process.
        jobs = work.do_waiting_work, _tend_database
        self._threads = [threading.Thread(target=self._repeat, args=[job], daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def _repeat(self, job: Callable[[Context], object]) -> None:
        while not context().stopping.is_set():
            _attempt(job)
            context().stopping.wait(SWEEP_SECONDS)

    def stop(self, parent: Any) -> None:
        for thread in self._threads:
            context().stopping.set()
            thread.join()


app.steps["worker"].add(Sweep)
