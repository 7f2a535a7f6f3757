"""Commands that keep running: the server and the worker."""

import errno
import os
import socket
import sys
import time
from functools import partial

import click

from errmgr.cli.common import DEFAULT_PORT

# Made as they are needed. Most of them would be waiting: for a slow sender, or for events to be applied.
THREADS = 64
STOP_SECONDS = 30


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one."
)
@click.option("--demo", is_flag=True, help="On a first start, run an example flow.")
def serve(host: str, port: int, demo: bool) -> None:
    """Run the dashboard and the API. With no broker set, also run a worker."""
    from granian.constants import HTTPModes, Interfaces
    from granian.log import LogLevels
    from granian.server import Server, mp

    from errmgr import logs
    from errmgr.cli.processes import start_server

    logs.configure()
    if sys.platform == "linux":
        # A child that is started afresh costs 30 MB more: it shares no memory, and brings a third process along.
        mp.WorkerProcess._spawn_method = "fork"
    address, port = _free_address(host, port)
    server = Server(
        "errmgr",
        address,
        port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        blocking_threads=THREADS,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"level": "ERROR"}}},
    )
    server.serve(target_loader=partial(start_server, _url(host, port), demo), wrap_loader=False)


@click.command()
def worker() -> None:
    """Run a Celery worker."""
    from errmgr.cli.processes import tune_process
    from errmgr.tasks.app import app, context

    context()
    tune_process()
    app.worker_main(["worker", "--without-mingle", "--without-gossip", "--hostname", f"errmgr{os.getpid()}@%h"])


def _free_address(host: str, port: int, tries: int = 10) -> tuple[str, int]:
    """Granian would share a port with a server that is running already, and each would get half of the requests."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]  # type: ignore[no-any-return]
    except (OSError, ValueError) as error:
        if tries and getattr(error, "errno", None) == errno.EADDRINUSE:
            time.sleep(0.1)  # The child of a server that has just been killed takes a moment to follow it.
            return _free_address(host, port, tries - 1)
        raise click.ClickException(f"Cannot listen on {host}, port {port}: {error}") from None


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
