"""The store registry, and the data sets that flows take from it."""

from bisect import bisect_right
from contextlib import suppress

import msgspec
from sqlalchemy import Connection

from errmgr.domain import data_sets
from errmgr.domain.data_sets import Store, StoreSettings
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.settings import FlowSettings
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name, printable
from errmgr.services.context import Context
from errmgr.services.flow_rules import stored_settings
from errmgr.store import actions
from errmgr.store.database import Database
from errmgr.store.tracing import stores


class FlowDataSet(Shape):
    flow: str
    expression: str
    data_set: str | None
    problem: str | None
    """Why the expression no longer gives a data set. The flow's events then get none from it."""


class Registry(Shape):
    stores: list[Store]
    flows: list[FlowDataSet]
    """The flows whose export has a `dataSet`."""


class SavedStore(Store, kw_only=True):
    warnings: list[str]
    """The flows whose `dataSet` gives nothing now, each with the cause."""


def registry(ctx: Context) -> Registry:
    with ctx.database.read() as conn:
        return _registry(conn)


def _registry(conn: Connection) -> Registry:
    registered, uses = stores.registered(conn), []
    for flow, text in stores.settings_with_data_sets(conn):
        if expression := (stored_settings(text).export.data_set or "").strip():
            try:
                uses.append(FlowDataSet(flow, expression, data_sets.resolve(expression, registered), None))
            except InvalidInput as refusal:
                uses.append(FlowDataSet(flow, expression, None, refusal.problem))
    return Registry(registered, uses)


def get_store(ctx: Context, name: str) -> Store:
    with ctx.database.read() as conn:
        for store in stores.registered(conn):
            if store.name == name:
                return store
    raise _unknown(name)


def put_store(ctx: Context, name: str, settings: StoreSettings, actor: str) -> SavedStore:
    """A store is a fact about the user's system, so it is saved even where that leaves a flow's expression in doubt."""
    data_set, workflow = ((text or "").strip() or None for text in (settings.data_set, settings.workflow))
    if data_set and printable(data_set) != data_set:
        raise InvalidInput("dataSet", "holds a NUL or a lone surrogate")
    store = Store(settings.kind, data_set, workflow and _name("workflow", workflow), name=_name("name", name))
    with ctx.database.change() as conn:
        if store not in stores.registered(conn):
            now = ctx.clock()
            stores.save(conn, store, now)
            actions.add(conn, "save_store", actor, now, None, msgspec.to_builtins(store))
        warnings = [
            f"The flow {use.flow} gets no data set: {use.problem}" for use in _registry(conn).flows if use.problem
        ]
    return SavedStore(**msgspec.structs.asdict(store), warnings=warnings)


def _name(field: str, name: str) -> str:
    checked_name(field, name)
    if "]" in name or name != name.strip() or not name.isprintable():
        raise InvalidInput(
            field, "must fit in @Object[…], so it cannot hold ], control characters or space at its ends"
        )
    return name


def remove_store(ctx: Context, name: str, actor: str) -> None:
    with ctx.database.change() as conn:
        working = {use.flow for use in _registry(conn).flows if not use.problem}
        if not stores.end(conn, printable(name), ctx.clock()):
            raise _unknown(name)
        if broken := [use.flow for use in _registry(conn).flows if use.problem and use.flow in working]:
            raise InvalidInput("name", f"the flow {broken[0]} takes its data set from this store. Change that first.")
        actions.add(conn, "remove_store", actor, ctx.clock(), None, {"name": name})


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no store named {name!r}.")


def check_data_set(conn: Connection, settings: FlowSettings) -> None:
    if settings.export.data_set:
        data_sets.resolve(settings.export.data_set, stores.registered(conn))


class DataSets:
    """What expressions stood for when events were accepted, for one batch of requests."""

    def __init__(self, database: Database, since: int) -> None:
        self._database, self._since = database, since
        self._changes: list[int] | None = None
        self._known: dict[tuple[str, int], str | None] = {}

    def at(self, expression: str, received_at: int) -> str | None:
        if self._changes is None:
            with self._database.read() as conn:
                self._changes = stores.changes(conn, self._since)
        key = expression, bisect_right(self._changes, received_at)
        if key not in self._known:
            self._known[key] = None
            # An event is never rejected for this, and never given a guess.
            with self._database.read() as conn, suppress(InvalidInput):
                self._known[key] = data_sets.resolve(expression, stores.registered(conn, received_at))
        return self._known[key]
