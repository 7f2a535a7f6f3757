import subprocess
import sys
import textwrap
import uuid

import pytest

from errmgr.client import Client
from tests.support.product import Product


class Flow:
    """A flow of the test's own on the shared server, with a client."""

    def __init__(self, server, folder):
        self.server = server
        self.name = f"flow-{uuid.uuid4().hex[:8]}"
        self.folder = folder
        self.clients = []
        self.client = self.connect()
        self.step = self.client.step(self.name, "import")

    def connect(self, url=None, token=None, **options):
        options = {"spool_dir": self.folder / "spool", "exit_timeout": 0, **options}
        self.clients.append(Client(url or self.server.url, token or self.server.token, **options))
        return self.clients[-1]

    def stored(self, **wanted):
        """What the server has, oldest first, without a flush."""
        self.server.send({"flow": "marks", "step": "applied", "type": "ignored"})
        return self.server.api("GET", "/errors", flow=self.name, limit=1000, **wanted)["errors"][::-1]

    def errors(self, **wanted):
        assert self.client.flush()
        return self.stored(**wanted)

    def keys(self, **wanted):
        return sorted(error["traceKey"] for error in self.errors(**wanted))

    def whole(self, error):
        return self.server.api("GET", f"/errors/{error['id']}")

    def retry(self):
        return self.server.api("POST", "/errors/retry", {"filter": {"flow": self.name}})

    @property
    def env(self):
        spool = str(self.folder / "spool")
        own = {"ERRMGR_URL": self.server.url, "ERRMGR_TOKEN": self.server.token, "ERRMGR_SPOOL_DIR": spool}
        return self.server.env | own | {"FLOW": self.name}

    def script(self, source, **env):
        """Runs a pipeline in a process of its own, with `client` and `step` ready."""
        start = "import os\nfrom errmgr.client import Client\nFLOW = os.environ['FLOW']\n"
        start += "client = Client(exit_timeout=float(os.environ.get('PATIENCE', 20)))\n"
        start += "step = client.step(FLOW, 'import')\n"
        command = [sys.executable, "-c", start + textwrap.dedent(source)]
        return subprocess.run(command, env=self.env | env, capture_output=True, text=True, timeout=60)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Product(tmp_path_factory.mktemp("server"))
    try:
        server.serve()
        yield server
    finally:
        server.close()


@pytest.fixture
def make_flow(tmp_path):
    made = []

    def make(server):
        made.append(Flow(server, tmp_path))
        return made[-1]

    yield make
    for flow in made:
        for client in flow.clients:
            client.close()


@pytest.fixture
def flow(make_flow, shared_server):
    return make_flow(shared_server)
