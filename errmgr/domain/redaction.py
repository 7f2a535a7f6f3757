"""Settings as people other than admins may see them."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from errmgr.domain.settings import FlowSettings, StepSettings

HIDDEN = "…"


def without_secrets(settings: FlowSettings) -> FlowSettings:
    """The user, path and query of a webhook or a broker may each hold a secret, so only the host is left."""
    return replace(settings, steps={name: _step(step) for name, step in settings.steps.items()})


def _step(step: StepSettings) -> StepSettings:
    if not (retry := step.retry):
        return step
    return replace(step, retry=replace(retry, webhook=_host(retry.webhook), broker=_host(retry.broker)))


def _host(url: str | None) -> str | None:
    # Stored URLs were checked when they were saved, so they parse.
    return url and f"{urlsplit(url).hostname}/{HIDDEN}"
