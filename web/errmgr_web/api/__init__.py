"""The JSON API. Importing a module here adds its routes."""

from errmgr_web.api import accounts, errors, events, flows, openapi, rejects
from errmgr_web.api.routing import PREFIX, blueprint

__all__ = ["PREFIX", "accounts", "blueprint", "errors", "events", "flows", "openapi", "rejects"]
