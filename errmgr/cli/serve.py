"""Commands that keep running: the server and the worker."""

import gc
import os
import signal
import sys
from contextlib import ExitStack

import click

from errmgr.cli.common import DEFAULT_PORT

THREADS = 16


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one."
)
@click.option("--demo", is_flag=True, help="On a first start, run an example flow.")
def serve(host: str, port: int, demo: bool) -> None:
    """Run the dashboard and the API. With no broker set, also run a worker."""
    from waitress.server import create_server

    from errmgr import logs
    from errmgr.domain.bodies import MAX_REQUEST_BYTES
    from errmgr.services import heartbeats, users
    from errmgr.tasks.app import context
    from errmgr.tasks.embedded import embedded_worker
    from errmgr_web.app import create_app

    logs.configure()
    ctx = context()
    try:
        server = create_server(
            create_app(ctx),
            host=host,
            port=port,
            threads=THREADS,
            ident="errmgr",
            connection_limit=500,
            asyncore_use_poll=True,
            recv_bytes=256 * 1024,
            inbuf_overflow=4 * 1024 * 1024,
            # Past the API's own limit, so that the API can answer in JSON and name it.
            max_request_body_size=32 * MAX_REQUEST_BYTES,
        )
    except (OSError, ValueError) as error:
        raise click.ClickException(f"Cannot listen on {host}, port {port}: {error}") from None

    url = _url(host, port or int(getattr(server, "effective_port", 0)))
    click.echo(f"errmgr is running at {url}, with its data in {ctx.config.data_dir}")
    if not users.has_admin(ctx):
        click.echo(f"Set up the admin with this one-time link: {url}{users.new_link(ctx)}")

    heartbeats.start_web_beat(ctx)
    _tune_interpreter()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as running:
        if ctx.config.broker_url is None:
            running.enter_context(embedded_worker())
        if demo:
            from errmgr.demo import start_demo

            start_demo(ctx, url, click.echo)
        server.run()


@click.command()
def worker() -> None:
    """Run a Celery worker."""
    from errmgr.tasks.app import app, context

    context()
    _tune_interpreter()
    app.worker_main(["worker", "--without-mingle", "--without-gossip", "--hostname", f"errmgr{os.getpid()}@%h"])


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _tune_interpreter() -> None:
    # A page gives up the GIL for every row that it reads. While the worker is busy, it waits this long each time.
    sys.setswitchinterval(0.0005)
    # A batch makes many objects and no cycles, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
