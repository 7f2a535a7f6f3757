"""Exports flows' settings to a text, and applies them from one."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import to_builtins

from errmgr.domain import flow_files
from errmgr.domain.action_words import Difference, differences
from errmgr.domain.key_settings import same_keys
from errmgr.domain.problems import InvalidInput, NotFound, Problem
from errmgr.domain.redaction import without_secrets
from errmgr.domain.settings import FlowSettings
from errmgr.services.context import Context
from errmgr.services.flows import save_settings, stored_settings
from errmgr.store import flows


class Change(NamedTuple):
    flow: str
    new: bool
    changes_keys: bool
    differences: list[Difference]


def export(ctx: Context, only: Collection[str] = (), *, as_json: bool = False, with_secrets: bool = False) -> str:
    """Steps that only events have named are left out, so that traffic never changes the text."""
    with ctx.database.read() as conn:
        names = flows.names(conn)
        if unknown := set(only) - set(names):
            raise NotFound(f"There is no flow named {min(unknown)!r}.")
        found = {name: stored_settings(flows.settings_at(conn, name)) for name in only or names}
    shown = found if with_secrets else {name: without_secrets(settings) for name, settings in found.items()}
    return flow_files.dump(shown, as_json=as_json)


def apply(
    ctx: Context, content: bytes, variables: Mapping[str, str], actor: str, *, dry_run: bool = False, rekey: bool = True
) -> list[Change]:
    """All flows or none. A dry run takes the same steps and rolls back, so it meets every refusal too."""
    given, changes, problems = flow_files.load(content), [], []
    with ctx.database.change() as conn:
        known, steps = set(flows.names(conn)), flows.step_ids(conn)
        for flow, value in given.items():
            before = stored_settings(flows.settings_at(conn, flow) if flow in known else None)
            try:
                after = flow_files.settings_of(flow, value, before, variables)
                found = [Difference(f"steps.{s}", None, {}) for s in after.steps if (flow, s) not in steps]
                found += _differences(before, after)
                if found or flow not in known:
                    with flow_files.about(flow):
                        save_settings(ctx, conn, flow, after, actor, rekey=rekey)
                    changes.append(Change(flow, flow not in known, not same_keys(before, after), found))
            except InvalidInput as problem:
                problems.append(str(problem))
        if problems:
            raise Problem("\n".join(["No flow was changed.", *problems]))
        if dry_run:
            conn.rollback()
    ctx.wake()
    return changes


def _differences(before: FlowSettings, after: FlowSettings) -> list[Difference]:
    hidden = differences(to_builtins(without_secrets(before)), to_builtins(without_secrets(after)))
    shown = {found.setting: found for found in hidden}
    return [
        shown.get(found.setting) or Difference(found.setting, "(hidden)", "(hidden, on the same host)")
        for found in differences(to_builtins(before), to_builtins(after))
    ]
