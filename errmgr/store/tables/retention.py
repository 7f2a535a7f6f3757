"""How far the expiry of old data has got."""

from sqlalchemy import Column, Table

from errmgr.store.tables.base import Int, counter, metadata

# One row, from the first time that anything is old.
retention = Table(
    "retention",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    # Rises with every piece of work. A worker's piece counts only if this has not moved since it was planned.
    counter("turn"),
    counter("due_at"),
    counter("sweep"),
    counter("after_id"),
    # The newest run that an expired event named. Later runs are young, whatever times their events gave.
    counter("run_id"),
)
