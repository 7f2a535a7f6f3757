"""Re-keying jobs, and what each needs to be taken back."""

from sqlalchemy import Boolean, Column, Index, Table, Text

from errmgr.store.tables.base import Int, counter, metadata, numbered, owner, partial, required

KEY_COLUMNS = ("lookup_key", "record_key", "child", "trace_key", "key_explanation", "key_rule")

rekeys = numbered(
    "rekeys",
    owner("flow_id", "flows"),
    required("actor", Text),
    required("started_at", Int),
    # Null until the job has changed an error.
    Column("action_id", Int),
    required("earlier_settings", Text),
    required("settings", Text),
    required("settings_version", Int),
    required("purpose", Text),
    required("phase", Text),
    # Rises with every change to the row. A worker's piece of work counts only if this has not moved since it began.
    counter("turn"),
    counter("after_id"),
    required("after_key", Text),
    # The newest event that may have been keyed under the earlier settings.
    counter("last_id"),
    # JSON: the steps in which events were re-keyed.
    required("step_ids", Text),
    *(counter(name) for name in ("total", "checked", "settled", "rekeyed", "resolved")),
    Index(None, "flow_id"),
    partial("ix_rekeys_running", "id", where="phase <> 'done'"),
)

old_keys = Table(
    "old_keys",
    metadata,
    Column("rekey_id", Int, primary_key=True),
    Column("event_id", Int, primary_key=True),
    *(Column(name, Int if name == "key_rule" else Text) for name in KEY_COLUMNS),
    sqlite_with_rowid=False,
)

# The errors that the auto-resolve table changed under their new keys, as they were before.
old_states = Table(
    "old_states",
    metadata,
    Column("rekey_id", Int, primary_key=True),
    Column("error_id", Int, primary_key=True),
    required("caught", Boolean),
    required("failures", Int),
    required("failing_since", Int),
    required("cohort_id", Int),
    required("new_cohort_id", Int),
    sqlite_with_rowid=False,
)
