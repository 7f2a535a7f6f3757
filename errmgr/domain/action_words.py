"""Puts a logged action into plain words."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from errmgr.domain.settings import StepSettings
from errmgr.domain.shapes import Shape

Detail = Mapping[str, Any]

_DEFAULT_STEP = msgspec.to_builtins(StepSettings())


class Difference(Shape):
    setting: str
    before: Any
    after: Any


def counted(count: int, noun: str = "error") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _tagged(errors: str, detail: Detail) -> str:
    added, removed = (", ".join(f"“{tag}”" for tag in detail[name]) for name in ("add", "remove"))
    if not added:
        return f"removed {removed} from {errors}"
    return f"tagged {errors} with {added}" + (f" and removed {removed}" if removed else "")


def _classified(_: str, detail: Detail) -> str:
    chosen = detail["classification"]
    return f"set the class of a cause to {chosen}" if chosen else "set the class of a cause back to automatic"


def _rekeyed(_: str, detail: Detail) -> str:
    duplicates = f", and resolved {detail['resolved']:,} that the new keys matched" if detail["resolved"] else ""
    return f"re-keyed {counted(detail['rekeyed'])}{duplicates}"


def _token(detail: Detail) -> str:
    """A token that was given no name has one that begins with its role."""
    kind = f"{detail['role']} token "
    return kind + str(detail["name"]).removeprefix(kind)


# Each takes the number of errors in words, and the action's detail.
_WORDINGS: dict[str, Callable[[str, Detail], str]] = {
    "resolve": lambda errors, _: f"resolved {errors}",
    "retry": lambda errors, detail: f"retried {errors}{' automatically' if 'automatic' in detail else ''}",
    "pause_retry": lambda _, __: "paused a retry",
    "resume_retry": lambda _, __: "resumed a retry",
    "cancel_retry": lambda _, __: "cancelled a retry",
    "assign": lambda errors, d: f"assigned {errors} to {d['assignee']}" if d["assignee"] else f"unassigned {errors}",
    "tag": _tagged,
    "note": lambda errors, _: f"wrote a note on {errors}",
    "complete_run": lambda errors, d: f"declared the run {d['runId']} complete, which cleared {errors}",
    "mute": lambda errors, _: f"muted a cause with {errors}",
    "change_mute": lambda _, __: "changed when a mute ends",
    "end_mute": lambda errors, _: f"reopened {errors} when a mute ran out",
    "classify": _classified,
    "settings": lambda _, d: f"{'changed' if differences(d['before'], d['after']) else 'saved'} the flow's settings",
    "notifications": lambda _, __: "changed the flow's notifications",
    "add_channel": lambda _, d: f"added the notification channel {d['name']}",
    "change_channel": lambda _, d: f"changed the notification channel {d['name']}",
    "remove_channel": lambda _, d: f"removed the notification channel {d['name']}",
    "user_notifications": lambda _, d: f"changed where {d['name']} is told of assignments",
    "rekey": _rekeyed,
    "edit_record": lambda _, d: "dropped the edits to a record" if d["reverted"] else "edited a record for its retry",
    "erase": lambda _, d: f"erased a record with {counted(d['events'], 'event')}",
    "reveal": lambda _, d: f"revealed the credentials in event {d['eventId']}",
    "reveal_reject": lambda _, d: f"revealed the credentials in rejected event {d['rejectId']}",
    "delete_flow": lambda _, __: "deleted the flow",
    "resend_reject": lambda _, d: (
        f"{'corrected a rejected event and sent it' if d['corrected'] else 'sent a rejected event'} again"
    ),
    "discard_rejects": lambda errors, _: f"discarded {errors.replace('error', 'rejected event')}",
    "save_store": lambda _, d: f"saved the {d['kind']} store {d['name']}",
    "remove_store": lambda _, d: f"removed the store {d['name']}",
    "publish_items": lambda _, d: "changed where item events go" if d["on"] else "stopped publishing item events",
    "add_user": lambda _, d: f"added the user {d['name']} as {d['role']}",
    "change_role": lambda _, d: f"changed the role of {d['name']} to {d['role']}",
    "remove_user": lambda _, d: f"removed the user {d['name']}",
    "password_link": lambda _, d: f"made a password link for {d['name']}",
    "create_token": lambda _, d: f"created the {_token(d)}",
    "revoke_token": lambda _, d: f"revoked the {_token(d)}",
}


def summary(kind: str, changed: int, detail: Detail) -> str:
    """Worded to follow the actor's name."""
    try:
        return _WORDINGS[kind](counted(changed), detail)
    except KeyError:  # The log outlives the code that wrote it, so a kind or a detail may be unknown here.
        return f"did “{kind.replace('_', ' ')}”" + (f" on {counted(changed)}" if changed else "")


def differences(before: Any, after: Any) -> list[Difference]:
    """The settings that differ, each by its dotted path."""
    return list(_differences(before, after, ()))


def _differences(before: Any, after: Any, path: tuple[str, ...]) -> Iterator[Difference]:
    if len(path) == 2 and path[0] == "steps":
        # A step with no settings behaves as one with the defaults, so only what departs from those is news.
        before, after = before or _DEFAULT_STEP, after or _DEFAULT_STEP
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        before, after = before or {}, after or {}
        for name in {**after, **before}:
            yield from _differences(before.get(name), after.get(name), (*path, name))
        if path == ("steps",) and [name for name in before if name in after] != [n for n in after if n in before]:
            yield Difference("order of steps", list(before), list(after))
    elif before != after:
        yield Difference(".".join(path) or "value", before, after)
