"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Int = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "action_errors",
        sa.Column("action_id", Int, nullable=False),
        sa.Column("error_id", Int, nullable=False),
        sa.Column("previous_cohort_id", Int, nullable=True),
        sa.PrimaryKeyConstraint("action_id", "error_id", name=op.f("pk_action_errors")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_action_errors_error_id"), "action_errors", ["error_id"], unique=False)
    op.create_table(
        "actions",
        sa.Column("id", Int, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", Int, nullable=False),
        sa.Column("flow", sa.Text(), nullable=True),
        sa.Column("changed", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("skipped", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("undone_at", Int, nullable=True),
        sa.Column("undone_by", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_actions")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "channels",
        sa.Column("id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("last_at", Int, nullable=True),
        sa.Column("last_problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_channels")),
        sa.UniqueConstraint("name", name=op.f("uq_channels_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "errors",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("cohort_id", Int, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("occurred_at", Int, nullable=False),
        sa.Column("run_id", Int, nullable=True),
        sa.Column("resolved_reason", sa.Text(), nullable=True),
        sa.Column("resolved_at", Int, nullable=True),
        sa.Column("action_id", Int, nullable=True),
        sa.Column("caught_by", Int, nullable=True),
        sa.Column("reopened_mark", Int, nullable=True),
        sa.Column("labelled_mark", Int, nullable=True),
        sa.Column("repeated_in", sa.LargeBinary(), nullable=True),
        sa.Column("failures", Int, nullable=False),
        sa.Column("failing_since", Int, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("lookup_key", sa.Text(), nullable=True),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.CheckConstraint("(status = 'resolved') = (resolved_at IS NOT NULL)", name="ck_errors_resolved_has_time"),
        sa.CheckConstraint(
            "(status = 'resolved') = (resolved_reason IS NOT NULL)", name="ck_errors_resolved_has_reason"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_errors")),
    )
    op.create_index("ix_errors_cohort", "errors", ["cohort_id", "status", "occurred_at"], unique=False)
    op.create_index("ix_errors_newest", "errors", ["status", "occurred_at", "id", "cohort_id", "run_id"], unique=False)
    op.create_index(
        "ix_errors_standing",
        "errors",
        ["lookup_key", "step_id"],
        unique=False,
        sqlite_where=sa.text("caught_by IS NULL AND lookup_key IS NOT NULL"),
        postgresql_where=sa.text("caught_by IS NULL AND lookup_key IS NOT NULL"),
    )
    op.create_table(
        "events",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("occurred_at", Int, nullable=False),
        sa.Column("received_at", Int, nullable=False),
        sa.Column("run_id", Int, nullable=True),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=True),
        sa.Column("lookup_key", sa.Text(), nullable=True),
        sa.Column("record_key", sa.Text(), nullable=True),
        sa.Column("child", sa.Text(), nullable=True),
        sa.Column("trace_key", sa.Text(), nullable=True),
        sa.Column("attempt_id", sa.Text(), nullable=True),
        sa.Column("event_id", sa.Text(), nullable=True),
        sa.Column("batch_id", sa.Text(), nullable=True),
        sa.Column("trace_id", sa.Text(), nullable=True),
        sa.Column("trans_generator_id", sa.Text(), nullable=True),
        sa.Column("origin_id", sa.Text(), nullable=True),
        sa.Column("origin_row_identity", sa.Text(), nullable=True),
        sa.Column("origin_column_id", sa.Text(), nullable=True),
        sa.Column("data_set_id", sa.Text(), nullable=True),
        sa.Column("key_rule", Int, nullable=True),
        sa.Column("key_explanation", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
    )
    op.create_index(
        "ix_events_batch_id",
        "events",
        ["batch_id"],
        unique=False,
        sqlite_where=sa.text("batch_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("batch_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_data_set_id",
        "events",
        ["data_set_id"],
        unique=False,
        sqlite_where=sa.text("data_set_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("data_set_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_history",
        "events",
        ["lookup_key", "step_id", "occurred_at"],
        unique=False,
        sqlite_where=sa.text("lookup_key IS NOT NULL"),
        postgresql_where=sa.text("lookup_key IS NOT NULL"),
    )
    op.create_index(
        "ix_events_origin_column_id",
        "events",
        ["origin_column_id"],
        unique=False,
        sqlite_where=sa.text("origin_column_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("origin_column_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_origin_id",
        "events",
        ["origin_id"],
        unique=False,
        sqlite_where=sa.text("origin_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("origin_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_origin_row_identity",
        "events",
        ["origin_row_identity"],
        unique=False,
        sqlite_where=sa.text("origin_row_identity IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("origin_row_identity IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_trace_id",
        "events",
        ["trace_id"],
        unique=False,
        sqlite_where=sa.text("trace_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("trace_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_trans_generator_id",
        "events",
        ["trans_generator_id"],
        unique=False,
        sqlite_where=sa.text("trans_generator_id IS NOT NULL AND type = 'error'"),
        postgresql_where=sa.text("trans_generator_id IS NOT NULL AND type = 'error'"),
        postgresql_using="spgist",
    )
    op.create_index(
        "ix_events_with_origin",
        "events",
        ["id"],
        unique=False,
        sqlite_where=sa.text("(coalesce(origin_id, origin_row_identity) IS NOT NULL) AND type = 'error'"),
        postgresql_where=sa.text("(coalesce(origin_id, origin_row_identity) IS NOT NULL) AND type = 'error'"),
    )
    op.create_index(
        "uq_events_fingerprint",
        "events",
        ["fingerprint"],
        unique=True,
        sqlite_where=sa.text("fingerprint IS NOT NULL"),
        postgresql_where=sa.text("fingerprint IS NOT NULL"),
    )
    op.create_table(
        "flows",
        sa.Column("id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flows")),
        sa.UniqueConstraint("name", name=op.f("uq_flows_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "heartbeats",
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", Int, autoincrement=False, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("key_print", sa.Text(), nullable=True),
        sa.Column("seen_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("role", "host", "pid", name=op.f("pk_heartbeats")),
    )
    op.create_table(
        "inbox",
        sa.Column("id", Int, nullable=False),
        sa.Column("received_at", Int, nullable=False),
        sa.Column("settings_version", Int, nullable=False),
        sa.Column("size", Int, nullable=False),
        sa.Column("events", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_inbox")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "inbox_claims",
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("first_id", Int, nullable=False),
        sa.Column("last_id", Int, nullable=False),
        sa.Column("until", Int, nullable=False),
        sa.Column("working_on", sa.Text(), nullable=True),
        sa.Column("suspect", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("holder", name=op.f("pk_inbox_claims")),
    )
    op.create_table(
        "item_counters",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("item", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("action", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("item_event", Int, server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item_counters")),
    )
    op.create_table(
        "item_events",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("at", Int, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("into_uuid", sa.Text(), nullable=False),
        sa.Column("raw_id", Int, nullable=True),
        sa.Column("batch_id", sa.Text(), nullable=True),
        sa.Column("trace_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item_events")),
    )
    op.create_index(op.f("ix_item_events_flow_id_id"), "item_events", ["flow_id", "id"], unique=False)
    op.create_table(
        "item_keys",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("live_id", Int, nullable=False),
        sa.Column("lookup_key", sa.Text(), nullable=False),
        sa.Column("tail", sa.Text(), nullable=False),
        sa.Column("record_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item_keys")),
        sa.UniqueConstraint("lookup_key", "flow_id", "tail", name=op.f("uq_item_keys_lookup_key_flow_id_tail")),
    )
    op.create_table(
        "items",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("action", Int, nullable=False),
        sa.Column("key_id", Int, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("earlier_id", Int, nullable=True),
        sa.Column("first_raw_id", Int, nullable=False),
        sa.Column("last_raw_id", Int, nullable=False),
        sa.Column("raw_count", Int, nullable=False),
        sa.Column("occurred_at", Int, nullable=False),
        sa.Column("batch_id", sa.Text(), nullable=True),
        sa.Column("trace_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
        sa.UniqueConstraint("uuid", name=op.f("uq_items_uuid")),
    )
    op.create_index(
        "ix_items_batch_id",
        "items",
        ["batch_id"],
        unique=False,
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
        postgresql_using="spgist",
    )
    op.create_index(op.f("ix_items_flow_id_id"), "items", ["flow_id", "id"], unique=False)
    op.create_index(op.f("ix_items_key_id_id"), "items", ["key_id", "id"], unique=False)
    op.create_index(
        "ix_items_trace_id",
        "items",
        ["trace_id"],
        unique=False,
        sqlite_where=sa.text("trace_id IS NOT NULL"),
        postgresql_where=sa.text("trace_id IS NOT NULL"),
        postgresql_using="spgist",
    )
    op.create_table(
        "lookout",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("turn", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("mark", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("cause_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("action_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("surveyed_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("public_url", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lookout")),
    )
    op.create_table(
        "marks",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("last", Int, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_marks")),
    )
    op.create_table(
        "old_keys",
        sa.Column("rekey_id", Int, nullable=False),
        sa.Column("event_id", Int, nullable=False),
        sa.Column("lookup_key", sa.Text(), nullable=True),
        sa.Column("record_key", sa.Text(), nullable=True),
        sa.Column("child", sa.Text(), nullable=True),
        sa.Column("trace_key", sa.Text(), nullable=True),
        sa.Column("key_explanation", sa.Text(), nullable=True),
        sa.Column("key_rule", Int, nullable=True),
        sa.PrimaryKeyConstraint("rekey_id", "event_id", name=op.f("pk_old_keys")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "old_states",
        sa.Column("rekey_id", Int, nullable=False),
        sa.Column("error_id", Int, nullable=False),
        sa.Column("caught", sa.Boolean(), nullable=False),
        sa.Column("failures", Int, nullable=False),
        sa.Column("failing_since", Int, nullable=False),
        sa.Column("cohort_id", Int, nullable=False),
        sa.Column("new_cohort_id", Int, nullable=False),
        sa.PrimaryKeyConstraint("rekey_id", "error_id", name=op.f("pk_old_states")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "raw_items",
        sa.Column("key_id", Int, nullable=False),
        sa.Column("event_id", Int, nullable=False),
        sa.Column("occurred_at", Int, nullable=False),
        sa.Column("shape", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key_id", "event_id", name=op.f("pk_raw_items")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rejects",
        sa.Column("id", Int, nullable=False),
        sa.Column("received_at", Int, nullable=False),
        sa.Column("flow", sa.Text(), nullable=True),
        sa.Column("step", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rejects")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_rejects_flow_step"), "rejects", ["flow", "step"], unique=False)
    op.create_table(
        "retention",
        sa.Column("id", Int, autoincrement=False, nullable=False),
        sa.Column("turn", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("sweep", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("after_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("run_id", Int, server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_retention")),
    )
    op.create_table(
        "retry_batches",
        sa.Column("action_id", Int, autoincrement=False, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", Int, nullable=False),
        sa.Column("braked", sa.Boolean(), nullable=False),
        sa.Column("unsettled", sa.Boolean(), nullable=False),
        sa.Column("pause_reason", sa.Text(), nullable=True),
        sa.Column("skipped_reasons", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("action_id", name=op.f("pk_retry_batches")),
        sa.UniqueConstraint("token", name=op.f("uq_retry_batches_token")),
    )
    op.create_index(
        "ix_retry_batches_unsettled",
        "retry_batches",
        ["action_id"],
        unique=False,
        sqlite_where=sa.text("unsettled"),
        postgresql_where=sa.text("unsettled"),
    )
    op.create_table(
        "sign_in_failures",
        sa.Column("subject", sa.LargeBinary(), nullable=False),
        sa.Column("count", Int, nullable=False),
        sa.Column("last_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("subject", name=op.f("pk_sign_in_failures")),
    )
    op.create_table(
        "stored_messages",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("stored_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_stored_messages")),
    )
    op.create_index(op.f("ix_stored_messages_stored_at"), "stored_messages", ["stored_at"], unique=False)
    op.create_table(
        "stores",
        sa.Column("id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("data_set", sa.Text(), nullable=True),
        sa.Column("workflow", sa.Text(), nullable=True),
        sa.Column("saved_at", Int, nullable=False),
        sa.Column("ended_at", Int, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stores")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "uq_stores_present",
        "stores",
        ["name"],
        unique=True,
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "tallies",
        sa.Column("cohort_id", Int, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("count", Int, nullable=False),
        sa.Column("first_at", Int, nullable=False),
        sa.Column("last_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("cohort_id", "status", "reason", name=op.f("pk_tallies")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tokens",
        sa.Column("id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("hint", sa.Text(), nullable=False),
        sa.Column("flows", sa.Text(), nullable=True),
        sa.Column("created_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("secret_hash", name=op.f("uq_tokens_secret_hash")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "trends",
        sa.Column("cause_id", Int, nullable=False),
        sa.Column("hour", Int, nullable=False),
        sa.Column("occurred", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("resolved", Int, server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("cause_id", "hour", name=op.f("pk_trends")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_trends_hour", "trends", ["hour", "occurred", "resolved"], unique=False)
    op.create_table(
        "users",
        sa.Column("id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("session_stamp", sa.Text(), nullable=False),
        sa.Column("created_at", Int, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_users_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "flow_settings",
        sa.Column("id", Int, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_flow_settings_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flow_settings")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_flow_settings_flow_id"), "flow_settings", ["flow_id"], unique=False)
    op.create_table(
        "item_outlets",
        sa.Column("flow_id", Int, autoincrement=False, nullable=False),
        sa.Column("destination", sa.Text(), nullable=False),
        sa.Column("sent_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("sending_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("due_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("failures", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_item_outlets_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("pk_item_outlets")),
    )
    op.create_table(
        "notification_rules",
        sa.Column("flow_id", Int, autoincrement=False, nullable=False),
        sa.Column("channel_id", Int, autoincrement=False, nullable=False),
        sa.Column("topics", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["channel_id"], ["channels.id"], name=op.f("fk_notification_rules_channel_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("fk_notification_rules_flow_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "channel_id", name=op.f("pk_notification_rules")),
    )
    op.create_table(
        "outbox",
        sa.Column("id", Int, nullable=False),
        sa.Column("channel_id", Int, nullable=False),
        sa.Column("flow_id", Int, nullable=True),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("created_at", Int, nullable=False),
        sa.Column("due_at", Int, nullable=True),
        sa.Column("attempts", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("sent_at", Int, nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["channels.id"], name=op.f("fk_outbox_channel_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_outbox_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_outbox_created_at"), "outbox", ["created_at"], unique=False)
    op.create_index(
        "ix_outbox_due",
        "outbox",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(op.f("ix_outbox_flow_id_id"), "outbox", ["flow_id", "id"], unique=False)
    op.create_table(
        "recipients",
        sa.Column("user_id", Int, autoincrement=False, nullable=False),
        sa.Column("channel_id", Int, nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["channel_id"], ["channels.id"], name=op.f("fk_recipients_channel_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_recipients_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("user_id", name=op.f("pk_recipients")),
    )
    op.create_table(
        "rekeys",
        sa.Column("id", Int, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("started_at", Int, nullable=False),
        sa.Column("action_id", Int, nullable=True),
        sa.Column("earlier_settings", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("settings_version", Int, nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("turn", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("after_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("after_key", sa.Text(), nullable=False),
        sa.Column("last_id", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("step_ids", sa.Text(), nullable=False),
        sa.Column("total", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("checked", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("settled", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("rekeyed", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("resolved", Int, server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_rekeys_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rekeys")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_rekeys_flow_id"), "rekeys", ["flow_id"], unique=False)
    op.create_index(
        "ix_rekeys_running",
        "rekeys",
        ["id"],
        unique=False,
        sqlite_where=sa.text("phase <> 'done'"),
        postgresql_where=sa.text("phase <> 'done'"),
    )
    op.create_table(
        "saved_views",
        sa.Column("id", Int, nullable=False),
        sa.Column("user_id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_saved_views_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_saved_views")),
        sa.UniqueConstraint("user_id", "name", name=op.f("uq_saved_views_user_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "setup_links",
        sa.Column("id", Int, nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("user_id", Int, nullable=True),
        sa.Column("expires_at", Int, nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_setup_links_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_setup_links")),
        sa.UniqueConstraint("secret_hash", name=op.f("uq_setup_links_secret_hash")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "steps",
        sa.Column("id", Int, nullable=False),
        sa.Column("flow_id", Int, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_steps_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_steps")),
        sa.UniqueConstraint("flow_id", "name", name=op.f("uq_steps_flow_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "watched_flows",
        sa.Column("flow_id", Int, autoincrement=False, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["flow_id"], ["flows.id"], name=op.f("fk_watched_flows_flow_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("pk_watched_flows")),
    )
    op.create_table(
        "batch_steps",
        sa.Column("id", Int, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("name_digest", sa.LargeBinary(), nullable=False),
        sa.Column("first_at", Int, nullable=False),
        sa.Column("last_at", Int, nullable=False),
        sa.Column("errors", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("successes", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("exported", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("ignored", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_batch_steps_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batch_steps")),
        sa.UniqueConstraint("name_digest", "step_id", name=op.f("uq_batch_steps_name_digest_step_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_batch_steps_step_id"), "batch_steps", ["step_id"], unique=False)
    op.create_table(
        "causes",
        sa.Column("id", Int, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("derived_class", sa.Text(), nullable=True),
        sa.Column("chosen_class", sa.Text(), nullable=True),
        sa.Column("muted_until", Int, nullable=True),
        sa.Column("mute_action_id", Int, nullable=True),
        sa.Column("code", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_causes_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_causes")),
        sa.UniqueConstraint("digest", name=op.f("uq_causes_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_causes_muted",
        "causes",
        ["muted_until"],
        unique=False,
        sqlite_where=sa.text("muted_until IS NOT NULL"),
        postgresql_where=sa.text("muted_until IS NOT NULL"),
    )
    op.create_index(op.f("ix_causes_step_id"), "causes", ["step_id"], unique=False)
    op.create_table(
        "record_edits",
        sa.Column("error_id", Int, autoincrement=False, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("action_id", Int, nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_record_edits_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("error_id", name=op.f("pk_record_edits")),
    )
    op.create_table(
        "retries",
        sa.Column("action_id", Int, nullable=False),
        sa.Column("error_id", Int, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("rank", Int, nullable=False),
        sa.Column("deferrals", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("deadline", Int, nullable=True),
        sa.Column("finished_at", Int, nullable=True),
        sa.Column("outcome_event_id", Int, nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_retries_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("action_id", "error_id", name=op.f("pk_retries")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_retries_action_id_state_error_id"), "retries", ["action_id", "state", "error_id"], unique=False
    )
    op.create_index(
        "ix_retries_deadline",
        "retries",
        ["deadline"],
        unique=False,
        sqlite_where=sa.text("deadline IS NOT NULL"),
        postgresql_where=sa.text("deadline IS NOT NULL"),
    )
    op.create_index(op.f("ix_retries_error_id"), "retries", ["error_id"], unique=False)
    op.create_index(
        "ix_retries_queued",
        "retries",
        ["step_id", "rank", "action_id", "error_id"],
        unique=False,
        sqlite_where=sa.text("state = 'queued'"),
        postgresql_where=sa.text("state = 'queued'"),
    )
    op.create_index(
        "ix_retries_sending",
        "retries",
        ["step_id"],
        unique=False,
        sqlite_where=sa.text("state = 'sending'"),
        postgresql_where=sa.text("state = 'sending'"),
    )
    op.create_index(
        "uq_retries_under_way",
        "retries",
        ["error_id"],
        unique=True,
        sqlite_where=sa.text("state IN ('queued', 'sending', 'awaiting')"),
        postgresql_where=sa.text("state IN ('queued', 'sending', 'awaiting')"),
    )
    op.create_table(
        "retry_lanes",
        sa.Column("step_id", Int, autoincrement=False, nullable=False),
        sa.Column("next_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("pulled_at", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("held_until", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_retry_lanes_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("step_id", name=op.f("pk_retry_lanes")),
    )
    op.create_table(
        "runs",
        sa.Column("id", Int, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("name_digest", sa.LargeBinary(), nullable=False),
        sa.Column("first_at", Int, nullable=False),
        sa.Column("last_at", Int, nullable=False),
        sa.Column("errors", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("successes", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("exported", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("ignored", Int, server_default=sa.text("0"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_runs_step_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("name_digest", "step_id", name=op.f("uq_runs_name_digest_step_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_step_id_last_at"), "runs", ["step_id", "last_at"], unique=False)
    op.create_table(
        "scheduled_retries",
        sa.Column("error_id", Int, autoincrement=False, nullable=False),
        sa.Column("step_id", Int, nullable=False),
        sa.Column("due_at", Int, nullable=False),
        sa.ForeignKeyConstraint(
            ["step_id"], ["steps.id"], name=op.f("fk_scheduled_retries_step_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("error_id", name=op.f("pk_scheduled_retries")),
    )
    op.create_index(op.f("ix_scheduled_retries_due_at"), "scheduled_retries", ["due_at"], unique=False)
    op.create_table(
        "cohorts",
        sa.Column("id", Int, nullable=False),
        sa.Column("cause_id", Int, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("sent_class", sa.Text(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("assignee", sa.Text(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["cause_id"], ["causes.id"], name=op.f("fk_cohorts_cause_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cohorts")),
        sa.UniqueConstraint("digest", name=op.f("uq_cohorts_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_cohorts_cause_id"), "cohorts", ["cause_id"], unique=False)
    op.create_table(
        "standing_causes",
        sa.Column("cause_id", Int, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["cause_id"], ["causes.id"], name=op.f("fk_standing_causes_cause_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cause_id", name=op.f("pk_standing_causes")),
    )
    op.execute("INSERT INTO marks (id, last) VALUES (1, 0)")
