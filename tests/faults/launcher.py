"""Runs an errmgr command with traps in it, so that the product needs no fault hooks.

The harness sets a trap by writing `POINT SIGNAL` to the file that FAULTS_TRAP names. The first process to reach that
point renames the file to `sprung-GROUP`, and sends the signal to its own process group.
"""

import os
import signal
import time
from pathlib import Path

from kombu.transport import virtual
from sqlalchemy import Engine, Pool, event

RAISES_IN_PREPARING = "faults: raise while preparing"
RAISES_IN_STORING = "faults: raise while storing"
KILLS = "faults: kill"

# A transaction is known by what it writes.
TRANSACTIONS = {
    "accept": "INSERT INTO inbox ",
    "claim": "INSERT INTO inbox_claims ",
    "apply": "DELETE FROM inbox ",
    "retry": "UPDATE retries ",
    "message": "INSERT INTO stored_messages ",
}


def reach(point):
    trap = Path(os.environ["FAULTS_TRAP"])
    try:
        wanted, name = trap.read_text().split()
        if wanted != point:
            return
        trap.rename(trap.with_name(f"sprung-{os.getpgrp()}"))
    except (FileNotFoundError, ValueError):
        return
    os.killpg(0, signal.Signals[name])
    time.sleep(1)  # The signal arrives while the work is still in hand.


def trap_commits():
    @event.listens_for(Engine, "before_cursor_execute")
    def note(conn, _cursor, statement, *_):
        for name, start in TRANSACTIONS.items():
            if start in statement:
                conn.info.setdefault("wrote", set()).add(name)

    @event.listens_for(Engine, "commit")
    def before(conn):
        conn.info["committed"] = conn.info.pop("wrote", ())
        for name in conn.info["committed"]:
            reach(f"before-{name}")

    @event.listens_for(Pool, "checkin")
    def after(_connection, record):
        record.info.pop("wrote", None)
        for name in record.info.pop("committed", ()):
            reach(f"after-{name}")


def trap_events():
    from errmgr.services import applying, preparing

    title, store, deliver = preparing.cause_title, applying.store_arrivals, virtual.Transport._deliver

    def trapped_title(message, *rest):
        if message == KILLS:
            os.killpg(0, signal.SIGKILL)
        if message == RAISES_IN_PREPARING:
            raise RuntimeError(message)
        reach("preparing")
        return title(message, *rest)

    def trapped_store(conn, arrivals, *rest):
        stored = store(conn, arrivals, *rest)
        if any(arrival.event.message == RAISES_IN_STORING for arrival in arrivals):
            raise RuntimeError(RAISES_IN_STORING)
        return stored

    def trapped_deliver(transport, message, queue):
        if (message.get("headers") or {}).get("task") == "errmgr.ingest":
            reach("taken")
        return deliver(transport, message, queue)

    preparing.cause_title, applying.store_arrivals = trapped_title, trapped_store
    virtual.Transport._deliver = trapped_deliver


# multiprocessing imports this module again, under the second name, in a child that it spawns.
if __name__ in ("__main__", "__mp_main__"):
    trap_commits()
    trap_events()

if __name__ == "__main__":
    from errmgr.cli import main

    main(prog_name="errmgr")
