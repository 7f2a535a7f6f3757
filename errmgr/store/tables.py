"""The schema. Times are microseconds since 1970.

Text that producers choose may be of any length, so unique indexes hold a digest of it. The tables that ingest fills
have no foreign keys: PostgreSQL would check them row by row, and one lock orders all their writers anyway.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# In SQLite only INTEGER, which has 64 bits there, makes a primary key the row's own id.
Int = BigInteger().with_variant(Integer(), "sqlite")


def _required(name: str, kind: Any, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *args, nullable=False, **options)


def _counter(name: str) -> Column[Any]:
    return _required(name, Int, server_default=text("0"))


def _owner(name: str, table: str) -> Column[Any]:
    return _required(name, Int, ForeignKey(f"{table}.id", ondelete="CASCADE"))


def _numbered(name: str, *items: Any) -> Table:
    """A table whose ids are never used again, because they appear in links."""
    return Table(name, metadata, Column("id", Int, primary_key=True), *items, sqlite_autoincrement=True)


def _partial(name: str, *columns: str, where: str, **options: Any) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where), **options)


marks = Table(
    "marks",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    # One row. Every change to errors takes its numbers from here, and holds the row's lock until it commits.
    # So event ids and `asOf` marks rise in the order in which they became visible.
    _required("last", Int),
)

inbox = _numbered(
    "inbox",
    _required("received_at", Int),
    _required("settings_version", Int),
    _required("size", Int),
    _required("events", LargeBinary),
)

rejects = _numbered(
    "rejects",
    _required("received_at", Int),
    Column("flow", Text),
    Column("step", Text),
    _required("reason", Text),
    _required("body", LargeBinary),
    Index(None, "flow", "step"),
)

flows = _numbered("flows", _required("name", Text, unique=True))

flow_settings = _numbered(
    "flow_settings",
    _owner("flow_id", "flows"),
    _required("settings", Text),
    Index(None, "flow_id"),
)

steps = _numbered("steps", _owner("flow_id", "flows"), _required("name", Text), UniqueConstraint("flow_id", "name"))

runs = _numbered(
    "runs",
    _owner("step_id", "steps"),
    _required("name_digest", LargeBinary),
    _required("first_at", Int),
    _required("last_at", Int),
    *(_counter(name) for name in ("errors", "successes", "exported", "ignored")),
    _required("name", Text),
    UniqueConstraint("name_digest", "step_id"),
    Index(None, "step_id", "last_at"),
)

causes = _numbered(
    "causes",
    _owner("step_id", "steps"),
    _required("digest", LargeBinary, unique=True),
    Column("derived_class", Text),
    Column("chosen_class", Text),
    Column("muted_until", Int),
    Column("mute_action_id", Int),
    Column("code", Text),
    _required("title", Text),
    Index(None, "step_id"),
)

# The errors of one cause that are alike in the other things that people filter and count by. There are few
# cohorts, so most filters and all totals are worked out on them, and never on a million errors.
cohorts = _numbered(
    "cohorts",
    _owner("cause_id", "causes"),
    _required("digest", LargeBinary, unique=True),
    Column("sent_class", Text),
    Column("source", Text),
    Column("assignee", Text),
    _required("tags", Text),
    Index(None, "cause_id"),
)

tallies = Table(
    "tallies",
    metadata,
    Column("cohort_id", Int, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    _required("count", Int),
    # Bounds, which only ever widen: every error counted here occurred between them.
    _required("first_at", Int),
    _required("last_at", Int),
    sqlite_with_rowid=False,
)

trends = Table(
    "trends",
    metadata,
    Column("cause_id", Int, primary_key=True),
    Column("hour", Int, primary_key=True),
    _counter("occurred"),
    _counter("resolved"),
    Index(None, "hour"),
    sqlite_with_rowid=False,
)

ORIGIN_COLUMNS = ("trans_generator_id", "origin_id", "origin_row_identity", "origin_column_id", "data_set_id")

events = Table(
    "events",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    _required("step_id", Int),
    _required("type", Text),
    _required("occurred_at", Int),
    _required("received_at", Int),
    Column("run_id", Int),
    Column("fingerprint", LargeBinary),
    *(Column(name, Text) for name in ("lookup_key", "record_key", "child", "trace_key", "attempt_id", "event_id")),
    *(Column(name, Text) for name in ("batch_id", "trace_id", *ORIGIN_COLUMNS)),
    _required("key_explanation", Text),
    # The long values come last, so that SQLite finds the others without walking past them.
    Column("message", Text),
    _required("body", LargeBinary),
    _partial("ix_events_history", "lookup_key", "step_id", "occurred_at", where="lookup_key IS NOT NULL"),
    _partial("uq_events_fingerprint", "fingerprint", where="fingerprint IS NOT NULL", unique=True),
    # PostgreSQL's hash indexes take values of any length.
    *(
        _partial(f"ix_events_{name}", name, where=f"{name} IS NOT NULL", postgresql_using="hash")
        for name in ("trace_id", "origin_row_identity")
    ),
)

# What can change about an error event, kept narrow so that it is quick to change and to scan. It has the event's id.
errors = Table(
    "errors",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    _required("cohort_id", Int),
    _required("status", Text),
    _required("occurred_at", Int),
    Column("run_id", Int),
    Column("resolved_reason", Text),
    Column("resolved_at", Int),
    Column("action_id", Int),
    Column("caught_by", Int),
    Column("reopened_mark", Int),
    Column("labelled_mark", Int),
    _required("failures", Int),
    _required("failing_since", Int),
    _required("step_id", Int),
    Column("lookup_key", Text),
    _required("search_text", Text),
    CheckConstraint("(status = 'resolved') = (resolved_at IS NOT NULL)", name="ck_errors_resolved_has_time"),
    CheckConstraint("(status = 'resolved') = (resolved_reason IS NOT NULL)", name="ck_errors_resolved_has_reason"),
    Index("ix_errors_newest", "status", "occurred_at", "id", "cohort_id", "run_id"),
    Index("ix_errors_cohort", "cohort_id", "status", "occurred_at"),
    _partial("ix_errors_standing", "lookup_key", "step_id", where="caught_by IS NULL AND lookup_key IS NOT NULL"),
)

actions = _numbered(
    "actions",
    _required("kind", Text),
    _required("actor", Text),
    _required("at", Int),
    Column("flow", Text),
    _counter("changed"),
    _counter("skipped"),
    Column("undone_at", Int),
    Column("undone_by", Text),
    _required("detail", Text),
)

action_errors = Table(
    "action_errors",
    metadata,
    Column("action_id", Int, primary_key=True),
    Column("error_id", Int, primary_key=True),
    Column("previous_cohort_id", Int),
    Index(None, "error_id"),
    sqlite_with_rowid=False,
)

users = _numbered(
    "users",
    _required("name", Text),
    _required("folded_name", Text, unique=True),
    _required("role", Text),
    Column("password_hash", Text),
    # Part of every session cookie. Changing it signs the user out everywhere.
    _required("session_stamp", Text),
    _required("created_at", Int),
)

tokens = _numbered(
    "tokens",
    _required("name", Text),
    _required("role", Text),
    _required("secret_hash", LargeBinary, unique=True),
    _required("hint", Text),
    _required("created_at", Int),
)

setup_links = _numbered(
    "setup_links",
    _required("secret_hash", LargeBinary, unique=True),
    # Null on a link that sets up a new admin.
    Column("user_id", Int, ForeignKey("users.id", ondelete="CASCADE")),
    _required("expires_at", Int),
)

sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("subject", LargeBinary, primary_key=True),
    _required("count", Int),
    _required("last_at", Int),
)

saved_views = _numbered(
    "saved_views",
    _owner("user_id", "users"),
    _required("name", Text),
    _required("query", Text),
    UniqueConstraint("user_id", "name"),
)
