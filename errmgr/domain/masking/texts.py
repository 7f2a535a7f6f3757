"""Finds credentials in free text. Every pattern starts at a fixed sign and never steps back, so time is linear."""

import re
from collections.abc import Callable, Iterator

from errmgr.domain.masking.names import HINTS, KINDS_OF_KEY, holds_credential, is_credential

MASK = "[masked]"

Span = tuple[int, int]
Hide = Callable[[object], str]

_HINTS = (*HINTS, "basic ", "eyj", "k_live_", "k_test_", "ghp_", "github_pat_", "xox", "emt_", "whsec_")
# Backwards, so that the search can leap from one "key" to the next.
_KEY_HINT = re.compile(rf"yek[\W_]*+(?:{'|'.join(kind[::-1] for kind in KINDS_OF_KEY)})")
_URL_HINT = re.compile(r'://(?:[^\s"/@]*+@|[^\s"/:]*+:[^\d/]|[^\s"]{0,40}?/(?:services|webhooks?b?2?|bot\d++:))')
_URL_NAMES = r"(?:sig|(?:x-\w{1,8}-)?signature|key|code|sas|hmac|j?sessionid)=(?=[^\s&\"'#]{16})"
_PARAMETER_HINT = re.compile(f"[?&;]{_URL_NAMES}")

_SHAPED = re.compile(
    rf"""
      -----BEGIN[A-Z ]{{0,30}}PRIVATE\ KEY(?:\ BLOCK)?-----((?s:.+?))(?=-----END|\Z)
    | ://[^\s"/:]{{0,200}}+:(?!\d{{1,5}}[/?\#])([^\s"/]{{1,400}}|[^\s"@]{{1,200}}+)@
    | ://([\w.~%+-]{{20,400}}+)@
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|\.office\.com/webhookb2)/([\w/@-]++)
    | api\.telegram\.org/bot([\w:-]++)
    | (?i:[?&;]{_URL_NAMES})([^\s&"'\#\\]++)
    | \b(?i:bearer)\ (?![A-Za-z][a-z]{{0,14}}+\b(?![-+/=]|\.\w))([\w~+/=-]++(?:\.[\w~+/=-]++)*+)
    | \b(?i:basic)\ (?=[A-Za-z][a-z]*+[A-Z\d][A-Z\d]*+[a-z])([A-Za-z\d+/]{{8,}}+=*+)
    | (?<![\w-])(eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*+)
    | (?<![\w-])((?:[sr]k_(?:live|test)_|ghp_|github_pat_|xox[abprs]-|emt_|whsec_)[\w*+/=-]{{10,}}+)
    """,
    re.VERBOSE,
)
_NAMED = re.compile(
    r"""(?<![\w.-])(?P<name>(?:(?i:api|access|secret|private)\ )?[\w.-]++)(?P<closed>\\{0,7}+["']\]?|\])?"""
    r"""[ \t]{0,4}+(?P<sign>=>|[:=>])\s{0,16}+"""
)
_NAME_BEFORE_VALUE = re.compile(r"""(?i)(?:name|key)\\*["']: ?\\*["']([^"'\\]{1,64})\\*["'],\s*\\*["']$""")
_OPENING = re.compile(r"""[bu]?(\\{0,7}+["'])""")
_BARE = re.compile(r"""(?:[^\s&;,"'<]|[&;,](?![\s"']|$|[\w .-]{1,40}=)|["'<](?=\w))++""")
_WORD = re.compile(r"""\S++""")
_REST_OF_LINE = re.compile(r"""(?:[^\r\n"'\\]|(?<==)\\?"[^"\r\n]{0,500}+")++""")
_OPENING_TAG = re.compile(r"<(?:\w++:)?$")
_ELEMENT = re.compile(r"<!\[CDATA\[(?:[^\]]|\](?!\]>))*+|[^<]++")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|o?auth|nlauth|ssws|api-?key|aws4[\w-]{0,20}) ++")
_BRACKET = re.compile(r"""[\[\]{}]|"(?:[^"\\]++|\\.)*+"?""", re.DOTALL)
# What a message says about a credential, where the credential itself could stand.
_PROSE = re.compile(
    r"(?i)(?:\[\s*+)?[\\\"']*+(?:(?:an?|the|this|is|are|was|has|have|does|did|can|can't|cannot|could|must|should|may|no|not|too|"
    r"field|value|string|input|ensure|please|user|access|request|connection|permission|unable|expected) (?=[a-z])|"
    r"(?:required|missing|invalid|expired|revoked|failed|denied|incorrect|wrong|empty|blank|unknown|unauthorized|"
    r"forbidden|malformed|null|none|nil|undefined|true|false|yes|no|error|timeout)(?![^\s,;)\]}\"'\\.]|\.\w))"
)


def plainly(_: object) -> str:
    return MASK


def may_hold_credential(text: str) -> bool:
    """Quick, and true of every text that has one, JSON included."""
    text = text.lower()
    for hint in _HINTS:
        if hint in text:
            return True
    if "key" in text and _KEY_HINT.search(text[::-1]):
        return True
    return bool(("://" in text and _URL_HINT.search(text)) or ("=" in text and _PARAMETER_HINT.search(text)))


def mask_text(text: str, hide: Hide = plainly) -> str:
    if not may_hold_credential(text):
        return text
    parts: list[str] = []
    reached = 0
    for start, end in secret_spans(text):
        parts += text[reached:start], hide(text[start:end])
        reached = end
    return "".join(parts) + text[reached:]


def secret_spans(text: str) -> list[Span]:
    """In order, and apart from each other."""
    shaped = (found.span(found.lastindex or 0) for found in _SHAPED.finditer(text))
    spans: list[Span] = []
    for start, end in sorted((*shaped, *_named(text))):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _named(text: str) -> Iterator[Span]:
    at = 0
    while found := _NAMED.search(text, at):
        name, at, start = found["name"], found.end(), found.start()
        if name.lower() == "value" and (paired := _NAME_BEFORE_VALUE.search(text, max(start - 120, 0), start)):
            name = paired[1]
        # Before a colon these end sentences, and in a path they are no field at all.
        in_prose = found["sign"] == ":" and not found["closed"]
        if (in_prose and name.lower() in ("auth", "pass")) or text[start - 1 : start] == "/":
            continue
        if is_credential(name) and (span := _value(text, found)):
            at = max(at, span[1])
            if span[0] < span[1] and holds_credential(name, text[span[0] : span[1]]):
                yield span


def _value(text: str, named: re.Match[str]) -> Span | None:
    at, name = named.end(), named["name"].lower()
    if text.startswith(MASK, at) or (named["sign"] != "=" and _PROSE.match(text, at)):
        return None
    if named["sign"] == ">":
        is_tag = _OPENING_TAG.search(text, max(named.start() - 20, 0), named.start())
        return content.span() if is_tag and (content := _ELEMENT.match(text, at)) else None
    if named["sign"] == "=" and text[at - 1] != "=" and text[named.start("sign") - 1] not in " \t":
        return None  # `password= user=ann` has an empty one.
    if opening := _OPENING.match(text, at):
        return opening.end(), _closing(text, opening[1], opening.end())
    if text[at : at + 1] in ("[", "{"):
        return at, _closing_bracket(text, at)
    scheme = _SCHEME.match(text, at)
    at = scheme.end() if scheme else at
    word = _WORD.match(text, at, at + 200)
    has_parts = (scheme or "cookie" in name) and word and "=" in word[0].rstrip("=")
    if value := (_REST_OF_LINE if has_parts else _BARE).match(text, at):
        return None if text.startswith(MASK, at) else (at, at + len(value[0].rstrip(".)]}\\")))
    return None


def _closing(text: str, quote: str, at: int) -> int:
    """Where the quoted value ends. One that was cut off ends with the text."""
    while (at := text.find(quote, at)) >= 0:
        if text[at - 1] != "\\" or text[at - 2] == "\\":
            return at
        at += 1
    return len(text)


def _closing_bracket(text: str, at: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(text, at):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if not depth:
            return found.end()
    return len(text)
