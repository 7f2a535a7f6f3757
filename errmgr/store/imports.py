"""What an import needs to know about the rows that are stored already."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from errmgr.store import runs
from errmgr.store import tables as t
from errmgr.store.sql import among, rows_by_digest
from errmgr.store.tables import events, rejects


def ids_by_fingerprint(conn: Connection, fingerprints: Collection[bytes]) -> dict[bytes, int]:
    return {key: id_ for key, (id_,) in rows_by_digest(conn, events.c.fingerprint, fingerprints, ["id"]).items()}


def originals(conn: Connection, ids: Collection[int]) -> set[tuple[int, str, str, int, str]]:
    """The id, flow, step, time and message of these events, by which a download's rows are known in their own store."""
    if not ids:
        return set()
    columns = events.c.id, t.flows.c.name, t.steps.c.name, events.c.occurred_at, func.coalesce(events.c.message, "")
    source = t.steps.join(t.flows).join(events, events.c.step_id == t.steps.c.id)
    rows = conn.execute(select(*columns).select_from(source).where(among(conn, events.c.id, ids)))
    return {(id_, flow, step, at, message) for id_, flow, step, at, message in rows}


def newest_reject(conn: Connection) -> int:
    return conn.scalar(select(func.max(rejects.c.id))) or 0


def kept_rejects(conn: Connection, reasons: Collection[str], up_to: int) -> set[tuple[str, bytes]]:
    query = select(rejects.c.reason, rejects.c.body).where(
        rejects.c.id <= up_to, among(conn, rejects.c.reason, reasons)
    )
    return {(reason, body) for reason, body in conn.execute(query)}


def run_start(conn: Connection, flow: str, step: str, run: str) -> int | None:
    query = select(t.runs.c.first_at).select_from(t.runs.join(t.steps).join(t.flows))
    query = query.where(t.flows.c.name == flow, t.steps.c.name == step, t.runs.c.id.in_(runs.named(run)))
    first_at: int | None = conn.scalar(query)
    return first_at
