"""The JSON API. Each module here adds its own routes when it is imported."""

import pkgutil
from importlib import import_module

from errmgr_web.api.routing import PREFIX, blueprint

__all__ = ["PREFIX", "blueprint"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
