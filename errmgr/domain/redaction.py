"""Settings as people other than admins may see them."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from errmgr.domain.settings import FlowSettings, StepSettings

HIDDEN = "…"


def without_secrets(settings: FlowSettings) -> FlowSettings:
    """A webhook's user, path and query may each hold a secret, so only its host is left."""
    return replace(settings, steps={name: _step(step) for name, step in settings.steps.items()})


def _step(step: StepSettings) -> StepSettings:
    if not (step.retry and step.retry.webhook):
        return step
    try:
        host = urlsplit(step.retry.webhook).hostname
    except ValueError:
        host = None
    return replace(step, retry=replace(step.retry, webhook=f"{host}/{HIDDEN}" if host else HIDDEN))
