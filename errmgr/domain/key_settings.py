"""The part of a flow's settings that decides its trace keys."""

from msgspec.structs import replace

from errmgr.domain.settings import ExportSettings, FlowSettings, StepSettings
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


def matrix_row(export: ExportSettings, step: StepSettings) -> int:
    """The row of the override matrix, from 1. 0 where nothing is overridden and the step is not one-to-many."""
    of_record, of_child = (bool((part.trace_key_template or "").strip()) for part in (export, step))
    if not step.one_to_many:
        return 1 if of_record else 0
    if of_record:
        return 3 if of_child else 2
    return 4 if of_child else 5
