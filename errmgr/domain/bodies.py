"""Cuts a request into the text of its events, so that one bad event spoils no other."""

import codecs
import re
from contextlib import suppress

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.events import MAX_EVENT_BYTES
from errmgr.domain.problems import InvalidInput, TooLarge

MAX_REQUEST_BYTES = 32 * 1024 * 1024
MAX_EVENTS = 50_000

_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_skim = msgspec.json.Decoder(msgspec.Raw).decode
_LINE = re.compile(rb"\S[^\n]*")
# Each match skips strings and plain values, and ends on a run of brackets, on a comma, or on an unclosed string.
_PUNCTUATION = re.compile(rb'(?:[^"\[\]{},]++|"(?:[^"\\]++|\\.)*+")*+(?:([\[{]++)|([\]}]++)|(,)|"|\Z)', re.DOTALL)


def request_too_large() -> TooLarge:
    return TooLarge("request", "is larger than the limit of 32 MB after decompression. Send smaller batches.")


def check_values(body: bytes) -> None:
    """For a body that is parsed whole. A long list of ids passes, and millions of tiny objects do not."""
    if len(body) > MAX_EVENT_BYTES and sum(map(body.count, (b"[", b"{", b'"', b"."))) > MAX_EVENT_BYTES // 2:
        raise TooLarge("request", "holds more values than fit in the limit of 5 MB for an event")


def split_events(body: bytes) -> list[bytes]:
    """Takes an object, an array or NDJSON."""
    body = body.removeprefix(codecs.BOM_UTF8).strip()
    if not body:
        raise InvalidInput("request", "has no body. Send an event, an array of events or NDJSON.")
    if body.startswith(b"[") and (items := _array_items(body)) is not None:
        return items
    try:
        # Parsed, tiny values take thirty times their size. A body too large for one event is only skimmed.
        (jsontext.loads if len(body) <= MAX_EVENT_BYTES else _skim)(body)
    except RecursionError:
        return _lines(body)
    except ValueError as error:
        lines = _lines(body)
        # One whole object on a line shows NDJSON. In a cut-off array it would only be the last event that fitted.
        cut_off_array = body.startswith(b"[") and _array_items(lines[0]) is None
        if cut_off_array or not any(line.startswith(b"{") and line.endswith(b"}") for line in lines):
            raise InvalidInput("request", f"is neither JSON nor NDJSON: {error}") from None
        return lines
    return [body]


def _check_count(count: int) -> None:
    if count > MAX_EVENTS:
        raise TooLarge("request", f"holds more than the limit of {MAX_EVENTS:,} events. Send smaller batches.")


def _lines(body: bytes) -> list[bytes]:
    lines = []
    for match in _LINE.finditer(body):
        lines.append(match[0].rstrip())
        _check_count(len(lines))
    return lines


def _array_items(body: bytes) -> list[bytes] | None:
    """None unless `body` is one array, with all its brackets closed."""
    # Millions of tiny items would fill the memory before they were counted. The walk stops at the limit.
    if body.count(b",") < 40 * MAX_EVENTS:
        with suppress(msgspec.DecodeError, RecursionError):
            raws = _split_array(body)
            _check_count(len(raws))
            return [bytes(raw) for raw in raws]
    return _walk_array(body)


def _walk_array(body: bytes) -> list[bytes] | None:
    items, depth, start = [], 0, 1
    for match in _PUNCTUATION.finditer(body):
        opening, closing, comma = match.groups()
        if opening:
            depth += len(opening)
        elif closing:
            depth -= len(closing)
            if depth <= 0:
                if depth < 0 or match.end() < len(body):
                    return None
                if last := body[start:-1].strip():
                    items.append(last)
                _check_count(len(items))
                return items
        elif not comma:
            return None
        elif depth == 1:
            items.append(body[start : match.end() - 1].strip())
            start = match.end()
            _check_count(len(items))
    return None
