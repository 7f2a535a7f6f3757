"""The part of a flow's settings that decides its trace keys."""

from msgspec.structs import replace

from errmgr.domain.settings import FlowSettings
from errmgr.domain.trace_keys import rule_signature


def same_keys(one: FlowSettings, other: FlowSettings) -> bool:
    # No step has an empty name, so that one stands for every step without settings.
    return all(
        rule_signature(one.export, one.step(name)) == rule_signature(other.export, other.step(name))
        for name in ("", *one.steps, *other.steps)
    )


def with_keys_of(settings: FlowSettings, source: FlowSettings) -> FlowSettings:
    """`settings`, but deriving keys as `source` does."""
    export = replace(
        settings.export,
        application=source.export.application,
        record_type=source.export.record_type,
        trace_key_template=source.export.trace_key_template,
    )
    steps = {
        name: replace(
            settings.step(name),
            one_to_many=source.step(name).one_to_many,
            path_to_many=source.step(name).path_to_many,
            trace_key_template=source.step(name).trace_key_template,
        )
        for name in {**settings.steps, **source.steps}
    }
    has_templates = export.template() or any(step.template() for step in steps.values())
    return replace(settings, export=export, steps=steps, kind="custom" if has_templates else settings.kind)
