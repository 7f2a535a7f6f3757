"""What a flow's people have asked to be told."""

import re
from datetime import time
from typing import Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape

Topic = Literal["newFailure", "newCause", "spike", "causeCleared", "silence", "digest"]

QUIET_SECONDS = 60
MAX_QUIET_SECONDS = 3_600
MAX_EXPECTED_MINUTES = 366 * 24 * 60

_CLOCK_TIME = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]")
_EMAIL = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_+.'-]{0,63}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z0-9-]{2,63}")


class Rule(Shape):
    channel_id: int
    topics: list[Topic]


class Timing(Shape, kw_only=True):
    quiet_seconds: int = QUIET_SECONDS
    expected_every_minutes: int | None = None
    digest_at: str = "08:00"
    time_zone: str = "UTC"

    @property
    def digest_time(self) -> time:
        return time.fromisoformat(self.digest_at)


class FlowNotifications(Timing, kw_only=True):
    rules: list[Rule] = []

    @property
    def timing(self) -> Timing:
        return Timing(**{name: getattr(self, name) for name in Timing.__struct_fields__})

    @property
    def topics(self) -> set[Topic]:
        return {topic for rule in self.rules for topic in rule.topics}

    def check(self) -> None:
        if not 0 <= self.quiet_seconds <= MAX_QUIET_SECONDS:
            raise InvalidInput("quietSeconds", f"must be from 0 to {MAX_QUIET_SECONDS:,}")
        if self.expected_every_minutes is None:
            if "silence" in self.topics:
                raise InvalidInput("expectedEveryMinutes", "is needed to tell when the flow is silent")
        elif not 1 <= self.expected_every_minutes <= MAX_EXPECTED_MINUTES:
            raise InvalidInput("expectedEveryMinutes", f"must be from 1 to {MAX_EXPECTED_MINUTES:,}")
        if not _CLOCK_TIME.fullmatch(self.digest_at):
            raise InvalidInput("digestAt", f"{self.digest_at!r:.60} is not a time of day such as 08:00")
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError, TypeError, RecursionError):
            raise InvalidInput("timeZone", f"{self.time_zone!r:.60} is not a zone such as Europe/Oslo") from None
        if len({rule.channel_id for rule in self.rules}) < len(self.rules):
            raise InvalidInput("rules", "names a channel twice")


def checked_email(address: str) -> str:
    """One plain address, so that it can add neither a header nor a second recipient."""
    if not _EMAIL.fullmatch(address := address.strip()):
        raise InvalidInput("email", f"{address!r:.60} is not one e-mail address such as name@example.com")
    return address


def checked_public_url(field: str, url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and re.fullmatch(r"[\w.:/%~\[\]-]+", url):
            return url.rstrip("/")
    except ValueError:
        pass
    raise InvalidInput(field, "is not an address such as https://errors.example.com")
