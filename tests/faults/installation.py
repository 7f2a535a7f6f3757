"""One installation, whose processes are started again when they end, as a supervisor would."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import redis

from errmgr.config import Config
from tests.support.product import Product
from tests.support.servers import eventually, free_port, listens, missing, postgres_server

ROOT = Path(__file__).parents[2]


class Service:
    """A command in a session of its own. Signals go to its whole group."""

    def __init__(self, name, command, product):
        self.name, self._command, self._product = name, command, product
        self.process = None
        self.paused = False

    def keep_running(self):
        if self.paused or (self.process and self.process.poll() is None):
            return
        self.signal(signal.SIGKILL)  # Any children that it left behind.
        with (self._product.folder / f"{self.name}.log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._product.env, cwd=ROOT, stdout=log, stderr=log, start_new_session=True
            )

    def signal(self, number):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)


class Installation:
    def __init__(self, folder, setup, workers=2):
        self.folder, self.has_servers = Path(folder), setup == "servers"
        self._closing, self._postgres, self._leaving = ExitStack(), ExitStack(), threading.Event()
        self._postgres_port, self._redis_port = free_port(), free_port()
        self._worker_count = workers if self.has_servers else 0
        self.database_url = self.broker_url = self.redis = None
        self.services = []

    def __enter__(self):
        with self._closing as closing:
            if self.has_servers:
                self._postgres_folder = closing.enter_context(tempfile.TemporaryDirectory(prefix="errmgr-postgres-"))
                closing.push(self._postgres)
                self.start_postgres()
                self.broker_url = f"redis://127.0.0.1:{self._redis_port}/0"
            self.product = Product(self.folder, self.database_url, self.broker_url)
            self.trap = self.folder / "trap"
            self.product.env["FAULTS_TRAP"] = str(self.trap)
            closing.callback(self._close)
            self._start_services()
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *_):
        self._closing.close()

    def _start_services(self):
        product, launch = self.product, [sys.executable, "-m", "tests.faults.launcher"]
        product.token = product.run("token", "create", "--role", "admin").stdout.splitlines()[-1]
        product.http.headers["Authorization"] = f"Bearer {product.token}"
        self.server = Service("server", [*launch, "serve", "--port", str(product.port)], product)
        self.workers = [Service(f"worker{n}", [*launch, "worker"], product) for n in range(self._worker_count)]
        self.services = [self.server, *self.workers]
        if self.has_servers:
            program = shutil.which("redis-server") or missing("Redis")
            options = f"--port {self._redis_port} --bind 127.0.0.1 --appendonly yes --appendfsync always"
            self.redis = Service("redis", [program, *options.split(), "--dir", str(self.folder)], product)
            self.services.insert(0, self.redis)
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()
        eventually(lambda: listens(product.port) and all(service.process for service in self.services), 90)

    def _supervise(self):
        while not self._leaving.wait(0.1):
            for service in self.services:
                service.keep_running()

    def _close(self):
        self._leaving.set()
        if self.services:
            self._supervisor.join()
        for service in self.services:
            service.signal(signal.SIGKILL)
            if service.process:
                service.process.wait()
        self.product.close()

    @property
    def config(self):
        return Config(self.folder / "data", self.database_url)

    def start_postgres(self):
        server = postgres_server(kept_in=self._postgres_folder, port=self._postgres_port)
        self.database_url = self._postgres.enter_context(server)

    def stop_postgres(self):
        """With no checkpoint, as in a crash."""
        with suppress(subprocess.CalledProcessError):  # A full disk may have stopped it already.
            self._postgres.close()

    def wait_for_redeliveries(self):
        """A message that has been stored, and not acknowledged, could still be doubled."""
        if self.has_servers:
            with redis.Redis.from_url(self.broker_url) as client:
                eventually(lambda: not client.exists("errmgr", "errmgr:unacked"), 60)

    def spring(self, point, name):
        """Sets a trap, and returns the service that walked into it, with the process that it had then."""
        running = {service.process.pid: (service, service.process) for service in self.services}

        def sprung():
            running.update({service.process.pid: (service, service.process) for service in self.services})
            return next(self.folder.glob("sprung-*"), None)

        self.trap.write_text(f"{point} {name}")
        mark = eventually(sprung, 60)
        mark.unlink()
        return running[int(mark.name.removeprefix("sprung-"))]

    @contextmanager
    def full_disk(self):
        """The store's processes can write to no file. The real disk is left alone."""
        if self.has_servers:
            leader = int(Path(self._postgres_folder, "data", "postmaster.pid").read_text().split()[0])
        else:
            leader = self.server.process.pid
        _limit_files(leader, 1)
        yield
        if self.has_servers:
            # PostgreSQL stops itself when it cannot write its log.
            self.stop_postgres()
            self.start_postgres()
        else:
            _limit_files(leader, "unlimited")


def _limit_files(leader, size):
    process = psutil.Process(leader)
    # As the processes' owner, since root in a container may not set the limits of another user's.
    owner = {"user": process.uids().real, "group": process.gids().real} if os.geteuid() == 0 else {}
    for member in (process, *process.children(recursive=True)):
        command = ["prlimit", f"--pid={member.pid}", f"--fsize={size}:"]
        subprocess.run(command, check=member is process, stderr=subprocess.DEVNULL, cwd="/", **owner)
