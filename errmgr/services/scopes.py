"""Keeps a token that is limited to some flows inside them. To it, the things of other flows do not exist."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from msgspec.structs import replace

from errmgr.domain.filters import MAX_ID, parse_filter, parse_id
from errmgr.domain.problems import Missing, NotAllowed
from errmgr.services.bulk import Selection
from errmgr.services.context import Context
from errmgr.store import ownership
from errmgr.store.ownership import Kind as Kind

S = TypeVar("S", bound=Selection)


def own_flow(flows: Sequence[str], named: str | None) -> str:
    """A token with one flow need not name it."""
    if named is None and len(flows) == 1:
        return flows[0]
    if named is None or named not in flows:
        raise NotAllowed(f"flow: this token is limited to {', '.join(map(repr, flows)):.500}. Name one of those.")
    return named


def own_ids(ctx: Context, flows: Collection[str], kind: Kind, ids: Collection[int]) -> set[int]:
    with ctx.database.read() as conn:
        return ownership.within(conn, kind, ids, flows)


def check_id(ctx: Context, flows: Collection[str], kind: Kind, id_: int) -> None:
    if not own_ids(ctx, flows, kind, [id_]):
        raise Missing(kind, id_)


def own_selection(ctx: Context, flows: Sequence[str], selection: S) -> S:
    if selection.filter is not None:
        flow = own_flow(flows, parse_filter(selection.filter).flow)
        selection = replace(selection, filter=selection.filter | {"flow": flow})
    if selection.ids:
        ids = {parse_id("ids", value) for value in selection.ids}
        ids -= {parse_id("except", value) for value in selection.excepted or ()}
        own = own_ids(ctx, flows, "error", ids)
        # Ids that no error has take the others' places, and so are counted as skipped like any unknown id.
        selection = replace(selection, ids=[*own, *range(MAX_ID, MAX_ID - len(ids - own), -1)])
    return selection
