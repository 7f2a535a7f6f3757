"""Each step's pace, and which worker sends its retries."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from errmgr.store import tables as t
from errmgr.store.errors import AnyRow
from errmgr.store.retries import IS_QUEUED, IS_SENDING
from errmgr.store.sql import greatest
from errmgr.store.tables.retries import batches, lanes, retries

_LANES = select(lanes, t.flows.c.name.label("flow"), t.steps.c.name.label("step")).select_from(
    lanes.join(t.steps).join(t.flows)
)
_OF_LANE = select(retries.c.error_id).where(retries.c.step_id == lanes.c.step_id)
_BUSY = _LANES.where(_OF_LANE.where(IS_QUEUED).exists() | _OF_LANE.where(IS_SENDING).exists())


def busy(conn: Connection) -> Sequence[AnyRow]:
    """The lanes with retries to send, each with the names of its flow and step."""
    return conn.execute(_BUSY).all()


def get(conn: Connection, step_id: int) -> AnyRow | None:
    return conn.execute(_LANES.where(lanes.c.step_id == step_id)).first()


def change(conn: Connection, step_id: int, **values: object) -> None:
    conn.execute(update(lanes).where(lanes.c.step_id == step_id).values(values))


def first_batch(conn: Connection, step_id: int) -> AnyRow | None:
    """The batch whose turn it is."""
    line = select(retries.c.action_id).where(IS_QUEUED, retries.c.step_id == step_id)
    first = line.order_by(retries.c.rank, retries.c.action_id).limit(1).scalar_subquery()
    return conn.execute(select(batches).where(batches.c.action_id == first)).first()


def defer(conn: Connection, step_id: int, until: int) -> None:
    change(conn, step_id, next_at=greatest(conn, lanes.c.next_at, until))
