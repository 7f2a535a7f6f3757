"""Each process says every few seconds that it is there, so that an absent worker shows on an idle system too."""

import os
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Literal
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from errmgr.config import Config
from errmgr.domain.problems import Unavailable
from errmgr.domain.text import printable
from errmgr.domain.times import HOUR, SECOND
from errmgr.services.context import Context
from errmgr.store import heartbeats
from errmgr.store.database import Database
from errmgr.store.errors import AnyRow

BEAT_SECONDS = 5
ABSENT_SECONDS = 30

Role = Literal["worker", "web"]

_last_beats: WeakKeyDictionary[Database, dict[Role, int]] = WeakKeyDictionary()


def beat(ctx: Context, role: Role = "worker") -> bool:
    """A worker's job, which never has more waiting."""
    now, beats = ctx.clock(), _last_beats.setdefault(ctx.database, {})
    last = beats.get(role)
    if last is not None and 0 <= now - last < BEAT_SECONDS * SECOND:
        return False
    beats[role] = now
    own = {"role": role, "host": printable(socket.gethostname()), "pid": os.getpid(), "version": release()}
    # The other jobs report a store that is down.
    with suppress(Unavailable), ctx.database.write() as conn:
        if last is None:
            heartbeats.forget_before(conn, now - HOUR)
        heartbeats.save(conn, **own, key_print=key_print(ctx.config, create=True), seen_at=now)
    return False


def start_web_beat(ctx: Context) -> None:
    """On a thread of its own, so that no request waits for the write."""

    def run() -> None:
        while not ctx.stopping.is_set():
            beat(ctx, "web")
            ctx.stopping.wait(2 * BEAT_SECONDS)

    threading.Thread(target=run, name="errmgr-heartbeat", daemon=True).start()


def running(conn: Connection, now: int) -> Sequence[AnyRow]:
    return heartbeats.since(conn, now - ABSENT_SECONDS * SECOND)


def workers_absent(ctx: Context) -> bool:
    with ctx.database.read() as conn:
        return not any(process.role == "worker" for process in running(conn, ctx.clock()))


def key_print(config: Config, *, create: bool = False) -> str | None:
    """The same wherever the secret key is the same. None where there is no key, or it cannot be read."""
    with suppress(OSError):
        if create or config.secret_key or (config.data_dir / "secret.key").exists():
            return config.secret("fingerprint")[:12]
    return None


@cache
def release() -> str:
    return version("errmgr")
