"""The text of messages. It is made of counts, times, links and the names of flows, steps and users.

Keys, messages, codes and the titles of causes never come here, because any of them can hold a record's data.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from errmgr.domain.action_words import counted
from errmgr.domain.notifications.settings import Topic
from errmgr.domain.times import iso, to_datetime

_LISTED = 3
# What starts a mention, a link, an emoji, a style or an encoded header. An underscore inside a word starts nothing.
_ACTIVE = re.compile(r"[<>@*`~\[\]|\\]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|=(?=\?)|(?<=www)\.", re.I)
_TO_FULL_WIDTH = 0xFEE0


class Message(NamedTuple):
    title: str
    body: str


class Item(NamedTuple):
    topic: Topic
    headline: str
    text: str
    link: str


class CauseCount(NamedTuple):
    cause_id: int
    step: str
    errors: int


def inert(name: str) -> str:
    """A name on one line, with look-alikes for whatever a chat or mail program would act on.

    Each service has its own way to escape, and some have none, while this is safe in them all.
    """
    spaced = "".join(" " if unicodedata.category(char).startswith("C") else char for char in name)
    return _ACTIVE.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), " ".join(spaced.split()))


def link(base: str, path: str, **query: object) -> str:
    encoded = urlencode(query, quote_via=quote).replace("_", "%5F").replace("~", "%7E")
    return f"{base}{path}?{encoded}" if query else base + path


def _where(counts: Mapping[str, int]) -> str:
    """Worded to follow the total."""
    if len(counts) == 1:
        return f"in {inert(next(iter(counts)))}"
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    parts = [f"{count:,} in {inert(name)}" for name, count in ranked[:_LISTED]]
    if rest := sum(count for _, count in ranked[_LISTED:]):
        parts.append(f"{rest:,} elsewhere")
    return f"({', '.join(parts)})"


def _minute(at: int) -> str:
    return f"{to_datetime(at):%Y-%m-%d %H:%M} UTC"


class FlowWording(NamedTuple):
    base: str
    flow: str

    def _link(self, path: str, **query: object) -> str:
        return link(self.base, path, flow=self.flow, **query)

    def _causes_link(self, cause_ids: Sequence[int], status: str) -> str:
        if len(cause_ids) == 1:
            return link(self.base, f"/causes/{cause_ids[0]}")
        return self._link("/causes", status=status)

    def new_failures(self, by_step: Mapping[str, int], earliest: int) -> Item:
        headline = counted(sum(by_step.values()), "new failure")
        step = {"step": next(iter(by_step))} if len(by_step) == 1 else {}
        page = self._link("/errors", **step, status="unresolved", **{"from": iso(earliest)})
        return Item("newFailure", headline, f"{headline} {_where(by_step)}.", page)

    def new_causes(self, causes: Sequence[CauseCount]) -> Item:
        headline = counted(len(causes), "new cause")
        errors = counted(sum(cause.errors for cause in causes), "unresolved error")
        text = f"{headline} {_where(Counter(cause.step for cause in causes))}, with {errors}."
        return Item("newCause", headline, text, self._causes_link([cause.cause_id for cause in causes], "unresolved"))

    def cleared(self, steps_by_cause: Mapping[int, str]) -> Item:
        headline = f"{counted(len(steps_by_cause), 'cause')} cleared"
        text = f"{headline} {_where(Counter(steps_by_cause.values()))}, with no error left."
        return Item("causeCleared", headline, text, self._causes_link(list(steps_by_cause), "resolved"))

    def spike(self, errors: int, usual: int, since: int) -> Item:
        text = f"A spike: {counted(errors, 'error')} since {_minute(since)}. The usual peak is {usual:,}."
        return Item("spike", "a spike", text, self._link("/errors", status="all", **{"from": iso(since)}))

    def silence(self, heard_at: int, minutes: int) -> Item:
        text = f"No event since {_minute(heard_at)}. One is expected within {counted(minutes, 'minute')}."
        return Item("silence", "silent", text, self._link("/flow"))

    def digest(self, open_by_step: Mapping[str, int], retrying: int, occurred: int, resolved: int) -> Item:
        total = sum(open_by_step.values())
        standing = f"{total:,} open, {retrying:,} retrying"
        places = f" {_where(open_by_step)}" if total else ""
        day = f"In the last day: {counted(occurred, 'error')} occurred, {resolved:,} resolved."
        text = f"{total:,} open{places}, {retrying:,} retrying. {day}"
        return Item("digest", f"daily digest ({standing})", text, self._link("/flow"))

    def message(self, items: Sequence[Item]) -> Message:
        title = f"errmgr, {inert(self.flow)}: {', '.join(item.headline for item in items)}"
        return Message(title, "\n\n".join(f"{item.text}\n\n{item.link}" for item in items))


def assigned(base: str, assignee: str, by_flow: Mapping[str, int], actors: Sequence[str]) -> Message:
    headline = f"{counted(sum(by_flow.values()), 'error')} assigned to {inert(assignee)}"
    text = f"{headline} {_where(by_flow)}, by {', '.join(map(inert, actors[:_LISTED]))}."
    return Message(f"errmgr: {headline}", f"{text}\n\n{link(base, '/errors', assignee=assignee, status='unresolved')}")


def trial(base: str, channel: str) -> Message:
    return Message("errmgr: a test", f"The channel {inert(channel)} works. Links will lead here:\n\n{base}/")
