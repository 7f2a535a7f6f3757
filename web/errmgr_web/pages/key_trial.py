"""Answers the template editor as someone types: the keys of the sample, and the fields to pick from."""

from typing import Any

import msgspec
from flask import Response

from errmgr.domain.events import check_depth
from errmgr.domain.key_settings import matrix_row
from errmgr.domain.keytext import scalar_text
from errmgr.domain.problems import InvalidInput
from errmgr.domain.record_fields import dotted, expression, plain_fields
from errmgr.domain.settings import ExportSettings, FlowSettings, StepSettings
from errmgr.domain.shapes import Shape, convert
from errmgr.domain.trace_keys import KeyRule, shown
from errmgr_web.api.replies import reply
from errmgr_web.pages import settings_form
from errmgr_web.pages.routing import form, page

_CHILDREN = 4


class Field(Shape):
    name: str
    insert: str
    value: str


class Trial(Shape):
    row: int
    keys: list[str | None] = []
    explanation: str = ""
    problem: str | None = None
    fields: list[Field] = []


@page("/flow/settings/try", "administer", ["POST"])
def try_templates() -> Response:
    draft = settings_form.read_draft(FlowSettings())
    record = problem = None
    try:
        if text := form("sample").strip():
            check_depth("sample", parsed := settings_form.parse_sample(text))
            record = parsed
    except InvalidInput as refusal:
        problem = f"The sample {refusal.problem}"
    export = convert(draft["export"], ExportSettings)
    steps = [convert(step | {"retry": None}, StepSettings) for step in draft["steps"].values()]
    arrays = [name for name, value in record.items() if isinstance(value, list)] if isinstance(record, dict) else []
    editors = [_of_export(export, record), *(_of_step(export, step, record) for step in steps)]
    return reply({"problem": problem, "arrays": arrays, "editors": editors})


def _of_export(export: ExportSettings, record: Any) -> Trial:
    trial = Trial(0, fields=_fields(record, "record"))
    try:
        identity = KeyRule(export, StepSettings()).identify(record)
    except InvalidInput as refusal:
        trial.problem = refusal.problem
    else:
        if record is not None:
            trial.keys, trial.explanation = [shown(identity.trace_key)], identity.explanation
    return trial


def _of_step(export: ExportSettings, step: StepSettings, record: Any) -> Trial:
    trial = Trial(matrix_row(export, step))
    children = KeyRule(ExportSettings(), msgspec.structs.replace(step, trace_key_template=None)).children(record)
    trial.fields = [*_fields(next(iter(children), None), "record"), *_fields(record, "_PARENT")]
    try:
        rule = KeyRule(export, step)
    except InvalidInput as refusal:
        if refusal.field.startswith("export"):
            trial.explanation = "The export's template has to be put right first."
        else:
            trial.problem = refusal.problem
        return trial
    if identities := [rule.identify(record, index) for index in range(min(len(children), _CHILDREN))]:
        trial.keys = [shown(identity.trace_key) for identity in identities]
        trial.explanation = identities[0].explanation
    elif record is not None:
        trial.explanation = "The path to many finds no children in the sample."
    return trial


def _fields(value: Any, root: str) -> list[Field]:
    return [
        Field(dotted(path if root == "record" else (root, *path)), text, (scalar_text(inner) or "")[:60])
        for path, inner in plain_fields(value).items()
        if (text := expression(path, root))
    ]
