"""Edits the record that an error's retries send. The event keeps the original."""

from typing import Any

from errmgr.domain import jsontext
from errmgr.domain.events import MAX_EVENT_BYTES, check_depth, parse_event
from errmgr.domain.masking import mask, unmask
from errmgr.domain.problems import InvalidInput, Missing, TooLarge
from errmgr.domain.shapes import Shape
from errmgr.domain.trace_keys import shown
from errmgr.services.context import Context
from errmgr.services.flows import key_rule
from errmgr.store import actions, errors, flows, retries, retry_plans


class Edit(Shape):
    record: Any
    child: Any
    """The child, where the event sent it apart from the record."""
    trace_key_if_reported: str | None
    """The key that the edited record would get. The error keeps its own, and the retry's outcome still settles it."""


def check_edit(ctx: Context, error_id: int, text: bytes) -> Edit:
    """`text` is the JSON of the edited record, in which a mask stands for the credential that it hides."""
    return _masked(_real_edit(ctx, error_id, text))


def _masked(edit: Edit) -> Edit:
    return Edit(mask(edit.record), mask(edit.child), edit.trace_key_if_reported)


def _real_edit(ctx: Context, error_id: int, text: bytes) -> Edit:
    if len(text) > MAX_EVENT_BYTES:
        raise TooLarge("record", "is larger than the limit of 5 MB")
    try:
        record = jsontext.loads_exact(text)
    except ValueError as error:
        raise InvalidInput("record", f"is not valid JSON: {error}") from None
    except RecursionError:
        raise InvalidInput("record", "is nested too deeply") from None
    if not isinstance(record, dict | list):
        raise InvalidInput("record", "must be an object or an array")
    check_depth("record", [record])
    with ctx.database.read() as conn:
        row = errors.event(conn, error_id)
        if row is None or row.type != "error":
            raise Missing("error", error_id)
        rule = key_rule(flows.settings_at(conn, row.flow), row.step)
        edited = retries.sources(conn, [error_id])[error_id].edited_record
    record = unmask(record, jsontext.loads_exact(edited.encode() if edited else row.body).get("record"))
    event, child = parse_event(row.body), jsontext.loads_exact(row.body).get("child")
    if path := rule.child_path(event.record, event.child_index, event.child):
        edited_child = _at(record, path)
        child = None if child is None else edited_child
    plain = jsontext.loads(jsontext.dumps([record, child]).encode())
    return Edit(record, child, shown(rule.identify(plain[0], event.child_index, plain[1], event.trace_key).trace_key))


def _at(value: Any, path: list[str | int]) -> Any:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        raise InvalidInput("record", f"no longer has the child that failed, at {'.'.join(map(str, path))}") from None
    return value


def save_edit(ctx: Context, error_id: int, text: bytes | None, actor: str) -> Edit | None:
    """With no text, retries send the original again."""
    edit = None if text is None else _real_edit(ctx, error_id, text)
    with ctx.database.change() as conn:
        source = retries.sources(conn, [error_id]).get(error_id)
        if source is None:
            raise Missing("error", error_id)
        if source.status != "open":
            raise InvalidInput("record", f"can be edited only while its error is open, and this one is {source.status}")
        detail = {"errorId": error_id, "reverted": edit is None}
        action_id = actions.add(conn, "edit_record", actor, ctx.clock(), errors.only_flow(conn, [error_id]), detail)
        actions.link(conn, action_id, [error_id])
        actions.count(conn, action_id, 1)
        if edit:
            stored = jsontext.dumps({"record": edit.record, "child": edit.child})
            retry_plans.set_edits(conn, [(error_id, source.step_id, action_id, stored)])
        else:
            retry_plans.remove_edits(conn, [error_id])
    return edit and _masked(edit)
