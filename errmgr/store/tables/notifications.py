"""Notification channels and rules, what has been noticed so far, and the outbox."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Table, Text

from errmgr.store.tables.base import Int, counter, metadata, numbered, owner, partial, required


def _key(name: str, table: str) -> Column[int]:
    return Column(name, Int, ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True, autoincrement=False)


channels = numbered(
    "channels",
    required("name", Text, unique=True),
    required("service", Text),
    required("url", Text),
    required("personal", Boolean),
    Column("last_at", Int),
    Column("last_problem", Text),
)

# One row, from the first channel on: how far the workers have read.
lookout = Table(
    "lookout",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    # Rises with every look and every change of settings. A look is saved only over the turn that it read.
    counter("turn"),
    counter("mark"),
    counter("cause_id"),
    counter("action_id"),
    counter("due_at"),
    counter("surveyed_at"),
    required("public_url", Text),
)

watched_flows = Table(
    "watched_flows",
    metadata,
    _key("flow_id", "flows"),
    required("settings", Text),
    required("state", Text),
)

notification_rules = Table(
    "notification_rules",
    metadata,
    _key("flow_id", "flows"),
    _key("channel_id", "channels"),
    required("topics", Text),
)

recipients = Table(
    "recipients",
    metadata,
    _key("user_id", "users"),
    owner("channel_id", "channels"),
    Column("email", Text),
    Column("batch", Text),
)

# The causes that had unresolved errors at the last survey. One that has none now has cleared.
standing_causes = Table("standing_causes", metadata, _key("cause_id", "causes"))

outbox = numbered(
    "outbox",
    owner("channel_id", "channels"),
    Column("flow_id", Int, ForeignKey("flows.id", ondelete="CASCADE")),
    Column("email", Text),
    required("created_at", Int),
    # Null once it is sent or given up. A worker leases a message by moving this ahead.
    Column("due_at", Int),
    counter("attempts"),
    Column("sent_at", Int),
    Column("problem", Text),
    required("title", Text),
    required("body", Text),
    partial("ix_outbox_due", "due_at", where="due_at IS NOT NULL"),
    Index(None, "flow_id", "id"),
    Index(None, "created_at"),
)
