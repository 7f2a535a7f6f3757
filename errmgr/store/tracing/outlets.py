"""Where each flow's item events are published, and how far that has got."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, func, select, update

from errmgr.store.errors import AnyRow
from errmgr.store.sql import upsert
from errmgr.store.tables import flows
from errmgr.store.tables.tracing import item_events
from errmgr.store.tables.tracing import item_outlets as outlets

_UNSENT = item_events.c.flow_id == outlets.c.flow_id, item_events.c.id > outlets.c.sent_id
_DUE = select(outlets.c.flow_id).where(outlets.c.due_at <= bindparam("now"), select(1).where(*_UNSENT).exists())


def due(conn: Connection, now: int) -> Sequence[int]:
    return conn.scalars(_DUE, {"now": now}).all()


def get(conn: Connection, flow_id: int) -> AnyRow | None:
    return conn.execute(select(outlets).where(outlets.c.flow_id == flow_id)).first()


def listed(conn: Connection, most_counted: int) -> Sequence[AnyRow]:
    """Each with its flow's name and how many events are waiting."""
    unsent = select(item_events.c.id).where(*_UNSENT).correlate(outlets).limit(most_counted).subquery()
    waiting = select(func.count()).select_from(unsent).scalar_subquery()
    query = select(outlets, flows.c.name.label("flow"), waiting.label("waiting")).join(flows)
    return conn.execute(query.order_by(flows.c.name)).all()


def save(conn: Connection, flow_id: int, destination: str, start: int) -> None:
    """A new outlet begins after the event `start`. One that is changed goes on from where it was, and at once."""
    fresh = {"destination": destination, "holder": None, "due_at": 0, "failures": 0, "problem": None}
    add = upsert(conn, outlets).values(flow_id=flow_id, sent_id=start, **fresh)
    conn.execute(add.on_conflict_do_update(index_elements=["flow_id"], set_=fresh))


def change(conn: Connection, flow_id: int, **values: object) -> None:
    conn.execute(update(outlets).where(outlets.c.flow_id == flow_id).values(values))


def remove(conn: Connection, flow_id: int) -> bool:
    return conn.execute(delete(outlets).where(outlets.c.flow_id == flow_id)).rowcount > 0
