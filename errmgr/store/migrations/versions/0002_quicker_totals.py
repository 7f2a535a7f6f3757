"""Columns and indexes for quicker totals and searches, the progress of actions, and retries' reach past a run."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Int = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "action_progress",
        sa.Column("action_id", Int, autoincrement=False, nullable=False),
        *(sa.Column(name, Int, nullable=False) for name in ("done", "total", "undoing", "noted_at")),
        sa.PrimaryKeyConstraint("action_id", name=op.f("pk_action_progress")),
    )
    # The causes so far have none, so a search reads their errors.
    op.add_column("causes", sa.Column("wording", sa.Text()))

    for table, name in (("tallies", "cause_id"), ("tallies", "step_id"), ("trends", "step_id")):
        op.add_column(table, sa.Column(name, Int, server_default=sa.text("0"), nullable=False))
    op.execute("UPDATE tallies SET cause_id = cohorts.cause_id FROM cohorts WHERE cohorts.id = tallies.cohort_id")
    op.drop_index("ix_trends_hour", "trends")
    for table in ("tallies", "trends"):
        op.execute(f"UPDATE {table} SET step_id = causes.step_id FROM causes WHERE causes.id = {table}.cause_id")
    op.create_index("ix_trends_hour", "trends", ["hour", "step_id", "occurred", "resolved"])

    op.add_column("runs", sa.Column("retried_until", Int, server_default=sa.text("0"), nullable=False))
    op.execute("""
        UPDATE runs SET retried_until = latest.at
        FROM (SELECT run_id, max(occurred_at) AS at FROM errors GROUP BY run_id) AS latest
        WHERE latest.run_id = runs.id AND latest.at > runs.last_at
    """)

    op.drop_index("ix_errors_newest", "errors")
    op.create_index(
        "ix_errors_newest", "errors", ["status", "occurred_at", "id", "cohort_id", "step_id", "run_id", "resolved_at"]
    )
    keyless = sa.text("lookup_key IS NULL")
    op.create_index(
        "ix_errors_keyless",
        "errors",
        ["status", "occurred_at", "id", "cohort_id", "step_id"],
        sqlite_where=keyless,
        postgresql_where=keyless,
    )

    if op.get_bind().dialect.name == "postgresql":
        # For the search index. Where the server lacks it or forbids it, searches go without.
        op.execute("DO $$ BEGIN CREATE EXTENSION IF NOT EXISTS pg_trgm; EXCEPTION WHEN OTHERS THEN NULL; END $$")
        # Totals read only an index while the table is freshly vacuumed. By default a fifth of it must change first.
        op.execute("""
            ALTER TABLE errors SET (
                autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_insert_scale_factor = 0.01,
                autovacuum_analyze_scale_factor = 0.01, autovacuum_vacuum_cost_limit = 2000
            )
        """)
