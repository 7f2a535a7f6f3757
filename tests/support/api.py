"""The API inside the test's own process, with the worker's job done on demand."""

import json
from functools import cache, partial
from unittest.mock import patch

from flask import Flask
from jinja2 import MemcachedBytecodeCache
from werkzeug.routing import Rule

from errmgr.services import tokens
from errmgr.services.work import do_waiting_work
from errmgr_web.app import create_app

START = 1_798_761_600  # 2027-01-01, in seconds.


class Clock:
    """Stands a day after START, and moves a little at each look."""

    def __init__(self):
        self.now = (START + 86_400) * 1_000_000

    def __call__(self):
        self.now += 1
        return self.now

    def advance(self, seconds):
        self.now += int(seconds * 1_000_000)


def error(key=None, at=None, **fields):
    """An error about the record with the id `key`, `at` seconds after START."""
    event = {"flow": "shop", "step": "import", "message": "It failed"}
    if key is not None:
        event["record"] = {"id": key}
    if at is not None:
        event["occurredAt"] = START + at
    return event | fields


def success(key=None, at=None, **fields):
    return error(key, at, **{"type": "success", "message": None, **fields})


class _LazyRule(Rule):
    def _compile_builder(self, append_unknown=True):
        compiled = cache(partial(super()._compile_builder, append_unknown))
        return lambda *args, **values: compiled()(*args, **values)


class _CompiledTemplates(dict):
    set = dict.__setitem__


_TEMPLATES = MemcachedBytecodeCache(_CompiledTemplates())


def _quick_app(ctx):
    """Compiling every route and template anew would take a third of a test's time."""
    with patch.object(Flask, "url_rule_class", _LazyRule):
        app = create_app(ctx)
    app.jinja_env.bytecode_cache = _TEMPLATES
    return app


class Api:
    def __init__(self, ctx, token=None):
        self.ctx = ctx
        self.app = _quick_app(ctx)
        self.client = self.app.test_client()
        self.token = token or tokens.create_token(ctx, "admin", "tests", "tests")[1]

    def request(self, method, path, body=None, *, data=None, headers=None, token=None, **query):
        """The reply, whatever its status."""
        return self.client.open(
            f"/api/v1{path}",
            method=method,
            data=data if body is None else json.dumps(body),
            query_string=query,
            headers={"Authorization": f"Bearer {token or self.token}", **(headers or {})},
        )

    def call(self, method, path, body=None, **options):
        """The JSON of a reply that must be a success."""
        reply = self.request(method, path, body, **options)
        assert reply.status_code < 300, reply.text
        return reply.json if reply.data else None

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def configure(self, flow="shop", **settings):
        return self.call("PUT", f"/flows/{flow}", settings)

    def work(self):
        do_waiting_work(self.ctx)

    def send(self, *events):
        receipt = self.post("/events", list(events))
        self.work()
        return receipt

    def errors(self, **wanted):
        return self.get("/errors", limit=1000, **wanted)["errors"]

    def open_keys(self, **wanted):
        return sorted((found["traceKey"] for found in self.errors(**wanted)), key=str)
