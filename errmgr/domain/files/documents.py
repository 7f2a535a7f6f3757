"""Reads JSON and NDJSON an object at a time, so that a file of any size fits in memory."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import IO, Any

import msgspec
import simplejson

from errmgr.domain import jsontext
from errmgr.domain.events import MAX_EVENT_BYTES
from errmgr.domain.files.columns import MESSAGE_NAMES, folded
from errmgr.domain.files.rows import Row, Unreadable

# How the APIs of Celigo and errmgr wrap a list.
_LISTS = ("errors", "resolved", "events")
_NEXT_PAGE = ("nextPageURL", "nextCursor")
_PAGE_FIELDS = frozenset((*_LISTS, *_NEXT_PAGE, "retryData", "total", "asOf"))

_CHUNK = 256 * 1024
_SPACE = re.compile(r"\s*")
_ONE_OBJECT = re.compile(r"^\{.*\}[ \t]*\r?$", re.MULTILINE)
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_decode_at = simplejson.JSONDecoder(parse_float=Decimal, allow_nan=True).raw_decode


def exact(text: str) -> Any:
    """Keeps every digit. Raises ValueError."""
    try:
        try:
            return _decode(text)
        except (msgspec.DecodeError, ArithmeticError):
            return jsontext.loads_exact(text.encode())
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_ndjson(head: str) -> bool:
    head = head.strip()
    first, _, rest = head.replace("\r", "\n").partition("\n")
    is_document = not rest or first.startswith("[") or first.rstrip().endswith(("[", "{"))
    return not is_document and bool(_ONE_OBJECT.search(f"{first}\n{rest}"))


class Documents:
    def __init__(self) -> None:
        self.has_next_page = False

    def lines(self, lines: Iterable[str]) -> Iterator[Row | Unreadable]:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                value = exact(line.removeprefix("\ufeff"))
            except ValueError as error:
                yield Unreadable(number, f"row: is not valid JSON: {getattr(error, 'msg', error)}", line.strip())
                continue
            if type(value) is dict and value and _PAGE_FIELDS.issuperset(value) and (lists := _lists_of(value)):
                self._note_paging(value)
                yield from (_row(number, item) for items in lists for item in items)
            else:
                yield _row(number, value)

    def document(self, text: IO[str]) -> Iterator[Row | Unreadable]:
        """Arrays, objects that wrap one, and single objects, one after another."""
        scanner = _Scanner(text)
        try:
            while mark := scanner.peek():
                if mark not in "[{":
                    raise ValueError("Expecting an array or an object")
                yield from _items(scanner) if mark == "[" else self._object(scanner)
        except (ValueError, RecursionError, ArithmeticError) as error:
            cause = getattr(error, "msg", error)
            reason = f"file: is not valid JSON from here on, so the rest was not read: {cause}"
            yield Unreadable(scanner.line, reason, scanner.ahead(2_000))

    def _object(self, scanner: "_Scanner") -> Iterator[Row | Unreadable]:
        line, is_page = scanner.line, False
        fields: dict[str, Any] = {}
        scanner.expect("{")
        while scanner.peek() != "}":
            if not isinstance(name := scanner.value(), str):
                raise ValueError("Expecting a field's name")
            scanner.expect(":")
            lists_objects = name in _LISTS and scanner.peek() == "[" and re.match(r"\[\s*[{\]]", scanner.ahead(1_000))
            if lists_objects and not any(folded(seen) in MESSAGE_NAMES for seen in fields):
                is_page = True
                yield from _items(scanner)
            else:
                fields[name] = scanner.value()
            if scanner.peek() != "}":
                scanner.expect(",")
        scanner.expect("}")
        if is_page:
            self._note_paging(fields)
        if not is_page or "message" in fields:
            yield _row(line, fields)

    def _note_paging(self, page: dict[str, Any]) -> None:
        self.has_next_page = any(page.get(name) for name in _NEXT_PAGE)


def _lists_of(page: dict[str, Any]) -> list[list[Any]]:
    return [items for name in _LISTS if isinstance(items := page.get(name), list)]


def _items(scanner: "_Scanner") -> Iterator[Row | Unreadable]:
    scanner.expect("[")
    while scanner.peek() != "]":
        yield _row(scanner.line, scanner.value())
        if scanner.peek() != "]":
            scanner.expect(",")
    scanner.expect("]")


def _row(line: int, value: object) -> Row | Unreadable:
    if isinstance(value, dict):
        return Row(line, tuple(value), list(value.values()))
    return Unreadable(line, "row: must be an object", jsontext.dumps(value))


class _Scanner:
    """A window on a JSON text, which keeps count of the lines."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while True:
            space = _SPACE.match(self._window, self._at)
            assert space
            self._advance(space.end())
            if self._at < len(self._window) or not self._read_more():
                return self._window[self._at : self._at + 1]

    def ahead(self, size: int) -> str:
        if len(self._window) - self._at < size:
            self._read_more()
        return self._window[self._at : self._at + size]

    def expect(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise ValueError(f"Expecting {mark!r}" if found else "The file breaks off")
        self._at += 1

    def value(self) -> Any:
        if not self.peek():
            raise ValueError("The file breaks off")
        # A number at the window's edge would parse short.
        self.ahead(1_000)
        while True:
            try:
                value, end = _decode_at(self._window, self._at)
            except simplejson.JSONDecodeError:
                if len(self._window) - self._at > 4 * MAX_EVENT_BYTES or not self._read_more():
                    raise
            else:
                self._advance(end)
                return value

    def _advance(self, end: int) -> None:
        self.line += self._window.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        more = self._text.read(max(_CHUNK, len(self._window) - self._at))
        self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
