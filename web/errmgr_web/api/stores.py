"""Stores"""

from errmgr.domain.data_sets import Store, StoreSettings
from errmgr.services.tracing import stores
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context


@route("GET", "/stores", "read", "send")
def list_stores() -> stores.Registry:
    """List the stores, and the data set that each flow gets from them."""
    return stores.registry(context())


@route("GET", "/stores/<name:name>", "read", "send")
def get_store(name: str) -> Store:
    """Read a store."""
    return stores.get_store(context(), name)


@route("PUT", "/stores/<name:name>", "administer")
def put_store(name: str, body: StoreSettings) -> stores.SavedStore:
    """Register a store, or change it.

    Its data set holds for every event that is accepted after the reply. Stored events keep theirs.
    """
    return stores.put_store(context(), name, body, caller())


@route("DELETE", "/stores/<name:name>", "administer")
def delete_store(name: str) -> None:
    """Remove a store. It is refused while a flow takes its data set from it."""
    stores.remove_store(context(), name, caller())
