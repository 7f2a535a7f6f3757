"""Channels, each flow's rules, each user's destination, and the watermarks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from errmgr.store import tables as t
from errmgr.store.errors import AnyRow
from errmgr.store.sql import upsert
from errmgr.store.tables.notifications import channels, lookout, notification_rules, recipients, watched_flows

_LOOKOUT = select(lookout)
_WATCHING = select(exists(select(notification_rules)) | exists(select(recipients)))

Rules = dict[int, list[str]]
"""The topics that each channel gets."""


def all_channels(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(select(channels).order_by(channels.c.id)).all()


def channel(conn: Connection, channel_id: int) -> AnyRow | None:
    return conn.execute(select(channels).where(channels.c.id == channel_id)).first()


def save_channel(conn: Connection, channel_id: int | None, **values: object) -> AnyRow:
    statement = insert(channels) if channel_id is None else update(channels).where(channels.c.id == channel_id)
    return conn.execute(statement.values(values).returning(channels)).one()


def note_result(conn: Connection, channel_id: int, at: int, problem: str | None) -> None:
    conn.execute(update(channels).where(channels.c.id == channel_id).values(last_at=at, last_problem=problem))


def remove_channel(conn: Connection, channel_id: int) -> None:
    conn.execute(delete(channels).where(channels.c.id == channel_id))


def position(conn: Connection) -> AnyRow | None:
    return conn.execute(_LOOKOUT).first()


def is_watching(conn: Connection) -> bool:
    return bool(conn.scalar(_WATCHING))


def newest_marks(conn: Connection) -> dict[str, int]:
    """The watermarks of someone who has seen everything."""
    columns = {"mark": t.marks.c.last, "cause_id": t.causes.c.id, "action_id": t.actions.c.id}
    newest = select(*(select(func.coalesce(func.max(column), 0)).scalar_subquery() for column in columns.values()))
    return dict(zip(columns, conn.execute(newest).one(), strict=True))


def set_public_url(conn: Connection, url: str) -> None:
    add = upsert(conn, lookout).values(id=1, public_url=url)
    conn.execute(add.on_conflict_do_update(index_elements=["id"], set_={"public_url": url}))


def begin_change(conn: Connection) -> None:
    """Voids any look that is under way. The first rule starts from now, and not from where the last one ended."""
    start = {} if is_watching(conn) else newest_marks(conn)
    conn.execute(update(lookout).values(turn=lookout.c.turn + 1, surveyed_at=0, **start))


def take_turn(conn: Connection, turn: int, **values: int) -> bool:
    """False where another worker's look, or a change of settings, came first."""
    return conn.execute(update(lookout).where(lookout.c.turn == turn).values(turn=turn + 1, **values)).rowcount == 1


def watched(conn: Connection, flow_id: int | None = None) -> list[tuple[AnyRow, Rules]]:
    flows, rules = select(watched_flows, t.flows.c.name).join(t.flows), select(notification_rules)
    if flow_id is not None:
        flows = flows.where(watched_flows.c.flow_id == flow_id)
        rules = rules.where(notification_rules.c.flow_id == flow_id)
    by_flow: defaultdict[int, Rules] = defaultdict(dict)
    for rule in conn.execute(rules.order_by(notification_rules.c.channel_id)):
        by_flow[rule.flow_id][rule.channel_id] = rule.topics.split()
    return [(row, by_flow[row.flow_id]) for row in conn.execute(flows)]


def watch(conn: Connection, flow_id: int, settings: str, state: str, rules: Mapping[int, Sequence[str]]) -> None:
    for table in (watched_flows, notification_rules):
        conn.execute(delete(table).where(table.c.flow_id == flow_id))
    conn.execute(insert(watched_flows).values(flow_id=flow_id, settings=settings, state=state))
    if rows := [{"flow_id": flow_id, "channel_id": id_, "topics": " ".join(topics)} for id_, topics in rules.items()]:
        conn.execute(insert(notification_rules), rows)


def save_state(conn: Connection, flow_id: int, state: str) -> bool:
    """False where the flow has been deleted."""
    return (
        conn.execute(update(watched_flows).where(watched_flows.c.flow_id == flow_id).values(state=state)).rowcount > 0
    )


def all_recipients(conn: Connection) -> Sequence[AnyRow]:
    return conn.execute(select(recipients, t.users.c.folded_name).join(t.users)).all()


def recipient(conn: Connection, user_id: int) -> AnyRow | None:
    return conn.execute(select(recipients).where(recipients.c.user_id == user_id)).first()


def save_recipient(conn: Connection, user_id: int, channel_id: int, email: str | None) -> None:
    values = {"channel_id": channel_id, "email": email}
    add = upsert(conn, recipients).values(user_id=user_id, **values)
    conn.execute(add.on_conflict_do_update(index_elements=["user_id"], set_=values))


def remove_recipient(conn: Connection, user_id: int) -> None:
    conn.execute(delete(recipients).where(recipients.c.user_id == user_id))


def remove_recipients_of(conn: Connection, channel_id: int) -> None:
    conn.execute(delete(recipients).where(recipients.c.channel_id == channel_id))


def save_batch(conn: Connection, user_id: int, batch: str | None) -> bool:
    """False where the user has been removed."""
    return conn.execute(update(recipients).where(recipients.c.user_id == user_id).values(batch=batch)).rowcount > 0
