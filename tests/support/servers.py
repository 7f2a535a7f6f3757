"""Real PostgreSQL and Redis servers on loopback, for as long as the tests run."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must not skip its tests")
    pytest.skip(f"{what} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """Returns the check's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb") or missing("PostgreSQL")
    return Path(initdb).parent


@contextmanager
def postgres_server(durable=False, kept_in=None, port=None):
    """Yields the URL of its `postgres` database. With `kept_in`, the data stays in that folder for the next start."""
    programs, port = _postgres_programs(), port or free_port()
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with nullcontext(kept_in) if kept_in else tempfile.TemporaryDirectory(prefix="errmgr-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, "-D", "data", *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        if not Path(folder, "data").exists():
            run("initdb", "--no-sync", "--auth=trust", "--username=errmgr", "--encoding=UTF8", "--locale=C")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync={durable}"
        run("pg_ctl", "--wait", "--log=log", "-o", options, "start")
        try:
            yield f"postgresql://errmgr@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "--wait", "--mode=immediate", "stop")


@contextmanager
def redis_server(port=None):
    program, port = shutil.which("redis-server") or missing("Redis"), port or free_port()
    with tempfile.TemporaryDirectory(prefix="errmgr-redis-") as folder:
        command = [program, "--port", str(port), "--bind", "127.0.0.1", "--dir", folder, "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: listens(port))
                yield f"redis://127.0.0.1:{port}/0"
            finally:
                process.kill()
