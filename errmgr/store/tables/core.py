"""Flows, events, errors and actions."""

from sqlalchemy import (
    CheckConstraint,
    Column,
    Index,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from errmgr.store.tables.base import Int, counter, metadata, numbered, owner, partial, required

marks = Table(
    "marks",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    # One row. Every change to errors takes its numbers from here, and holds the row's lock until it commits.
    # So event ids and `asOf` marks rise in the order in which they became visible.
    required("last", Int),
)

inbox = numbered(
    "inbox",
    required("received_at", Int),
    required("settings_version", Int),
    required("size", Int),
    required("events", LargeBinary),
)

claims = Table(
    "inbox_claims",
    metadata,
    Column("holder", Text, primary_key=True),
    required("first_id", Int),
    required("last_id", Int),
    required("until", Int),
    # Kept only on requests that a worker has abandoned: the event in hand, and the one at which that worker stopped.
    Column("working_on", Text),
    Column("suspect", Text),
)

# The broker's messages that have been stored, because it delivers one again when its worker died before saying so.
stored_messages = Table(
    "stored_messages",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    required("stored_at", Int),
    Index(None, "stored_at"),
)

rejects = numbered(
    "rejects",
    required("received_at", Int),
    Column("flow", Text),
    Column("step", Text),
    required("reason", Text),
    required("body", LargeBinary),
    Index(None, "flow", "step"),
)

flows = numbered("flows", required("name", Text, unique=True))

flow_settings = numbered(
    "flow_settings",
    owner("flow_id", "flows"),
    required("settings", Text),
    Index(None, "flow_id"),
)

steps = numbered("steps", owner("flow_id", "flows"), required("name", Text), UniqueConstraint("flow_id", "name"))

runs = numbered(
    "runs",
    owner("step_id", "steps"),
    required("name_digest", LargeBinary),
    required("first_at", Int),
    required("last_at", Int),
    *(counter(name) for name in ("errors", "successes", "exported", "ignored")),
    required("name", Text),
    # A failed retry leaves an error in the run, which may have ended long before.
    counter("retried_until"),
    UniqueConstraint("name_digest", "step_id"),
    Index(None, "step_id", "last_at"),
)

causes = numbered(
    "causes",
    owner("step_id", "steps"),
    required("digest", LargeBinary, unique=True),
    Column("derived_class", Text),
    Column("chosen_class", Text),
    Column("muted_until", Int),
    Column("mute_action_id", Int),
    Column("code", Text),
    required("title", Text),
    # What the search text of each of its errors holds. See `domain.causes.wording`.
    Column("wording", Text),
    Index(None, "step_id"),
    partial("ix_causes_muted", "muted_until", where="muted_until IS NOT NULL"),
)

# The errors of one cause that are alike in the other things that people filter and count by. There are few
# cohorts, so most filters and all totals are worked out on them, and never on a million errors.
cohorts = numbered(
    "cohorts",
    owner("cause_id", "causes"),
    required("digest", LargeBinary, unique=True),
    Column("sent_class", Text),
    Column("source", Text),
    Column("assignee", Text),
    required("tags", Text),
    Index(None, "cause_id"),
)

tallies = Table(
    "tallies",
    metadata,
    Column("cohort_id", Int, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    required("count", Int),
    # Bounds, which only ever widen: every error counted here occurred between them.
    required("first_at", Int),
    required("last_at", Int),
    # The cohort's, so that the commonest totals need no join.
    counter("cause_id"),
    counter("step_id"),
    sqlite_with_rowid=False,
)

trends = Table(
    "trends",
    metadata,
    Column("cause_id", Int, primary_key=True),
    Column("hour", Int, primary_key=True),
    counter("occurred"),
    counter("resolved"),
    counter("step_id"),
    Index("ix_trends_hour", "hour", "step_id", "occurred", "resolved"),
    sqlite_with_rowid=False,
)

ORIGIN_COLUMNS = ("trans_generator_id", "origin_id", "origin_row_identity", "origin_column_id", "data_set_id")
WITH_ORIGIN = "coalesce(origin_id, origin_row_identity) IS NOT NULL"

events = Table(
    "events",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    required("step_id", Int),
    required("type", Text),
    required("occurred_at", Int),
    required("received_at", Int),
    Column("run_id", Int),
    Column("fingerprint", LargeBinary),
    *(Column(name, Text) for name in ("lookup_key", "record_key", "child", "trace_key", "attempt_id", "event_id")),
    *(Column(name, Text) for name in ("batch_id", "trace_id", *ORIGIN_COLUMNS)),
    # The signature of the settings that gave the key.
    Column("key_rule", Int),
    required("key_explanation", Text),
    # The long values come last, so that SQLite finds the others without walking past them.
    Column("message", Text),
    required("body", LargeBinary),
    partial("ix_events_history", "lookup_key", "step_id", "occurred_at", where="lookup_key IS NOT NULL"),
    partial("uq_events_fingerprint", "fingerprint", where="fingerprint IS NOT NULL", unique=True),
    # SP-GiST takes values of any length, which a B-tree does not, and many equal ones, which slow a hash index.
    *(
        partial(f"ix_events_{name}", name, where=f"{name} IS NOT NULL AND type = 'error'", postgresql_using="spgist")
        for name in ("batch_id", "trace_id", *ORIGIN_COLUMNS)
    ),
    partial("ix_events_with_origin", "id", where=f"({WITH_ORIGIN}) AND type = 'error'"),
)

# What can change about an error event, kept narrow so that it is quick to change and to scan. It has the event's id.
errors = Table(
    "errors",
    metadata,
    Column("id", Int, primary_key=True, autoincrement=False),
    required("cohort_id", Int),
    required("status", Text),
    required("occurred_at", Int),
    Column("run_id", Int),
    Column("resolved_reason", Text),
    Column("resolved_at", Int),
    Column("action_id", Int),
    Column("caught_by", Int),
    Column("reopened_mark", Int),
    Column("labelled_mark", Int),
    # The digest of the last other run that sent this very event again. That run has seen the record fail too.
    Column("repeated_in", LargeBinary),
    required("failures", Int),
    required("failing_since", Int),
    required("step_id", Int),
    Column("lookup_key", Text),
    required("search_text", Text),
    CheckConstraint("(status = 'resolved') = (resolved_at IS NOT NULL)", name="ck_errors_resolved_has_time"),
    CheckConstraint("(status = 'resolved') = (resolved_reason IS NOT NULL)", name="ck_errors_resolved_has_reason"),
    Index("ix_errors_newest", "status", "occurred_at", "id", "cohort_id", "step_id", "run_id", "resolved_at"),
    Index("ix_errors_cohort", "cohort_id", "status", "occurred_at"),
    partial("ix_errors_keyless", "status", "occurred_at", "id", "cohort_id", "step_id", where="lookup_key IS NULL"),
    partial("ix_errors_standing", "lookup_key", "step_id", where="caught_by IS NULL AND lookup_key IS NOT NULL"),
)

actions = numbered(
    "actions",
    required("kind", Text),
    required("actor", Text),
    required("at", Int),
    Column("flow", Text),
    counter("changed"),
    counter("skipped"),
    Column("undone_at", Int),
    Column("undone_by", Text),
    required("detail", Text),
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
