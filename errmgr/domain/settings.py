"""A flow's settings, as `PUT /flows/{flow}` takes them."""

from typing import Annotated, Literal

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.addresses import check_url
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
    """How a step's retries reach the producer: by `webhook`, by `celeryTask` or by `pull`."""

    webhook: str | None = None
    celery_task: str | None = None
    queue: str | None = None
    broker: str | None = None
    """The Celery task's broker, where it is not errmgr's own."""
    pull: bool = False
    rate_per_second: Annotated[float, msgspec.Meta(ge=0, le=100_000)] = 50
    """0 turns pacing off."""
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=64)] = 4
    timeout_seconds: Annotated[int, msgspec.Meta(ge=1, le=7 * 86_400)] = 900
    """How long to wait for an outcome before the error is open again."""
    automatic: bool = False
    """Says that the step is safe to repeat, and so turns automatic retries on."""

    def check(self, place: str) -> None:
        if bool(self.webhook) + bool(self.celery_task) + self.pull != 1:
            raise InvalidInput(place, "must have exactly one of webhook, celeryTask and pull")
        if self.webhook:
            check_url(f"{place}.webhook", self.webhook, ("http", "https"))
        if self.broker:
            check_url(f"{place}.broker", self.broker, ("redis", "rediss", "amqp", "amqps"))
        if (self.queue or self.broker) and not self.celery_task:
            raise InvalidInput(f"{place}.celeryTask", "is required with a queue or a broker")
        if self.queue == "errmgr" and not self.broker:
            raise InvalidInput(f"{place}.queue", "is errmgr's own, whose workers would drop the task. Name another.")
        if 0 < self.rate_per_second < 0.001:
            raise InvalidInput(f"{place}.ratePerSecond", "must be at least 0.001, or 0 for no pacing")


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
            if step.retry:
                step.retry.check(f"{place}.retry")
        for place, template in templates.items():
            if template and self.kind == "integrationApp":
                raise InvalidInput(f"{place}.traceKeyTemplate", "an integration app flow takes no templates")


def parse_settings(value: object) -> FlowSettings:
    # One step at a time first, because msgspec does not say under which key of a dict it found a fault.
    steps = value.get("steps") if isinstance(value, dict) else None
    for name, step in steps.items() if isinstance(steps, dict) else ():
        convert(step, StepSettings, f"steps.{printable(name)}")
    settings = convert(value, FlowSettings)
    settings.check()
    return settings
