"""The store registry."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, insert, select, update

from errmgr.domain.data_sets import Store
from errmgr.store.sql import Condition, contains
from errmgr.store.tables import flow_settings, flows
from errmgr.store.tables.tracing import stores


def registered(conn: Connection, at: int | None = None) -> list[Store]:
    """As they were at that time. By default, as they are now."""
    held: Condition = stores.c.ended_at.is_(None)
    if at is not None:
        held = (stores.c.saved_at <= at) & (held | (stores.c.ended_at > at))
    rows = conn.execute(select(*stores.c["kind", "data_set", "workflow", "name"]).where(held))
    return sorted((Store(**row._asdict()) for row in rows), key=lambda store: store.name.casefold())


def changes(conn: Connection, since: int) -> list[int]:
    """When the registry has changed since then, in order."""
    rows = conn.execute(
        select(stores.c.saved_at, stores.c.ended_at).where(func.coalesce(stores.c.ended_at, stores.c.saved_at) > since)
    )
    return sorted({at for row in rows for at in row if at is not None})


def end(conn: Connection, name: str, now: int) -> bool:
    present = stores.c.name == name, stores.c.ended_at.is_(None)
    return conn.execute(update(stores).where(*present).values(ended_at=now)).rowcount > 0


def save(conn: Connection, store: Store, now: int) -> None:
    end(conn, store.name, now)
    values = {"name": store.name, "kind": store.kind, "data_set": store.data_set, "workflow": store.workflow}
    conn.execute(insert(stores).values(**values, saved_at=now))


def settings_with_data_sets(conn: Connection) -> Sequence[tuple[str, str]]:
    """The names and present settings of the flows that may have a data set."""
    newest = select(func.max(flow_settings.c.id)).group_by(flow_settings.c.flow_id)
    query = select(flows.c.name, flow_settings.c.settings).join_from(flow_settings, flows).order_by(flows.c.name)
    query = query.where(flow_settings.c.id.in_(newest), contains(conn, flow_settings.c.settings, '"dataSet":"'))
    return [(name, settings) for name, settings in conn.execute(query)]
