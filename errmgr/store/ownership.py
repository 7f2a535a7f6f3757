"""Which flow a thing belongs to."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, select

from errmgr.store import tables as t
from errmgr.store.sql import Condition, among, fetch_ids, unindexed

Kind = Literal["error", "event", "cause", "action", "rejected event"]

_AT_A_STEP = {"error": t.errors, "event": t.events, "cause": t.causes}
# An action on several flows names none.
_NAMING_A_FLOW = {"action": t.actions, "rejected event": t.rejects}


def within(conn: Connection, kind: Kind, ids: Collection[int], flows: Collection[str]) -> set[int]:
    """Those of the ids that belong to these flows."""
    owned: Condition
    if kind in _AT_A_STEP:
        table = _AT_A_STEP[kind]
        steps = select(t.steps.c.id).join(t.flows).where(among(conn, t.flows.c.name, flows))
        owned = unindexed(conn, table.c.step_id).in_(steps)
    else:
        table = _NAMING_A_FLOW[kind]
        owned = among(conn, unindexed(conn, table.c.flow), flows)
    return set(fetch_ids(conn, select(table.c.id).where(among(conn, table.c.id, ids), owned)))
