"""Places where the wording says that a value stands, whatever it looks like: Key (email)=(…), customer Acme Ltd."""

from collections.abc import Iterator

from errmgr.domain.causes.patterns import Lazy, Span, words_before
from errmgr.domain.causes.words import ORDINARY, VALUE_LABELS

_TO_CLAUSE_END = r"([^\n]{1,200}?)(?=:\ \[|\ \(|[;\n]|\.\ |\.?\\?\"[,}\]]|\.?$)"
_IN_BRACKETS = r"\(((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+)\)"

# Each pattern runs only if the message holds its cue, and its one group is the value.
_SLOTS = tuple(
    (cue, Lazy(pattern))
    for cue, pattern in (
        (")=(", r"\)=" + _IN_BRACKETS),
        ("row contains", r"row\ contains\ \(([^\n]*)"),
        ("value is (", r"value\ is\ " + _IN_BRACKETS),
        ("values (", r"VALUES\ " + _IN_BRACKETS),
        ("[parameters:", r"\[parameters:\ ([^\n]*)"),
        ("dup key", r"dup\ key:\ \{\ ?\w*:\ ([^{}\n]*)"),
        ("too large: ", r"value\ too\ large:\ ([^\n]{1,2000}?)(?=\ \(max\ length|$)"),
        ("picklist field: ", r"picklist\ field:\ " + _TO_CLAUSE_END),
        ("type: ", r"(?:of\ required|of\ incorrect)\ type:\ " + _TO_CLAUSE_END),
        ("reference key ", r"reference\ key\ ([^\n]{1,200}?)(?=\ for\ |\.?$|\.\ )"),
        ("field value ", r"Field\ Value\ ([^\n]{1,200}?)\ for\ the\ following"),
        ("enum constant", r"enum\ constant\ (?:[\w$]+\.)++([^\n]+)"),
        ("enotfound ", r"ENOTFOUND\ ([\w.-]+)"),
        ("eai_again ", r"EAI_AGAIN\ ([\w.-]+)"),
        ("unknownhost", r"UnknownHostException:\ ([\w.-]+)"),
        ("host", r"(?<!ENOTFOUND)\bhost(?:name)?=([\w.-]+)"),
        ("unexpected ", r"(?i)unexpected\ (?:token|character):?\ (\S)(?=\ |$)"),
        ("is not valid json", r"token\ '.',\ ([^\n]{1,60})\ is\ not\ valid\ JSON"),
        ("line 0", r"(?m)^LINE\ 0+:\ ([^\n]*(?:\n\ *\^)?)"),
        ("value", r"\b(?:[Vv]alue|[Vv]alues)\ ?[=:]?\ ?\[([^\[\]\n]{1,200})\]"),
        ("got ", r"\bgot:?\ ([A-Z][^\s,;]*+)"),
        ("id", r"(?i)(?:request|trace|correlation|activity|reference)[ _-]?id\ ?[:=]\ ?([\w+/=-]+)"),
    )
)
_AFTER_COLON = Lazy(r"(?<=[A-Za-z]):\ (?![\"'\[{])" + _TO_CLAUSE_END)
_INTRODUCES_A_VALUE = Lazy(r"""(?i)
    (?: (?:invalid|unknown|unsupported|unrecogni[sz]ed|no\ such|duplicate|incorrect|illegal|bad|for|with|find)
        \ (?:\w+\ ){0,2}?(?P<label>\w+)(?:\ address|\ format)?
      | (?P<subject>\w+)\ (?:not\ found|does\ not\ exist|already\ exists|(?:is\ )?not\ (?:valid|supported))
      | \b(?:value|got|received|found|was|named)
    )$""")
_NAME_AFTER_A_WORD = Lazy(r"""
    (?<!\w)([A-Za-z_]{2,20}+)(?:\ ?[=:]\ ?|\ [(\[]?)
    (?=( [A-ZÀ-Þ0][\w&'’/-]*+ (?:(?:\ (?:&|and|of|de|van|von))?[\ .][A-ZÀ-Þ0][\w&'’/-]*+){0,6}+ ))""")
_ASSIGNED = Lazy(r"(?<!\w)([A-Za-z_]{2,30}+)\ ?=\ ?([^\s,;)\]}\"'(\[{=]++)")
_SAID_OF_A_FIELD = Lazy(
    r"\ (?:field|is\ (?:a\ )?(?:required|mandatory)|must\ (?:not\ )?be|can(?:not|'t)\ be\ (?:null|blank|empty))"
)
_WORD = Lazy(r"[^\W\d]+")
_BAD_VALUE_LABELS = VALUE_LABELS | {
    "date",
    "integer",
    "amount",
    "decimal",
    "price",
    "quantity",
    "url",
    "key",
    "method",
    "time",
}
# A status or a code says what went wrong at least as often as it is the record's.
_NAME_FOLLOWS = VALUE_LABELS - {"status", "state", "no", "was", "found", "server", "client", "input", "string"}


def slot_spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for cue, pattern in _SLOTS:
        if cue in lowered:
            yield from (match.span(1) for match in pattern.re.finditer(text))
    if ": " in text:
        yield from _after_colons(text)
    if "=" in text:
        for match in _ASSIGNED.re.finditer(text):
            if match[1].lower().rpartition("_")[2] in _NAME_FOLLOWS and match[1].lower() != "code":
                yield match.span(2)
    yield from _proper_names(text)


def _after_colons(text: str) -> Iterator[Span]:
    """Unknown currency: usd."""
    position = 0
    while match := _AFTER_COLON.re.search(text, position):
        position = match.start(1)
        lead = _INTRODUCES_A_VALUE.re.search(text, max(0, match.start() - 50), match.start())
        if not lead:
            continue
        label = (lead["label"] or lead["subject"] or "value").lower()
        words = _WORD.re.findall(match[1])
        is_reason = (
            ": " in match[1] or "://" in match[1] or (" " in match[1] and len(words) > 1 and _reads_as_reason(words))
        )
        if label in _BAD_VALUE_LABELS and not is_reason:
            yield match.span(1)


def _reads_as_reason(words: list[str]) -> bool:
    return any(word.islower() and word in ORDINARY for word in words[1:]) and (
        len(words) > 2 or words[0].lower() in ORDINARY
    )


def _proper_names(text: str) -> Iterator[Span]:
    """Capitalised words after a noun such as customer or currency."""
    for match in _NAME_AFTER_A_WORD.re.finditer(text):
        label = match[1].lower()
        if label not in _NAME_FOLLOWS:
            continue
        start, end = match.span(2)
        if label == "code" and words_before(text, match.start())[0] not in _NAME_FOLLOWS | {"tax", "postal", "promo"}:
            continue
        words = match[2].split(" ")
        if words[0][0] == "0":
            continue
        # "Customer ID" and "Order Not Found" go on with the wording, but "country IN" does not.
        is_country = label == "country" and len(words[0]) == 2 and words[0] != "ID"
        if (
            words[0].lower() in ORDINARY
            and not is_country
            and (words[0].lower() in VALUE_LABELS or all(word.lower() in ORDINARY or "0" in word for word in words))
        ):
            continue
        if not _SAID_OF_A_FIELD.re.match(text, end) and not words[0].endswith(("Error", "Exception", "__c")):
            yield start, end
