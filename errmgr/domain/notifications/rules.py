"""When a batch closes, what a spike is, and when things are due. Each rule takes the time as an argument."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from statistics import median_high
from zoneinfo import ZoneInfo

import msgspec

from errmgr.domain.notifications.settings import Timing
from errmgr.domain.times import DAY, HOUR, MINUTE, SECOND, from_datetime, to_datetime

LONGEST_BATCH = 5 * MINUTE
SPIKE_FLOOR = 50
SPIKE_FACTOR = 3
SPIKE_HISTORY_DAYS = 7
FIRST_BACKOFF = 5 * SECOND
LONGEST_BACKOFF = 30 * MINUTE
GIVE_UP_AFTER = 3 * DAY


class Batch(msgspec.Struct, omit_defaults=True):
    """News that waits to be told in one message."""

    opened_at: int
    added_at: int

    def is_due(self, quiet_seconds: int, now: int, *, caught_up: bool = True) -> bool:
        """Once nothing has been added for a while. News that never lets up is told at intervals."""
        quiet = quiet_seconds * SECOND
        return (caught_up and now - self.added_at >= quiet) or now - self.opened_at >= max(LONGEST_BATCH, 2 * quiet)


class FlowBatch(Batch):
    """It holds where to look, and not counts: what has been put right by the time that it closes is no news."""

    after_mark: int | None = None
    earliest: int | None = None
    """When the first of the new failures occurred."""
    after_cause: int | None = None
    cleared: list[int] = []
    spike: bool = False
    silence: bool = False


class AssignedBatch(Batch):
    actions: list[int] = []


class FlowState(msgspec.Struct, omit_defaults=True):
    heard_at: int
    next_digest_at: int
    silent: bool = False
    spiking: bool = False
    usual: int = 0
    usual_hour: int | None = None
    """The hour for which `usual` was worked out."""
    batch: FlowBatch | None = None

    def add_news(self, now: int) -> FlowBatch:
        self.batch = self.batch or FlowBatch(now, now)
        self.batch.added_at = now
        return self.batch


def recent_hours(now: int) -> range:
    """This clock hour and the last, so that a burst across the full hour is not counted as two small ones."""
    return range(now // HOUR - 1, now // HOUR + 1)


def earlier_hours(now: int) -> range:
    end = recent_hours(now).start
    return range(end - 24 * SPIKE_HISTORY_DAYS, end)


def usual_peak(errors_by_hour: Mapping[int, int], now: int) -> int:
    """The busiest two hours of a middling day. So a nightly load is usual, and one bad day hides no later spike."""
    hours = earlier_hours(now)
    pairs = [errors_by_hour.get(hour, 0) + errors_by_hour.get(hour - 1, 0) for hour in hours]
    peaks = [max(pairs[start : start + 24]) for start in range(0, len(pairs), 24)]
    # The flow may not have existed on the days before its first errors.
    while peaks and not peaks[0]:
        del peaks[0]
    return median_high(peaks) if peaks else 0


def is_spike(recent: int, usual: int) -> bool:
    return recent >= max(SPIKE_FLOOR, SPIKE_FACTOR * usual)


def is_silent(timing: Timing, heard_at: int, now: int) -> bool:
    return timing.expected_every_minutes is not None and now - heard_at > timing.expected_every_minutes * MINUTE


def next_digest_at(timing: Timing, now: int) -> int:
    zone = ZoneInfo(timing.time_zone)
    today = to_datetime(now).astimezone(zone).date()
    moments = (datetime.combine(today + timedelta(days), timing.digest_time, zone) for days in range(3))
    return next(at for at in map(from_datetime, moments) if at > now)


def next_attempt_at(attempts: int, created_at: int, now: int) -> int | None:
    """None where it is time to give up."""
    if now - created_at >= GIVE_UP_AFTER:
        return None
    return now + min(FIRST_BACKOFF << min(attempts - 1, 20), LONGEST_BACKOFF)
