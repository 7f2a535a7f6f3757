"""What running processes say about themselves."""

from sqlalchemy import Column, Table, Text

from errmgr.store.tables.base import Int, metadata, required

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("role", Text, primary_key=True),
    Column("host", Text, primary_key=True),
    Column("pid", Int, primary_key=True, autoincrement=False),
    required("version", Text),
    # Tells whether two processes have the same secret key, and nothing about the key.
    Column("key_print", Text),
    required("seen_at", Int),
)

action_progress = Table(
    "action_progress",
    metadata,
    Column("action_id", Int, primary_key=True, autoincrement=False),
    *(required(name, Int) for name in ("done", "total", "undoing", "noted_at")),
)
