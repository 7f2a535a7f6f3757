"""The settings form's fields, read into settings in their JSON form."""

import re
from typing import Any

import msgspec
from flask import request

from errmgr.domain import jsontext
from errmgr.domain.problems import InvalidInput
from errmgr.domain.settings import FlowSettings, parse_settings
from errmgr.domain.text import digest
from errmgr.domain.trace_keys import rule_signature
from errmgr_web.pages.routing import form

Draft = dict[str, Any]
"""Settings as they were typed, which may not be valid."""

# For each way of delivering a retry, its own fields. The first is required.
DELIVERIES = {"webhook": ("webhook",), "celeryTask": ("celeryTask", "queue", "broker"), "pull": ("pull",)}
_RETRY_NUMBERS = ("ratePerSecond", "concurrency", "timeoutSeconds")


def as_draft(settings: FlowSettings) -> Draft:
    draft: Draft = msgspec.to_builtins(settings)
    return draft


def posted_steps() -> list[str]:
    # As JSON, because a browser rewrites the line breaks in a field.
    try:
        return msgspec.json.decode(form("steps") or "[]", type=list[str])
    except msgspec.DecodeError:
        raise InvalidInput("steps", "is not the list that the form holds. Reload the page.") from None


def read_draft(base: FlowSettings) -> Draft:
    """What the form does not show stays as it is in `base`."""
    draft = as_draft(base)
    custom = form("kind") != "integrationApp"
    draft.update(kind=form("kind"), autoResolve="autoResolve" in request.form)
    draft["export"].update(
        application=_text("application"),
        recordType=_text("recordType"),
        traceKeyTemplate=_text("template") if custom else None,
    )
    if "dataSet" in request.form:
        draft["export"]["dataSet"] = _text("dataSet")
        draft.update({name: name in request.form for name in ("itemEvents", "itemLogging")})
    for at, name in enumerate(posted_steps()):
        step = draft["steps"][name] = msgspec.to_builtins(base.step(name))
        one_to_many = f"{at}.oneToMany" in request.form
        step.update(
            oneToMany=one_to_many,
            pathToMany=_text(f"{at}.pathToMany"),
            traceKeyTemplate=_text(f"{at}.template") if custom and one_to_many else None,
            retry=_retry(at, step["retry"] or {}),
        )
    return draft


def _text(name: str) -> str | None:
    return form(name).strip() or None


def _retry(at: int, earlier: Draft) -> Draft | None:
    delivery = form(f"{at}.retry")
    if delivery not in DELIVERIES:
        return None
    shown = {name for names in DELIVERIES.values() for name in names} | {*_RETRY_NUMBERS, "automatic"}
    retry = {name: value for name, value in earlier.items() if name not in shown}
    retry |= {name: text for name in DELIVERIES[delivery] if (text := _text(f"{at}.{name}"))}
    retry |= {name: _number(text) for name in _RETRY_NUMBERS if (text := _text(f"{at}.{name}"))}
    retry[delivery] = True if delivery == "pull" else retry.get(delivery, "")
    return retry | ({"automatic": True} if f"{at}.automatic" in request.form else {})


def _number(text: str) -> object:
    """Text that is no number is left for the settings' own check to refuse."""
    if not re.fullmatch(r"[0-9]{0,15}\.?[0-9]{1,15}", text):
        return text
    return float(text) if "." in text else int(text)


def checked(draft: Draft) -> FlowSettings:
    for name, step in draft["steps"].items():
        for delivery in DELIVERIES:
            if (step["retry"] or {}).get(delivery) == "":
                raise InvalidInput(f"steps.{name}.retry.{delivery}", "is empty. Fill it in, or turn retries off.")
    return parse_settings(draft)


def merged(base: Any, mine: Any, theirs: Any) -> Any:
    """Their settings, with what I changed since `base` on top."""
    if mine == base:
        return theirs
    if not all(isinstance(value, dict) for value in (base, mine, theirs)) or any(name in mine for name in DELIVERIES):
        return mine
    return {name: merged(base.get(name), mine.get(name), theirs.get(name)) for name in {**theirs, **mine}}


def review_mark(settings: FlowSettings) -> str:
    """Changes with anything that a review of these settings depends on."""
    rules = [(name, rule_signature(settings.export, settings.step(name))) for name in ("", *settings.steps)]
    return digest(rules, settings.auto_resolve).hex()


def parse_sample(text: str) -> dict[str, Any] | list[Any]:
    try:
        record = jsontext.loads(text.encode())
    except (ValueError, RecursionError) as error:
        raise InvalidInput("sample", f"is not valid JSON: {error}") from None
    if not isinstance(record, dict | list):
        raise InvalidInput("sample", "must be an object or an array")
    return record
