"""Reads the store registry from the errmgr server."""

import msgspec

from errmgr.domain.data_sets import Store


def fetch_stores(url: str | None = None, token: str | None = None) -> list[Store]:
    """By default from ERRMGR_URL with ERRMGR_TOKEN. Any role will do. Raises errmgr.client.ApiError."""
    from errmgr.client.connection import Connection

    known = Store.__struct_encode_fields__  # A newer server may say more about a store.
    found = Connection(url, token).call("GET", "/stores", b"")["stores"]
    return [msgspec.convert({name: store.get(name) for name in known}, Store) for store in found]
