"""The rules of retries: ids, pacing, the brake, and when to try again by oneself."""

import re
from email.utils import parsedate_to_datetime

from errmgr.domain.times import HOUR, SECOND, from_datetime

# A retry waits, or is under way, in these states. `held` is waiting in a paused batch, with its error open.
QUEUED, SENDING, AWAITING, HELD = "queued", "sending", "awaiting", "held"
UNDER_WAY = (QUEUED, SENDING, AWAITING)
SUCCEEDED, FAILED, UNDELIVERED, TIMED_OUT = "succeeded", "failed", "undelivered", "timed_out"
CANCELLED, SKIPPED = "cancelled", "skipped"
WENT_WRONG = (FAILED, UNDELIVERED, TIMED_OUT)
STATES = (*UNDER_WAY, HELD, SUCCEEDED, *WENT_WRONG, CANCELLED, SKIPPED)

BRAKE_AFTER = 30
MOST_DEFERRALS = 10
AUTOMATIC_TRIES = 4
AUTOMATIC_CLASSES = ("intermittent", "rate_limit")

_FIRST_BACKOFF = 30 * SECOND
_BACKOFF_STEP = 10 * SECOND
_RETRY_ID = re.compile(r"rt_([0-9a-f]{24})_([0-9]{1,18})")


def retry_id(batch_token: str, error_id: int) -> str:
    return f"rt_{batch_token}_{error_id}"


def parse_retry_id(text: str | None) -> tuple[str, int] | None:
    match = _RETRY_ID.fullmatch(text or "")
    return (match[1], int(match[2])) if match else None


def allowance(rate: float, next_at: int, now: int, burst_seconds: float) -> tuple[int, int]:
    """How many retries may go now, and the time from which they are counted. See `after_sending`."""
    if now < next_at:
        return 0, next_at
    if not rate:
        return 2**31, now
    start = max(next_at, now - int(max(burst_seconds - 1 / rate, 0) * SECOND))
    return int((now - start) * rate / SECOND + 1e-3) + 1, start


def after_sending(rate: float, start: int, count: int) -> int:
    """When the step's next retry may go."""
    return start + int(count * SECOND / rate) if rate else start


def deferral(retry_after: str | None, deferrals: int, now: int) -> int:
    """How long to leave an endpoint alone that asked for it, in microseconds."""
    text = (retry_after or "").strip()
    try:
        wait = int(text) * SECOND if text.isdigit() else from_datetime(parsedate_to_datetime(text)) - now
    except ValueError:
        wait = SECOND << deferrals
    return min(max(wait, SECOND), HOUR)


def automatic_due(classification: str | None, failures: int, now: int, chance: float) -> int | None:
    """When to try again. `failures` runs along the record's chain of errors, so the tries cannot loop."""
    if classification not in AUTOMATIC_CLASSES or failures > AUTOMATIC_TRIES:
        return None
    due = now + int(_FIRST_BACKOFF * 4 ** (failures - 1) * (1 + chance))
    # On a coarse grid, so that a burst of errors makes a few actions and not thousands.
    return due - due % _BACKOFF_STEP + _BACKOFF_STEP
