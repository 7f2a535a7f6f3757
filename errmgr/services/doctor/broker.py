"""Redis. Events that producers publish to it are nowhere else until a worker has stored them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import redis
from celery import Celery

from errmgr.services.doctor.findings import Finding, cause

_TIMEOUT = {"socket_connect_timeout": 3, "socket_timeout": 3}


def examine(url: str | None) -> Iterator[Finding]:
    if url is None:
        yield Finding("ok", "broker", "None is set, so `errmgr serve` runs its own worker.")
        return
    try:
        info, config = _ask(url)
    except Exception as error:  # Each transport, and each way to misspell a URL, has errors of its own.
        fix = "Start Redis, or correct ERRMGR_BROKER_URL. Percent-encode any @, / or # in its password."
        yield Finding("fault", "broker", f"It cannot be reached: {cause(error, url)}", fix)
        return
    if "aof_enabled" not in info:
        fix = "See for yourself that it keeps messages through a restart, and evicts none."
        yield Finding("warning", "broker", "It answers, but its settings cannot be read.", fix)
    else:
        yield from list(_risks(info, config)) or [Finding("ok", "broker", "Redis is append-only, and evicts nothing.")]


def _ask(url: str) -> tuple[dict[str, Any], dict[str, Any]]:
    # Through Celery, so that the URL means what it means to the workers.
    with (
        Celery(broker=url, set_as_current=False) as app,
        app.connection_for_read(connect_timeout=3, transport_options=_TIMEOUT) as connection,
    ):
        connection.ensure_connection(max_retries=0)
        client = getattr(connection.default_channel, "client", None)
        info: dict[str, Any] = {}
        config: dict[str, Any] = {}
        if isinstance(client, redis.Redis):
            # Hosted servers often turn these commands off.
            with suppress(redis.ResponseError):
                info = client.info()
                config = cast("dict[str, Any]", client.config_get("appendfsync"))
        return info, config


def _risks(info: dict[str, Any], config: dict[str, Any]) -> Iterator[Finding]:
    if info.get("role") == "slave":
        yield Finding("fault", "broker", "This Redis is a replica.", "Point ERRMGR_BROKER_URL at the primary.")
    if not info["aof_enabled"]:
        text = "Redis is not append-only, so a restart loses events that producers published straight to it."
        yield Finding("warning", "broker", text, "Set `appendonly yes`. Events sent over HTTP are safe without it.")
    elif info.get("aof_last_write_status", "ok") != "ok":
        yield Finding("fault", "broker", "Redis cannot write its append-only file.", "Free some space on its disk.")
    elif config.get("appendfsync") == "no":
        text = "Redis never syncs its append-only file, so a power cut loses published events."
        yield Finding("warning", "broker", text, "Set `appendfsync always`, or `everysec` to risk one second.")
    # The queue has no expiry, so the volatile policies leave it alone.
    if (policy := str(info.get("maxmemory_policy"))).startswith("allkeys"):
        text = f"Redis's eviction policy is {policy}, which may drop the queue when memory runs short."
        yield Finding(
            "fault" if info.get("maxmemory") else "warning", "broker", text, "Set `maxmemory-policy noeviction`."
        )
