"""Stored settings, and the key rules that they give, each worked out once."""

from collections.abc import Callable
from functools import lru_cache

import msgspec
from sqlalchemy import Connection

from errmgr.domain.redaction import without_secrets
from errmgr.domain.settings import FlowSettings
from errmgr.domain.trace_keys import KeyRule
from errmgr.store import actions, flows


@lru_cache(maxsize=1024)
def stored_settings(text: str | None) -> FlowSettings:
    """The result is shared, so leave it as it is."""
    return msgspec.json.decode(text or "{}", type=FlowSettings)


@lru_cache(maxsize=4096)
def key_rule(settings_text: str | None, step: str) -> KeyRule:
    settings = stored_settings(settings_text)
    return KeyRule(settings.export, settings.step(step))


def store_settings(conn: Connection, flow: str, settings: FlowSettings, actor: str, clock: Callable[[], int]) -> None:
    before, text = flows.settings_at(conn, flow), msgspec.json.encode(settings).decode()
    if text != before:
        flows.add_settings(conn, flow, text)
        flows.ensure_steps(conn, ((flow, step) for step in settings.steps))
        # Anyone may read the log.
        detail = {"before": without_secrets(stored_settings(before)), "after": without_secrets(settings)}
        actions.add(conn, "settings", actor, clock(), flow, msgspec.to_builtins(detail))
