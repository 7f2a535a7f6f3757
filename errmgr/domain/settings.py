"""A flow's settings, as `PUT /flows/{flow}` takes them."""

from typing import Literal

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape, convert
from errmgr.domain.templates import Template, compile_template
from errmgr.domain.text import checked_name, printable


class ExportSettings(Shape):
    application: str | None = None
    record_type: str | None = None
    trace_key_template: str | None = None
    data_set: str | None = None

    def template(self) -> Template | None:
        if not (text := self.trace_key_template) or text.isspace():
            return None
        return compile_template(text, field="export.traceKeyTemplate")


class RetrySettings(Shape, omit_defaults=True):
    webhook: str | None = None
    celery_task: str | None = None
    queue: str | None = None
    pull: bool = False


class StepSettings(Shape):
    one_to_many: bool = False
    path_to_many: str | None = None
    trace_key_template: str | None = None
    retry: RetrySettings | None = None

    def template(self, place: str = "step") -> Template | None:
        if not (text := self.trace_key_template) or text.isspace():
            return None
        field = f"{place}.traceKeyTemplate"
        if not self.one_to_many:
            raise InvalidInput(field, "names a child's key, so the step must be one-to-many. Set oneToMany to true.")
        return compile_template(text, field=field, path_to_many=(self.path_to_many or "").strip())


class FlowSettings(Shape):
    kind: Literal["custom", "integrationApp"] = "custom"
    auto_resolve: bool = True
    item_events: bool = False
    item_logging: bool = False
    export: ExportSettings = msgspec.field(default_factory=ExportSettings)
    steps: dict[str, StepSettings] = {}

    def step(self, name: str) -> StepSettings:
        return self.steps.get(name) or StepSettings()

    def check(self) -> None:
        text = jsontext.dumps(msgspec.to_builtins(self), ascii_only=False)
        if printable(text) != text or "\\u0000" in text.replace("\\\\", ""):
            raise InvalidInput("settings", "hold a NUL or a lone surrogate")
        templates = {"export": self.export.template()}
        for name, step in self.steps.items():
            place = f"steps.{checked_name('steps', name)}"
            templates[place] = step.template(place)
        for place, template in templates.items():
            if template and self.kind == "integrationApp":
                raise InvalidInput(f"{place}.traceKeyTemplate", "an integration app flow takes no templates")


def parse_settings(value: object) -> FlowSettings:
    if isinstance(value, dict):
        value = {name: setting for name, setting in value.items() if setting is not None}
    settings = convert(value, FlowSettings)
    settings.check()
    return settings
