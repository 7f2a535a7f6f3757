"""Alerta at its best: gunicorn, PgBouncer and a durable PostgreSQL with C collation, with sign-in and plug-ins off.

A record's key is the alert's resource, so a second error about a record is a duplicate of its alert.
"""

import os
import shutil
from urllib.parse import urlsplit

import msgspec
import psutil
import psycopg

from benchmarks.contenders.common import GUNICORN, Contender
from benchmarks.load import Server, median_read, timed
from benchmarks.processes import expect, program, scratch
from tests.support.servers import free_port, postgres_server

RESOLVE_CALLS = 5
PGBOUNCER = """
[databases]
postgres = host=127.0.0.1 port={database_port} user=errmgr
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
server_reset_query =
log_connections = 0
log_disconnections = 0
"""


class Alerta(Contender):
    name = "Alerta 9.1"
    measures = ("single", "page", "search", "resolve", "memory")
    singles = 5_000

    def start(self):
        pgbouncer = program("pgbouncer")
        # The `postgres` extra is this driver's source, which would need a compiler.
        programs = self.install("alerta-server==9.1.0", "psycopg2-binary==2.9.13", GUNICORN)
        url = self.enter_context(postgres_server(durable=True))
        self._sql = self.enter_context(psycopg.connect(url, autocommit=True))
        self.pids.append(psutil.Process(self._sql.info.backend_pid).ppid())
        pooled = f"postgres://errmgr@127.0.0.1:{self._pool(pgbouncer, urlsplit(url).port)}/postgres?sslmode=disable"
        settings = self.folder / "alertad.conf"
        settings.write_text("PLUGINS = []\n")
        env = self.environment(ALERTA_SVR_CONF_FILE=str(settings), DATABASE_URL=pooled)
        self.server = Server(self.gunicorn(programs, "alerta:create_app()", env, workers=4, threads=1), {})

    def _pool(self, pgbouncer, database_port):
        folder, port = self.enter_context(scratch()), free_port()
        (folder / "pgbouncer.ini").write_text(PGBOUNCER.format(database_port=database_port, port=port))
        # PgBouncer refuses to run as root.
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        self.launch([pgbouncer, "pgbouncer.ini"], port, folder, user=user)
        return port

    def event_request(self, event):
        alert = {
            "resource": event["record"]["id"],
            "event": event["step"],
            "environment": "Production",
            "severity": "major",
            "service": [event["flow"]],
            "value": event["code"],
            "text": event["message"],
            "origin": event["source"],
            "attributes": {"runId": event["runId"], "eventId": event["eventId"]},
            "rawData": msgspec.json.encode(event["record"]).decode(),
        }
        return self.server.request("POST", "/alert", alert)

    def open_count(self):
        return self.server.ask("GET", "/alerts/count?status=open").json()["total"]

    def fill(self, workload, size):
        keys = workload.new_keys(size - len(workload.keys))
        self._sql.execute(
            """
            INSERT INTO alerts
            SELECT copy.*
            FROM (SELECT alerts AS real FROM alerts ORDER BY duplicate_count LIMIT 1) AS one,
                unnest(%s::text[]) WITH ORDINALITY AS keys (key, n),
                jsonb_populate_record(real, jsonb_build_object(
                    'id', gen_random_uuid(), 'resource', key,
                    'last_receive_time', (real).last_receive_time - n * interval '1 ms'
                )) AS copy
            """,
            [keys],
        )
        self._sql.execute("VACUUM ANALYZE alerts")
        self._sql.execute("CHECKPOINT")

    def first_page(self, size):
        took, reply = median_read(self.server, "/alerts?status=open")
        expect("The first page's total", reply.json()["total"], size)
        return took

    def search(self, text, matches):
        took, reply = median_read(self.server, f"/alerts?status=open&resource=~{text}")
        expect(f"The number of matches for {text}", reply.json()["total"], matches)
        return took

    def resolve(self):
        def close():
            """One call changes at most 1,000 alerts."""
            return self.server.ask("PUT", "/_bulk/alerts/status?status=open", {"status": "closed"}).json()["count"]

        calls = max(1, min(RESOLVE_CALLS, self.open_count() // 2000))
        return timed(lambda: sum(close() for _ in range(calls)))
