"""Canonical items, item events, batches and the store registry."""

from sqlalchemy import Column, ForeignKey, Index, LargeBinary, Table, Text, UniqueConstraint

from errmgr.store.tables.base import Int, counter, metadata, numbered, owner, partial, required


def _given_id(name: str = "id") -> Column[int]:
    return Column(name, Int, primary_key=True, autoincrement=False)


# One row, so that the numbers go on after a flow has been deleted.
item_counters = Table(
    "item_counters", metadata, _given_id(), *(counter(name) for name in ("item", "action", "item_event"))
)

# One row for each exported key, which names its one live item. Every other item of the key is archived.
item_keys = Table(
    "item_keys",
    metadata,
    _given_id(),
    required("flow_id", Int),
    required("live_id", Int),
    required("lookup_key", Text),
    # A digest of a key that is longer than its lookup key, and otherwise empty.
    required("tail", Text),
    required("record_key", Text),
    UniqueConstraint("lookup_key", "flow_id", "tail"),
)

raw_items = Table(
    "raw_items",
    metadata,
    Column("key_id", Int, primary_key=True),
    Column("event_id", Int, primary_key=True),
    required("occurred_at", Int),
    required("shape", LargeBinary),
    sqlite_with_rowid=False,
)

# Rows are only ever added. An item's record, sources and status are worked out when it is read, so an export costs
# the same however many came before it.
items = Table(
    "items",
    metadata,
    _given_id(),
    required("uuid", Text, unique=True),
    *(required(name, Int) for name in ("action", "key_id", "flow_id")),
    Column("earlier_id", Int),
    *(required(name, Int) for name in ("first_raw_id", "last_raw_id", "raw_count", "occurred_at")),
    Column("batch_id", Text),
    Column("trace_id", Text),
    Index(None, "flow_id", "id"),
    Index(None, "key_id", "id"),
    *(
        partial(f"ix_items_{name}", name, where=f"{name} IS NOT NULL", postgresql_using="spgist")
        for name in ("batch_id", "trace_id")
    ),
)

item_events = Table(
    "item_events",
    metadata,
    _given_id(),
    required("flow_id", Int),
    required("at", Int),
    required("uuid", Text),
    required("into_uuid", Text),
    Column("raw_id", Int),
    Column("batch_id", Text),
    Column("trace_id", Text),
    Index(None, "flow_id", "id"),
)

# Where a flow's item events are published, and how far along the feed that has got.
item_outlets = Table(
    "item_outlets",
    metadata,
    Column("flow_id", Int, ForeignKey("flows.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    required("destination", Text),
    counter("sent_id"),
    # The end of the message that is under way, so that a repeat holds the very same events.
    counter("sending_id"),
    Column("holder", Text),
    counter("due_at"),
    counter("failures"),
    Column("problem", Text),
)

# What each batch did at each step.
batch_steps = numbered(
    "batch_steps",
    owner("step_id", "steps"),
    required("name_digest", LargeBinary),
    required("first_at", Int),
    required("last_at", Int),
    *(counter(name) for name in ("errors", "successes", "exported", "ignored")),
    required("name", Text),
    UniqueConstraint("name_digest", "step_id"),
    Index(None, "step_id"),
)

# Every save adds a row, so that an event takes the data set that held when it was accepted.
stores = numbered(
    "stores",
    required("name", Text),
    required("kind", Text),
    Column("data_set", Text),
    Column("workflow", Text),
    required("saved_at", Int),
    Column("ended_at", Int),
    partial("uq_stores_present", "name", where="ended_at IS NULL", unique=True),
)
