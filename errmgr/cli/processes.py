"""Sets up the processes that do the work. Granian runs the server, with its embedded worker, in a child."""

import ctypes
import gc
import multiprocessing
import multiprocessing.util
import os
import platform
import signal
import sys
import threading
from contextlib import ExitStack
from wsgiref.types import WSGIApplication

import click

from errmgr.domain.problems import Problem, Unavailable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def start_server(url: str, demo: bool) -> WSGIApplication:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # A forked child has the supervisor's handlers until it serves.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        return _start(url, demo)
    except (Problem, Unavailable, OSError) as problem:
        sys.exit(f"Error: {problem}")


def _start(url: str, demo: bool) -> WSGIApplication:
    gc.disable()  # Importing makes nothing but objects that stay.
    from errmgr import logs
    from errmgr.services import heartbeats, users
    from errmgr.tasks.app import context
    from errmgr.tasks.embedded import embedded_worker
    from errmgr_web.app import create_app
    from errmgr_web.gateway import gateway

    logs.configure()
    ctx = context()
    app = create_app(ctx)
    place = ctx.config.data_dir if ctx.database.is_sqlite else "PostgreSQL"
    click.echo(f"errmgr is running at {url}, with its data in {place}")
    if not users.has_admin(ctx):
        click.echo(f"Set up the admin with this one-time link: {url}{users.new_link(ctx)}")
    tune_process()
    heartbeats.start_web_beat(ctx)
    running = ExitStack()
    # A child of multiprocessing runs no atexit functions.
    multiprocessing.util.Finalize(None, running.close, exitpriority=0)
    if ctx.config.broker_url is None:
        running.enter_context(embedded_worker())
    if demo:
        from errmgr.demo import start_demo

        start_demo(ctx, url, click.echo)
    return gateway(app)


def _end_with_parent() -> None:
    """`kill -9` of `errmgr serve` must not leave a server behind that holds the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def tune_process() -> None:
    # A page gives up the GIL for every row that it reads. While the worker is busy, it waits this long each time.
    sys.setswitchinterval(0.001)
    # A batch makes many objects and few cycles. Those are statements, whose parameters may be large.
    gc.freeze()
    gc.set_threshold(10_000, 3, 3)
    gc.enable()
    if platform.libc_ver()[0] == "glibc":
        # With a heap for each thread, every thread would keep the memory of the largest request that it has seen.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        # Left to itself, glibc moves these two up to fit the largest request, and keeps that much for good.
        mallopt(_M_MMAP_THRESHOLD, 2 * 1024 * 1024)
        mallopt(_M_TRIM_THRESHOLD, 8 * 1024 * 1024)
