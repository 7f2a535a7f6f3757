"""errmgr as its users run it: real processes, spoken to over HTTP."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.servers import eventually, free_port, listens


class Product:
    """One installation. `close` ends every process that it started."""

    def __init__(self, folder, database_url=None, broker_url=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("ERRMGR_", "CELERY_"))}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        self.env.update(
            ERRMGR_DATA_DIR=str(self.folder / "data"),
            ERRMGR_DATABASE_URL=database_url or "",
            ERRMGR_BROKER_URL=broker_url or "",
        )
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.http = requests.Session()
        self.http.trust_env = False
        self.token = None

    def run(self, *arguments, check=True):
        command = [sys.executable, "-m", "errmgr", *arguments]
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, check=check)

    def start(self, *arguments, module="errmgr"):
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", module, *arguments]
            self.processes.append(subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    def serve(self, *arguments):
        if self.token is None:
            self.token = self.run("token", "create", "--role", "admin", "--name", "tests").stdout.splitlines()[-1]
            self.http.headers["Authorization"] = f"Bearer {self.token}"
        eventually(lambda: not listens(self.port))  # The child of a killed server takes a moment to follow it.
        server = self.start("serve", "--port", str(self.port), *arguments)
        eventually(lambda: server.poll() is not None or self._is_healthy())
        assert server.poll() is None, self.log
        return server

    def _is_healthy(self):
        with suppress(requests.ConnectionError):
            return self.http.get(f"{self.url}/healthz", timeout=30).ok

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def setup_link(self):
        return re.findall(r"http://\S+/setup/\S+", self.log)[-1]

    def api(self, method, path, body=None, **query):
        reply = self.http.request(method, f"{self.url}/api/v1{path}", json=body, params=query, timeout=60)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def send(self, *events):
        return self.api("POST", "/events", list(events), wait="true")

    def total(self, **wanted):
        return self.api("GET", "/errors", limit=1, **wanted)["total"]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.http.close()
