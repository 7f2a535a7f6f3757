"""Retries, and the records that people edited for them."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Table, Text

from errmgr.store.tables.base import Int, counter, metadata, owner, partial, required

# One for each retry action.
batches = Table(
    "retry_batches",
    metadata,
    Column("action_id", Int, primary_key=True, autoincrement=False),
    # Random, and part of every retryId, so that an id from another store or a wiped one finds nothing.
    required("token", Text, unique=True),
    required("state", Text),
    required("started_at", Int),
    # Whether it still pauses by itself. A success, or a person's resume, turns that off.
    required("braked", Boolean),
    # Set with a new state, until all the waiting retries have followed it.
    required("unsettled", Boolean),
    Column("pause_reason", Text),
    required("skipped_reasons", Text),
    partial("ix_retry_batches_unsettled", "action_id", where="unsettled"),
)

retries = Table(
    "retries",
    metadata,
    Column("action_id", Int, primary_key=True),
    Column("error_id", Int, primary_key=True),
    owner("step_id", "steps"),
    required("state", Text),
    # The size of the batch. Small ones go first, so that one retry never waits behind fifty thousand.
    required("rank", Int),
    counter("deferrals"),
    Column("deadline", Int),
    Column("finished_at", Int),
    Column("outcome_event_id", Int),
    Column("detail", Text),
    Index(None, "action_id", "state", "error_id"),
    Index(None, "error_id"),
    partial("uq_retries_under_way", "error_id", where="state IN ('queued', 'sending', 'awaiting')", unique=True),
    partial("ix_retries_queued", "step_id", "rank", "action_id", "error_id", where="state = 'queued'"),
    partial("ix_retries_sending", "step_id", where="state = 'sending'"),
    partial("ix_retries_deadline", "deadline", where="deadline IS NOT NULL"),
    sqlite_with_rowid=False,
)

# A step's pace, and the one worker that is sending its retries.
lanes = Table(
    "retry_lanes",
    metadata,
    Column("step_id", Int, ForeignKey("steps.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    counter("next_at"),
    counter("pulled_at"),
    counter("held_until"),
    Column("holder", Text),
)

scheduled = Table(
    "scheduled_retries",
    metadata,
    Column("error_id", Int, primary_key=True, autoincrement=False),
    owner("step_id", "steps"),
    required("due_at", Int),
    Index(None, "due_at"),
)

edits = Table(
    "record_edits",
    metadata,
    Column("error_id", Int, primary_key=True, autoincrement=False),
    owner("step_id", "steps"),
    required("action_id", Int),
    required("record", Text),
)
