"""Flows and their settings."""

from typing import Any

import msgspec
from sqlalchemy import Connection

from errmgr.domain.events import check_depth
from errmgr.domain.key_settings import same_keys
from errmgr.domain.problems import InvalidInput, NotFound, Problem
from errmgr.domain.settings import ExportSettings, FlowSettings, StepSettings
from errmgr.domain.shapes import Shape
from errmgr.domain.text import checked_name
from errmgr.domain.trace_keys import KeyRule, shown
from errmgr.services import rekeying
from errmgr.services.context import Context
from errmgr.services.flow_rules import key_rule as key_rule
from errmgr.services.flow_rules import store_settings
from errmgr.services.flow_rules import stored_settings as stored_settings
from errmgr.services.tracing.stores import check_data_set
from errmgr.store import actions, flows, rejects, rekeys


class Outdated(Problem):
    """Someone else has saved the settings since they were read."""


def get_settings(ctx: Context, flow: str) -> FlowSettings:
    """With every step that the flow has, whether or not it has settings."""
    return get_versioned_settings(ctx, flow)[0]


def get_versioned_settings(ctx: Context, flow: str) -> tuple[FlowSettings, int]:
    with ctx.database.read() as conn:
        if flows.flow_id(conn, flow) is None:
            raise NotFound(f"There is no flow named {flow!r}.")
        settings = stored_settings(flows.settings_at(conn, flow))
        steps = [*settings.steps, *(step for _, step in flows.step_ids(conn, [flow]))]
        version = rekeys.settings_version(conn, flow)
    return msgspec.structs.replace(settings, steps={step: settings.step(step) for step in steps}), version


def settings_as_of(ctx: Context, flow: str, version: int) -> FlowSettings:
    with ctx.database.read() as conn:
        return stored_settings(flows.settings_at(conn, flow, version))


def put_settings(
    ctx: Context, flow: str, settings: FlowSettings, actor: str, *, rekey: bool = True, version: int | None = None
) -> None:
    """With a `version`, it saves only if that is still the newest."""
    checked_name("flow", flow)
    settings.check()
    with ctx.database.change() as conn:
        if version is not None and version != rekeys.settings_version(conn, flow):
            raise Outdated("Someone else has changed these settings since you read them. Nothing was saved.")
        save_settings(ctx, conn, flow, settings, actor, rekey=rekey)
    ctx.wake()


def save_settings(
    ctx: Context, conn: Connection, flow: str, settings: FlowSettings, actor: str, *, rekey: bool
) -> None:
    """For settings that have been checked, inside `database.change()`."""
    check_data_set(conn, settings)
    before = flows.settings_at(conn, flow)
    store_settings(conn, flow, settings, actor, ctx.clock)
    if not same_keys(stored_settings(before), settings):
        rekeying.follow_settings(conn, flow, before, actor, ctx.clock(), rekey=rekey)


def create_flow(ctx: Context, flow: str, actor: str) -> None:
    checked_name("flow", flow)
    with ctx.database.change() as conn:
        if flows.flow_id(conn, flow) is not None:
            raise InvalidInput("flow", f"there is a flow named {flow!r} already")
        store_settings(conn, flow, FlowSettings(), actor, ctx.clock)


def delete_flow(ctx: Context, flow: str, actor: str) -> None:
    """Deletes the flow with all its events and rejects, for good."""
    with ctx.database.change() as conn:
        if flows.flow_id(conn, flow) is None and not any(name == flow for name, _ in rejects.counts(conn)):
            raise NotFound(f"There is no flow named {flow!r}.")
        for job in rekeys.of_flow(conn, flow):
            rekeys.remove(conn, job.id)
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
