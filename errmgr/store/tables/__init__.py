"""The schema. Times are microseconds since 1970.

Text that producers choose may be of any length, so unique indexes hold a digest of it. The tables that ingest fills
have no foreign keys: PostgreSQL would check them row by row, and one lock orders all their writers anyway.
"""

from errmgr.store.tables import notifications, operations, rekeying, retention, retries, tracing
from errmgr.store.tables.accounts import saved_views, setup_links, sign_in_failures, tokens, users
from errmgr.store.tables.base import metadata
from errmgr.store.tables.core import (
    ORIGIN_COLUMNS,
    action_errors,
    actions,
    causes,
    cohorts,
    errors,
    events,
    flow_settings,
    flows,
    inbox,
    marks,
    rejects,
    runs,
    steps,
    tallies,
    trends,
)

__all__ = [
    "ORIGIN_COLUMNS",
    "action_errors",
    "actions",
    "causes",
    "cohorts",
    "errors",
    "events",
    "flow_settings",
    "flows",
    "inbox",
    "marks",
    "metadata",
    "notifications",
    "operations",
    "rejects",
    "rekeying",
    "retention",
    "retries",
    "runs",
    "saved_views",
    "setup_links",
    "sign_in_failures",
    "steps",
    "tallies",
    "tokens",
    "tracing",
    "trends",
    "users",
]
