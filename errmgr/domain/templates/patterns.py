"""JavaScript's regular expressions, run on the `regex` engine because that has lookarounds and a time limit."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache

import regex

from errmgr.domain.keytext import SPACE
from errmgr.domain.templates.run import BUDGET, STEP, Overrun, Run
from errmgr.domain.templates.values import from_units, to_units

SECONDS = 0.1
MAX_SIZE = 5000  # The engine writes counted repeats out in full, and that takes no notice of the time limit.
MAX_GROUP_DEPTH = 20

# The engine prepares a literal such as "aaaa…" in cubic time, outside its time limit. A test that always holds cuts it.
_LONGEST_LITERAL = 64
_BREAK = r"(?=(?s:.)|\Z)"

_WORD = "0-9A-Za-z_"
_SETS = {"d": "0-9", "w": _WORD, "s": SPACE}
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r", "b": "\b", "0": "\0"}
_OUTSIDE_SETS = {
    ".": "[^\n\r\u2028\u2029]",
    "^": r"\A",
    "$": r"\Z",
    "|": "|",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
}
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|[pP]\{[\w=]+\}|.)"
_TOKEN = re.compile(
    r"(?P<set>\[(?:\\.|[^\]\\])*\])"
    r"|(?P<open>\((?:\?(?:i?:|<?[=!]|<[A-Za-z_]\w*>)|(?!\?)))"
    r"|(?P<repeat>(?:[*+?]|\{(?P<least>[0-9]+)(?:,[0-9]*)?\})\??)"
    r"|\\(?:(?P<number>[1-9][0-9]?)|k<(?P<name>\w+)>)"
    rf"|{_ESCAPE}|.",
    re.DOTALL,
)
_SET_ITEM = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_REFERENCE = re.compile(r"\$([$&`']|[0-9][0-9]?|<[^>]*>)")
_UNREADABLE = {"[": "a [ is never closed", "(": "JavaScript has no such (? group", "\\": "it ends with a backslash"}


@lru_cache(maxsize=256)
def compile_pattern(source: str) -> regex.Pattern[str]:
    """Raises ValueError with the cause."""
    if len(source) > MAX_SIZE:
        raise ValueError("the regular expression is too long")
    try:
        translated = _translate(to_units(Run(None, None), source.removeprefix("(?i)")))
        flags = regex.V0 | (regex.IGNORECASE if source.startswith("(?i)") else 0)
        return regex.compile(translated, flags, cache_pattern=False)
    except (regex.error, ValueError, OverflowError) as error:
        raise ValueError(f"the regular expression is invalid: {getattr(error, 'msg', error)}") from None


def _translate(source: str) -> str:
    pieces: list[str] = []
    next_break = _LONGEST_LITERAL
    sizes = [0]  # Of each group that is open.
    repeatable = 0  # The size of what a quantifier here would repeat.
    for token in _TOKEN.finditer(source):
        text, size = token.group(), 1
        if token["repeat"]:
            if not repeatable:
                raise ValueError(f"{text} has nothing to repeat")
            sizes[-1] += repeatable * int(token["least"] or text.startswith("+"))
            size = 0
        elif token["open"]:
            sizes.append(0)
            size = 0
        elif text == ")":
            if len(sizes) == 1:
                raise ValueError("a ) has no ( before it")
            size = sizes.pop() + 1
        elif text in _UNREADABLE:
            raise ValueError(_UNREADABLE[text])
        elif token["set"]:
            text, size = _set(text[1:-1]), 1 + len(text) // 8
        elif group := token["number"] or token["name"]:
            text = rf"(?({group})\g<{group}>|)"  # In JavaScript a group that took no part matches the empty text.
        elif text in _OUTSIDE_SETS:
            text, size = _OUTSIDE_SETS[text], int(text == ".")
        else:
            text = _set_of(text) or regex.escape(_character(text))
        if len(pieces) >= next_break and not token["repeat"]:
            text, next_break = _BREAK + text, len(pieces) + _LONGEST_LITERAL
        pieces.append(text)
        sizes[-1] += size
        repeatable = size
        if sizes[-1] > MAX_SIZE or len(sizes) > MAX_GROUP_DEPTH + 1:
            raise ValueError("it repeats or nests too much")
    if len(sizes) > 1:
        raise ValueError("a ( is never closed")
    return "".join(pieces)


def _set_of(token: str) -> str | None:
    if token.startswith((r"\p{", r"\P{")):
        return token
    members = _SETS.get(token[1:].lower())
    return members and f"[{'^' if token[1].isupper() else ''}{members}]"


def _character(token: str) -> str:
    if len(token) > 2:
        return chr(ord(token[2]) % 32 if token[1] == "c" else int(token[2:], 16))
    return _CONTROLS.get(token[1], token[1]) if len(token) == 2 else token


def _set(body: str) -> str:
    plain, choices = "", []
    for low, high in _SET_ITEM.findall(body.removeprefix("^")):
        if high and not _set_of(low) and not _set_of(high):
            plain += "-".join(f"\\u{ord(_character(end)):04x}" for end in (low, high))
            continue
        for token in (low, "-", high) if high else (low,):
            if members := _set_of(token):
                choices.append(members)
            else:
                plain += f"\\u{ord(_character(token)):04x}"
    negated = body.startswith("^")
    if plain and not choices:
        return f"[{'^' if negated else ''}{plain}]"
    either = "|".join([*choices, f"[{plain}]"] if plain else choices) or "(?!)"
    return f"(?:(?!{either})(?s:.))" if negated else f"(?>{either})"


def _matches(run: Run, pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
    at = 0
    while at <= len(text):
        started = time.thread_time()
        try:
            # The engine's clock counts the whole process, so keep other threads out while it runs.
            found = pattern.search(text, at, concurrent=False, timeout=SECONDS)
        except (TimeoutError, MemoryError):
            raise Overrun("a regular expression takes too long on this record") from None
        # Many searches that each stay under the limit must not add up to a long time either.
        run.spend(4 * STEP + int((time.thread_time() - started) * BUDGET / (5 * SECONDS)))
        if found is None:
            return
        yield found
        at = max(found.end(), found.start() + 1)


def first_match(run: Run, text: str, pattern: regex.Pattern[str]) -> str | None:
    found = next(_matches(run, pattern, to_units(run, text)), None)
    return None if found is None else from_units(found.group())


def replace_matches(run: Run, text: str, replacement: str, pattern: regex.Pattern[str]) -> str:
    text = to_units(run, text)
    run.spend(STEP * replacement.count("$"))
    parts = _REFERENCE.split(replacement)  # Plain text and references, in turn.
    pieces, done = [], 0
    for found in _matches(run, pattern, text):
        pieces.append(text[done : found.start()])
        for index, part in enumerate(parts):
            pieces.append(_referenced(found, part) if index % 2 else part)
            run.spend(STEP + len(pieces[-1]))
        done = found.end()
    return from_units("".join([*pieces, text[done:]]))


def _referenced(found: regex.Match[str], reference: str) -> str:
    match reference:
        case "$":
            return "$"
        case "&":
            return found.group()
        case "`":
            return found.string[: found.start()]
        case "'":
            return found.string[found.end() :]
    if reference.startswith("<"):
        return (found.groupdict().get(reference[1:-1]) or "") if found.re.groupindex else f"${reference}"
    for digits in (reference, reference[0]):
        if 0 < int(digits) <= found.re.groups:
            return (found.group(int(digits)) or "") + reference[len(digits) :]
    return f"${reference}"
