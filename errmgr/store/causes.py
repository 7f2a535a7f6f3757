"""Reads causes, and changes what people have decided about them."""

from sqlalchemy import Connection, update

from errmgr.store.tables import causes


def end_mute(conn: Connection, action_id: int) -> None:
    conn.execute(
        update(causes).where(causes.c.mute_action_id == action_id).values(muted_until=None, mute_action_id=None)
    )
