"""Notes, which are actions of the kind "note"."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, tuple_

from errmgr.store.errors import AnyRow
from errmgr.store.tables import action_errors, actions, errors, events


def on_error(conn: Connection, error_id: int, limit: int) -> Sequence[AnyRow] | None:
    """The newest notes on this error and on the earlier ones in its run of failures. None if there is no such error."""
    about = events.c["step_id", "lookup_key", "record_key", "child", "occurred_at"]
    found = select(*about, errors.c.failing_since).join_from(errors, events, errors.c.id == events.c.id)
    error = conn.execute(found.where(errors.c.id == error_id)).first()
    if error is None:
        return None
    noted = action_errors.c.error_id == error_id
    if error.lookup_key is not None:
        # The index alone gives the record's events, which may be very many. Only those with an action are read.
        in_run = select(events.c.id).where(
            events.c.lookup_key == error.lookup_key,
            events.c.step_id == error.step_id,
            events.c.occurred_at.between(min(error.failing_since, error.occurred_at), error.occurred_at),
            tuple_(events.c.occurred_at, events.c.id) <= (error.occurred_at, error_id),
        )
        its = events.alias()
        alike = select(1).where(
            its.c.id == action_errors.c.error_id, its.c.record_key == error.record_key, its.c.child == error.child
        )
        noted = action_errors.c.error_id.in_(in_run) & alike.exists()
    # A note on several errors of the run counts as this error's own, if this is one of them.
    on_this = func.max(action_errors.c.error_id).filter(action_errors.c.error_id == error_id)
    links = select(action_errors.c.action_id, func.coalesce(on_this, func.max(action_errors.c.error_id)).label("on"))
    linked = links.where(noted).group_by(action_errors.c.action_id).subquery()
    query = select(actions, linked.c.on).join_from(linked, actions, actions.c.id == linked.c.action_id)
    standing = actions.c.kind == "note", actions.c.undone_at.is_(None)
    return conn.execute(query.where(*standing).order_by(actions.c.id.desc()).limit(limit)).all()
