"""The rows of re-keying jobs."""

from collections.abc import Sequence

from sqlalchemy import Connection, Select, delete, func, insert, select, text, update

from errmgr.domain.resolution import AUTO_REASONS
from errmgr.store import tables as t
from errmgr.store.cohorts import WITH_PLACES
from errmgr.store.errors import AnyRow
from errmgr.store.tables.rekeying import old_keys, old_states, rekeys

_JOBS = select(rekeys, t.flows.c.name.label("flow")).join_from(rekeys, t.flows)
# Spelt as in the partial index, which a bound parameter would not match.
_RUNNING = _JOBS.where(text("phase <> 'done'")).order_by(rekeys.c.id)


def running(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(_RUNNING).all()


def get(conn: Connection, job_id: int) -> AnyRow | None:
    return conn.execute(_JOBS.where(rekeys.c.id == job_id)).first()


def of_flow(conn: Connection, flow: str, limit: int | None = None) -> Sequence[AnyRow]:
    """Newest first."""
    return conn.execute(_JOBS.where(t.flows.c.name == flow).order_by(rekeys.c.id.desc()).limit(limit)).all()


def add(conn: Connection, **values: object) -> None:
    conn.execute(insert(rekeys).values(after_key="", step_ids="[]", **values))


def change(conn: Connection, job_id: int, **values: object) -> None:
    conn.execute(update(rekeys).where(rekeys.c.id == job_id).values(turn=rekeys.c.turn + 1, **values))


def is_unchanged(conn: Connection, job: AnyRow) -> bool:
    return bool(conn.scalar(select(rekeys.c.turn).where(rekeys.c.id == job.id)) == job.turn)


def remove(conn: Connection, job_id: int) -> None:
    for table in (old_keys, old_states):
        conn.execute(delete(table).where(table.c.rekey_id == job_id))
    conn.execute(delete(rekeys).where(rekeys.c.id == job_id))


def settings_version(conn: Connection, flow: str) -> int:
    newest = select(func.max(t.flow_settings.c.id)).join_from(t.flow_settings, t.flows).where(t.flows.c.name == flow)
    return int(conn.scalar(newest) or 0)


def inbox_holds_older(conn: Connection, version: int) -> bool:
    return conn.scalar(select(t.inbox.c.id).where(t.inbox.c.settings_version < version).limit(1)) is not None


def standing_errors(conn: Connection, flow: str) -> tuple[int, int]:
    """From the tallies: at most how many errors the table has not caught up with, and a time before them all."""
    totals: Select[int, int] = select(func.sum(t.tallies.c["count"]), func.min(t.tallies.c.first_at))
    totals = totals.select_from(WITH_PLACES.join(t.tallies, t.tallies.c.cohort_id == t.cohorts.c.id))
    standing = t.flows.c.name == flow, t.tallies.c["count"] > 0, t.tallies.c.reason.not_in(AUTO_REASONS)
    count, first_at = conn.execute(totals.where(*standing)).one()
    return int(count or 0), first_at or 0


def forget_action(conn: Connection, action_id: int, error_ids: Sequence[int]) -> None:
    """Takes errors out of an action that is starting over."""
    linked = t.action_errors.c.action_id == action_id, t.action_errors.c.error_id.between(error_ids[0], error_ids[-1])
    gone = conn.execute(delete(t.action_errors).where(*linked)).rowcount
    conn.execute(update(t.actions).where(t.actions.c.id == action_id).values(changed=t.actions.c.changed - gone))


def describe_action(conn: Connection, action_id: int, detail: str) -> None:
    conn.execute(update(t.actions).where(t.actions.c.id == action_id).values(detail=detail))


def caught_of_action(conn: Connection, action_id: int) -> int:
    linked = t.action_errors.join(t.errors, t.errors.c.id == t.action_errors.c.error_id)
    caught = t.action_errors.c.action_id == action_id, t.errors.c.caught_by.is_not(None)
    return conn.execute(select(func.count()).select_from(linked).where(*caught)).scalar_one()
