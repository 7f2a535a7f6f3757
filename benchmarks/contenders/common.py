"""What every contender has, and how the peers are installed."""

import hashlib
import os
import sys
from contextlib import ExitStack

from benchmarks.processes import finish, running, say
from tests.support.servers import free_port

GUNICORN = "gunicorn==26.2.0"


class Contender(ExitStack):
    """Leaving it stops all that `start` started.

    A contender has `start`, `event_request` and `open_count`. Those that take part in the other measures also have
    `batch_request`, or `fill`, `first_page`, `search` and `resolve`.
    """

    name = ""
    measures = ()
    singles = 0
    """How many single events keep it busy for 10 to 20 seconds."""

    def __init__(self, folder, cache):
        super().__init__()
        self.folder, self._cache = folder, cache
        self.pids = []
        self.server = None

    def wait_until_applied(self, sent):
        """Nothing to wait for, where the reply comes after the work."""

    def install(self, *requirements):
        """Returns the `bin` folder of a virtual environment that has them, made on first use."""
        digest = hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:8]
        venv = self._cache / f"{type(self).__name__.lower()}-{digest}"
        if not (venv / "installed").exists():
            say(f"Installing {' '.join(requirements)} in {venv}")
            finish([sys.executable, "-m", "venv", "--clear", venv])
            finish([venv / "bin/python", "-m", "pip", "install", "--quiet", *requirements])
            (venv / "installed").touch()
        return venv / "bin"

    def environment(self, **settings):
        # Nothing of the caller's may point a peer at another database or at an error tracker.
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8", **settings}

    def launch(self, command, port=None, folder=None, **options):
        self.pids.append(self.enter_context(running(command, folder or self.folder, port, **options)))

    def gunicorn(self, programs, app, env, workers, threads):
        port = free_port()
        options = f"--bind 127.0.0.1:{port} --workers {workers} --threads {threads} --timeout 300 --preload"
        self.launch([programs / "gunicorn", *options.split(), app], port, env=env)
        return port
