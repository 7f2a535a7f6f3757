"""Bugsink at its best: gunicorn and its snappea worker on SQLite, with quotas raised and `PHONEHOME` off.

A record's key is the event's fingerprint, so each record is one issue. Bugsink does not sync its commits to disk.
Its list is a page of HTML with 250 issues, and bulk resolve is that page's form.
"""

import json
import secrets
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlencode

import msgspec

from benchmarks.contenders.common import GUNICORN, Contender
from benchmarks.load import Server, median_read, timed
from benchmarks.processes import expect, finish, until

PAGE, RESOLVE_CALLS = 250, 20
SETTINGS = """
from bugsink.settings.default import *

SECRET_KEY = {secret!r}
ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES["default"]["NAME"] = "db.sqlite3"
DATABASES["snappea"]["NAME"] = "snappea.sqlite3"
SNAPPEA = dict(NUM_WORKERS=2, WAKEUP_CALLS_DIR={folder!r} + "/wakeup", STATS_RETENTION_MINUTES=0)
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
BUGSINK = dict(PHONEHOME=False, INGEST_STORE_BASE_DIR={folder!r} + "/ingestion")
for scope in ("", "PER_PROJECT_"):
    for period in ("5_MINUTES", "HOUR", "MONTH"):
        BUGSINK["MAX_EVENTS_" + scope + "PER_" + period] = 10**9
"""
SET_UP = """
import json
from django.contrib.auth import get_user_model
from django.test import Client
from projects.models import Project

project = Project.objects.create(name="bench", retention_max_event_count=10**9, alert_on_new_issue=False)
client = Client()
client.force_login(get_user_model().objects.create_superuser("bench"))
print(json.dumps([project.id, project.sentry_key.hex, client.cookies["sessionid"].value]))
"""


class Bugsink(Contender):
    name = "Bugsink 2.6"
    measures = ("single", "page", "search", "resolve", "memory")
    singles = 1_500

    def start(self):
        programs = self.install("bugsink==2.6.2", GUNICORN)
        settings = SETTINGS.format(secret=secrets.token_hex(32), folder=str(self.folder))
        (self.folder / "bugsink_conf.py").write_text(settings)
        env = self.environment(DJANGO_SETTINGS_MODULE="bugsink_conf", PYTHONPATH=str(self.folder))

        def manage(*arguments):
            return finish([programs / "bugsink-manage", *arguments], cwd=self.folder, env=env)

        manage("migrate", "snappea", "--database=snappea")
        manage("migrate")
        project, key, session = json.loads(manage("shell", "--command", SET_UP).splitlines()[-1])
        self._ingest, self._list = f"/api/{project}/envelope/", f"/issues/{project}/"
        self._sql = self.enter_context(closing(sqlite3.connect(self.folder / "db.sqlite3", timeout=60)))
        self.launch([programs / "bugsink-runsnappea"], env=env)
        port = self.gunicorn(programs, "bugsink.wsgi", env, workers=2, threads=1)
        csrf = secrets.token_hex(16)
        self.server = Server(port, {"X-Sentry-Auth": f"Sentry sentry_key={key}, sentry_version=7"})
        self._browser = Server(port, {"Cookie": f"sessionid={session}; csrftoken={csrf}", "X-CSRFToken": csrf})

    def event_request(self, event):
        key, event_id = event["record"]["id"], uuid.UUID(event["eventId"]).hex
        payload = {
            "event_id": event_id,
            "timestamp": datetime.now(UTC).isoformat(),
            "platform": "python",
            "fingerprint": [event["flow"], event["step"], key],
            # Its search reads only the type and the value.
            "exception": {"values": [{"type": event["code"], "value": f"{key}: {event['message']}"}]},
            "extra": {name: event[name] for name in ("flow", "step", "runId", "source", "record")},
        }
        envelope = msgspec.json.Encoder().encode_lines([{"event_id": event_id}, {"type": "event"}, payload])
        return self.server.request("POST", self._ingest, envelope, "application/x-sentry-envelope")

    def _number(self, query):
        return self._sql.execute(query).fetchall()[0][0]

    def wait_until_applied(self, sent):
        digested = "SELECT digested_event_count FROM projects_project"
        until("Bugsink to digest its events", lambda: self._number(digested) >= sent, 300)

    def open_count(self):
        return self._number("SELECT count(*) FROM issues_issue WHERE NOT is_resolved")

    def fill(self, workload, size):
        """Copies issues without events, which spares its list some work."""
        first = len(workload.keys) + 1
        changed = {
            "id": "lower(hex(randomblob(16)))",
            "digest_order": ":n",
            "calculated_value": ":key || substr(calculated_value, instr(calculated_value, ':'))",
            "last_seen": "datetime(last_seen, -:n || ' seconds')",
        }
        columns = [row[1] for row in self._sql.execute("PRAGMA table_info(issues_issue)")]
        values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
        with self._sql:
            self._sql.executemany(
                f"INSERT INTO issues_issue SELECT {values} FROM issues_issue WHERE rowid = 1",
                ({"n": n, "key": key} for n, key in enumerate(workload.new_keys(size - first + 1), first)),
            )
        self._sql.executescript("ANALYZE; PRAGMA wal_checkpoint(TRUNCATE)")

    def _read(self, target, issues):
        took, reply = median_read(self._browser, target)
        expect(f"The number of issues on {target}", reply.body.count(b'name="issue_ids[]"'), min(issues, PAGE))
        return took

    def first_page(self, size):
        return self._read(self._list, size)

    def search(self, text, matches):
        return self._read(f"{self._list}?q={text}", matches)

    def resolve(self):
        before = self.open_count()
        ids = [row[0] for row in self._sql.execute("SELECT id FROM issues_issue LIMIT ?", [PAGE * RESOLVE_CALLS])]
        forms = [
            urlencode({"action": "resolve", "issue_ids[]": ids[start : start + PAGE]}, doseq=True).encode()
            for start in range(0, len(ids), PAGE)
        ]
        kind = "application/x-www-form-urlencoded"
        seconds, _ = timed(lambda: [self._browser.ask("POST", self._list, form, kind) for form in forms])
        return seconds, min(before, len(ids))
