"""JSON as coloured HTML. It is made on the server, because a browser's parser would round big numbers."""

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from itertools import takewhile
from operator import ne

from markupsafe import Markup

from errmgr.domain import jsontext

# Past these, a browser gets slow. The copy and the download hold everything.
MOST_VALUES = 3_000
LONGEST_VALUE = 2_000
MOST_CHARACTERS = 300_000
_BEFORE_THE_MARK = 20

Path = Sequence[str | int]


def json_text(value: object) -> str:
    return jsontext.dumps(value, indent=2, ascii_only=False)


def json_html(value: object, mark: Path | None = None) -> Markup:
    """`mark` leads to the value to highlight, which is shown however large the rest is."""
    return Markup("".join(_Printer().lines("", value, "", 0, mark)))


def line_of(value: object, path: Path) -> int:
    """How many lines of `json_text(value)` come before the value at `path`, or 0 if there is none."""
    line = 0
    for step in path:
        members = value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}
        if step not in members:
            return 0
        line += 1 + sum(json_text(members[key]).count("\n") + 1 for key in takewhile(partial(ne, step), members))
        value = members[step]
    return line


class _Printer:
    def __init__(self) -> None:
        self._refill()

    def _refill(self) -> None:
        self._values, self._characters = MOST_VALUES, MOST_CHARACTERS

    def lines(self, name: str, value: object, comma: str, depth: int, mark: Path | None) -> Iterator[str]:
        marked = mark is not None and not mark
        if marked:
            self._refill()
            yield '<mark class="json-mark">'
        self._values -= 1
        indent = "  " * depth
        if isinstance(value, dict | list) and value:
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            yield f"{indent}{name}{opening}\n"
            yield from self._members(value, depth + 1, mark)
            yield f"{indent}{closing}{comma}\n"
        else:
            kind = "text" if isinstance(value, str) else "plain" if isinstance(value, dict | list) else "number"
            yield f"{indent}{name}{self._token(kind, value)}{comma}\n"
        if marked:
            yield "</mark>"

    def _members(self, value: dict[str, object] | list[object], depth: int, mark: Path | None) -> Iterator[str]:
        keys: Sequence[str | int] = list(value) if isinstance(value, dict) else range(len(value))
        leads_on = keys.index(mark[0]) if mark and mark[0] in keys else -1
        at = 0
        while at < len(keys):
            far_from_mark = len(keys) > MOST_VALUES // 10 and at < leads_on - _BEFORE_THE_MARK
            if at != leads_on and (far_from_mark or self._values <= 0 or self._characters <= 0):
                end = leads_on - _BEFORE_THE_MARK if far_from_mark else leads_on if at < leads_on else len(keys)
                yield f'{"  " * depth}<span class="json-cut">… {end - at:,} more not shown</span>\n'
                at = end
                continue
            key = keys[at]
            name = f"{self._token('name', key)}: " if isinstance(key, str) else ""
            comma = "," if at < len(keys) - 1 else ""
            yield from self.lines(name, value[key], comma, depth, mark[1:] if mark and at == leads_on else None)  # type: ignore[index]
            at += 1

    def _token(self, kind: str, value: object) -> str:
        # Strict JSON has no NaN, but showing null in its place would hide the very value that failed.
        text = (
            repr(value).replace("nan", "NaN").replace("inf", "Infinity") if type(value) is float else json_text(value)
        )
        self._characters -= min(len(text), LONGEST_VALUE)
        over = len(text) - LONGEST_VALUE
        cut = f'<span class="json-cut">… {over:,} more characters</span>' if over > 0 else ""
        return f'<span class="json-{kind}">{escape(text[:LONGEST_VALUE], quote=False)}</span>{cut}'
