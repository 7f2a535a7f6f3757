"""Flows and their settings."""

from functools import lru_cache
from typing import Any

import msgspec

from errmgr.domain.events import check_depth
from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.domain.settings import ExportSettings, FlowSettings, StepSettings
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name
from errmgr.domain.trace_keys import KeyRule, shown
from errmgr.services.context import Context
from errmgr.store import actions, flows, rejects


@lru_cache(maxsize=1024)
def stored_settings(text: str | None) -> FlowSettings:
    """The result is shared, so leave it as it is."""
    return msgspec.json.decode(text or "{}", type=FlowSettings)


@lru_cache(maxsize=4096)
def key_rule(settings_text: str | None, step: str) -> KeyRule:
    settings = stored_settings(settings_text)
    return KeyRule(settings.export, settings.step(step))


def get_settings(ctx: Context, flow: str) -> FlowSettings:
    """With every step that the flow has, whether or not it has settings."""
    with ctx.database.read() as conn:
        if flows.flow_id(conn, flow) is None:
            raise NotFound(f"There is no flow named {flow!r}.")
        settings = stored_settings(flows.settings_at(conn, flow))
        steps = [*settings.steps, *(step for _, step in flows.step_ids(conn, [flow]))]
    return msgspec.structs.replace(settings, steps={step: settings.step(step) for step in steps})


def put_settings(ctx: Context, flow: str, settings: FlowSettings, actor: str) -> None:
    checked_name("flow", flow)
    settings.check()
    text = msgspec.json.encode(settings).decode()
    with ctx.database.change() as conn:
        before = flows.settings_at(conn, flow)
        if text != before:
            flows.add_settings(conn, flow, text)
            flows.ensure_steps(conn, ((flow, step) for step in settings.steps))
            detail = msgspec.to_builtins({"before": stored_settings(before), "after": settings})
            actions.add(conn, "settings", actor, ctx.clock(), flow, detail)


def delete_flow(ctx: Context, flow: str, actor: str) -> None:
    """Deletes the flow with all its events and rejects, for good."""
    with ctx.database.change() as conn:
        if flows.flow_id(conn, flow) is None and not any(name == flow for name, _ in rejects.counts(conn)):
            raise NotFound(f"There is no flow named {flow!r}.")
        flows.remove(conn, flow)
        actions.add(conn, "delete_flow", actor, ctx.clock(), flow, {})


class KeyTrial(Shape):
    record: dict[str, Any] | list[Any] | None = None
    child_index: int | None = None
    child: Any = None
    export: ExportSettings | None = None
    step: StepSettings | None = None


class KeyPreview(Shape):
    trace_key: str | None
    explanation: str


def preview_key(trial: KeyTrial) -> KeyPreview:
    check_depth("record", [trial.record, trial.child])
    if trial.child_index is not None and trial.child_index < 0:
        raise InvalidInput("childIndex", f"must be a whole number from 0, not {trial.child_index}")
    rule = KeyRule(trial.export or ExportSettings(), trial.step or StepSettings())
    identity = rule.identify(trial.record, trial.child_index, trial.child)
    return KeyPreview(shown(identity.trace_key), identity.explanation)
