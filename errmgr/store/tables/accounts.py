"""Users and tokens."""

from sqlalchemy import (
    Column,
    ForeignKey,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from errmgr.store.tables.base import Int, metadata, numbered, owner, required

users = numbered(
    "users",
    required("name", Text),
    required("folded_name", Text, unique=True),
    required("role", Text),
    Column("password_hash", Text),
    # Part of every session cookie. Changing it signs the user out everywhere.
    required("session_stamp", Text),
    required("created_at", Int),
)

tokens = numbered(
    "tokens",
    required("name", Text),
    required("role", Text),
    required("secret_hash", LargeBinary, unique=True),
    required("hint", Text),
    # JSON: the names of the flows that it is limited to. Null where it is not limited.
    Column("flows", Text),
    required("created_at", Int),
)

setup_links = numbered(
    "setup_links",
    required("secret_hash", LargeBinary, unique=True),
    # Null on a link that sets up a new admin.
    Column("user_id", Int, ForeignKey("users.id", ondelete="CASCADE")),
    required("expires_at", Int),
)

sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("subject", LargeBinary, primary_key=True),
    required("count", Int),
    required("last_at", Int),
)

saved_views = numbered(
    "saved_views",
    owner("user_id", "users"),
    required("name", Text),
    required("query", Text),
    UniqueConstraint("user_id", "name"),
)
