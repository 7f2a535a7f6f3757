"""errmgr with its default settings, in one of the set-ups that users run."""

import time
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlencode

import psycopg
import redis

from benchmarks.load import Server, timed
from benchmarks.processes import Failed, end, expect, until
from errmgr.config import Config
from errmgr.store import search_index
from errmgr.store.database import Database
from tests.support.product import Product
from tests.support.servers import listens, postgres_server, redis_server

WORKERS = {"sqlite": 0, "postgres-1": 1, "postgres-2": 2}
_LAST_IN_LINE = {"type": "ignored", "flow": "probe", "step": "probe"}


def api_path(path, **query):
    return f"/api/v1{path}?{urlencode(query)}".removesuffix("?")


class Installation:
    def __init__(self, product, workers):
        self.product = product
        self.database_url, self.broker_url = product.env["ERRMGR_DATABASE_URL"], product.env["ERRMGR_BROKER_URL"]
        self._serving = product.serve()
        for _ in range(workers):
            product.start("worker")
        self.server = Server(product.port, {"Authorization": f"Bearer {product.token}"})
        self.wait_until_applied()

    @property
    def pids(self):
        return [process.pid for process in self.product.processes if process.poll() is None]

    def api(self, method, path, body=b"", **query):
        reply = self.server.ask(method, api_path(path, **query), body)
        return reply.json() if reply.body else None

    def total(self, **wanted):
        return self.api("GET", "/errors", limit=1, **wanted)["total"]

    def events_request(self, events, **query):
        return self.server.request("POST", api_path("/events", **query), events)

    def send(self, events):
        expect("The list of rejected events", self.api("POST", "/events", events)["rejected"], [])
        self.wait_until_applied()

    def wait_until_applied(self):
        # A request that waits is answered with 200 once it and all before it are applied.
        target = api_path("/events", wait="true")
        until("events to be applied", lambda: self.server.ask("POST", target, _LAST_IN_LINE).status == 200, 1800)

    def wait_until_idle(self):
        """The search index is built once no events are waiting. Until then a search reads every error."""
        with closing(Database(Config(self.product.folder / "data", self.database_url or None).database())) as database:

            def is_indexed():
                with database.read() as conn:
                    return not search_index.is_behind(conn)

            until("the search index", is_indexed, 600, pause=0.5)
        time.sleep(2)  # For SQLite's log to be emptied.

    def restart(self):
        """Returns the seconds from the start of `errmgr serve` to its first answer."""
        end(self._serving)

        def start():
            self._serving = self.product.start("serve", "--port", str(self.server.port))
            until("errmgr serve", lambda: self._serving.poll() or listens(self.server.port), 60, pause=0.005)
            self.server.ask("GET", "/healthz")

        return timed(start)[0]

    def disk_bytes(self):
        """SQLite's files with its log, or PostgreSQL's database without the log that the whole server shares."""
        if self.database_url:
            with psycopg.connect(self.database_url) as conn:
                return conn.execute("SELECT pg_database_size(current_database())").fetchone()[0]
        return sum(path.stat().st_size for path in (self.product.folder / "data").rglob("*"))


@contextmanager
def installed(folder, setup="sqlite", keep=False):
    """With `keep`, PostgreSQL's data goes in the folder too."""
    with ExitStack() as stack:
        database_url = broker_url = None
        if WORKERS[setup]:
            (folder / "postgres").mkdir(exist_ok=True)
            database_url = stack.enter_context(postgres_server(True, folder / "postgres" if keep else None))
            broker_url = stack.enter_context(redis_server())
            with redis.from_url(broker_url) as broker:
                broker.config_set("appendonly", "yes")
        product = Product(folder, database_url, broker_url)
        stack.callback(product.close)
        stack.callback(lambda: [end(process) for process in product.processes])
        try:
            yield Installation(product, WORKERS[setup])
        except (Failed, ConnectionError) as error:
            raise Failed(f"{error}\nThe end of errmgr's log:\n{product.log[-3000:]}") from error
