"""What the commands share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from errmgr.services.context import Context

ACTOR = "command line"
DEFAULT_PORT = 8750


def open_context() -> "Context":
    from errmgr.config import Config
    from errmgr.services.context import Context

    return Context.open(Config.from_env())
