"""The short messages that follow an action, on the next page."""

from typing import Literal

from flask import session

from errmgr.services.bulk import Outcome
from errmgr_web.pages.formatting import clip, plural

# They travel in the session cookie, which a browser drops if it passes 4 KB.
_LONGEST = 300
_MOST = 2


def toast(message: str, *, kind: Literal["done", "error"] = "done", undo: int | None = None) -> None:
    """`undo` is the id of an action, for an Undo button."""
    waiting = [*session.get("toasts", ()), {"message": clip(message, _LONGEST), "kind": kind, "undo": undo}]
    session["toasts"] = waiting[-_MOST:]


def toast_outcome(verb: str, outcome: Outcome, rest: str = "") -> None:
    """Such as "Assigned 3 errors to Kim. 1 needed no change.", with Undo."""
    skipped = f" {outcome.skipped:,} needed no change." if outcome.skipped else ""
    done = " ".join(filter(None, (verb, plural(outcome.changed, "error"), rest)))
    toast(f"{done}.{skipped}", undo=outcome.action_id if outcome.changed else None)


def take_toasts() -> list[dict[str, object]]:
    return session.pop("toasts") if "toasts" in session else []
