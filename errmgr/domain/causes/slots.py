"""Places where the wording says that a value stands, whatever it looks like: Key (email)=(…), customer Acme Ltd."""

from collections.abc import Iterator

from errmgr.domain.causes.patterns import Lazy, Span, words_before
from errmgr.domain.causes.tokens import is_known, looks_like_a_field
from errmgr.domain.causes.words import NAME_LABELS, ORDINARY, VALUE_LABELS, word_set

_TO_CLAUSE_END = r"([^\n]{1,200}?)(?=:\ \[|\ \(|[;\n]|\.\ |\.?\\?\"[,}\]]|\.?$)"
_IN_BRACKETS = r"\(((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+)\)"

# Each pattern runs only if the message holds its cue, and its one group is the value.
_SLOTS = tuple(
    (cue, Lazy(pattern))
    for cue, pattern in (
        (")=(", r"\)=" + _IN_BRACKETS),
        ("row contains", r"(?m)row\ contains\ \(([^\n]*?)(?:\)\.?)?$"),
        ("value is (", r"value\ is\ " + _IN_BRACKETS),
        ("values (", r"VALUES\ (?!\([?%:$])" + _IN_BRACKETS),
        ("[parameters:", r"(?m)\[parameters:\ ([^\n]*?)\]?$"),
        ("dup key", r"dup\ key:\ \{\ ?\w*:\ ([^{}\n]*[^{}\s])"),
        ("lookup ", r"\blookup\ ([\w.-]++)(?=\ on\ 0|:\ no\ such)"),
        (":00", r"\b(?:to|at|host|server|tcp)\ ([a-z][\w.-]*+):0{2,5}\b"),
        (". key: ", r"\.\ Key:\ " + _TO_CLAUSE_END),
        ("address 0", r"address\ (0++(?:,?\ [A-Z0][\w.-]*+)++)"),
        (
            "</",
            r"<(?![\w:]{0,40}(?i:code|type|status|field|error|reason|name|message|string|title|h0)>)[\w:]++>([^<>\s]++)</",
        ),
        ("to use near '", r"to\ use\ near\ ('[^\n]{0,100}')\ at\ line"),
        ("in status ", r"in\ status\ ([A-Z]\w++(?:\ [A-Z]\w++){0,3}+)"),
        ("[source: ", r"\[Source:\ ([^\n]{1,600}?);\ line"),
        ("not o", r"(?:^|(?<=[:\"]\ )|(?<=:\"))([^\s\"':][^\n\"':]{0,40}?)\ (?:is|was)\ not\ (?:of\ type|one\ of)"),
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
        ("value:", r"(?:Supplied|Provided|Given|Actual|Rejected)\ [Vv]alue:\ ?(?![\"'\[{\ ])" + _TO_CLAUSE_END),
        ("): ", r"Invalid\ (?:\w++\ )?value\ \([^()\n]{1,60}\):\ " + _TO_CLAUSE_END),
        ("value_string", r"VALUE_STRING\ value\ ([^\n]{1,200}?)\ or\ request"),
        ("status= ", r"\ status=\ ([a-z_]++)"),
        ("no.=", r"No\.=([\w-]++)"),
        ("status of ", r"\ a\ status\ of\ ([a-z_]++)"),
        (" method ", r"(?:ship(?:ping)?|payment|delivery)\ method\ ([A-Z][\w-]*+(?:\ [A-Z0][\w-]*+){0,3}+)"),
        ("***", r"(\*{3,}+\w*+)"),
        (" (code 0", r"['\"]\ \(code\ (0++)"),
        ("reference to entity", r"reference\ to\ entity\ (\"[^\"\n]{1,80}\")"),
        ("chart of accounts ", r"chart\ of\ accounts\ ([A-Z]++)\b"),
        (" were working", r"You\ and\ ([^\n]{1,80}?)\ were\ working"),
        (" finished before", r"\.\ ([^\n.]{1,80}?)\ finished\ before"),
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
_REFUSED = Lazy(r"""
    \b(?i:address|number|e-?mail|phone|value|date|code|currency|unit):?\ ([^\s"':]{1,80}+)
    \ (?:is|was)\ (?:invalid|not\ (?:an?\ )?(?:valid|properly|supported|recogni[sz]ed|created))""")
_PLACEHOLDERS = word_set("none null unknown undefined nan")
_BEFORE_LAST_WORD = Lazy(r"^.*(?:_|[a-z](?=[A-Z]))")
_ID_PREFIX = Lazy(r"\ ([A-Z]{2,4})\ 00")
_NAMED_PART = Lazy(r"\ (?:field|column|table|segment|element|loop|constraint|index|view|mode|format|statement|clause)")
_NAME_AFTER_A_WORD = Lazy(r"""
    (?<!\w)([A-Za-z_]{2,20}+)(?:\ ?[=:]\ ?|\ [(\[]?)
    (?=( [A-ZÀ-Þ0][\w&'’/-]*+ (?::[A-Z0]++\b)? (?:(?:\ (?:&|and|of|de|van|von))?[\ .][A-ZÀ-Þ0][\w&'’/-]*+){0,6}+
        (?:,\ (?:Inc|LLC|Ltd))? (?:(?<=Inc|Ltd|orp|\ Co)\.(?=\ [a-z]))?
      | [a-z]++(?:[-_.][a-z]++)++ (?![\w(]) | [a-z]++(?=$|[,;.)]|\ (?:not|does|is|was|already)\ ) ))""")
_ASSIGNED = Lazy(r"(?<!\w)([A-Za-z_]{2,30}+)['\"]?\ ?=\ ?([^\s,;)\]}\"'(\[{=]++)")
_SAID_OF_A_FIELD = Lazy(
    r"\ (?:field|is\ (?:a\ )?(?:required|mandatory|too\ (?:long|short))"
    r"|must\ (?:not\ )?be|can(?:not|'t)\ be\ (?:null|blank|empty))"
)
_WORD = Lazy(r"[^\W\d]+")
_BAD_VALUE_LABELS = VALUE_LABELS | word_set("""
    date integer amount decimal price quantity url key method time
""")
# A status or a code says what went wrong at least as often as it is the record's.
_NAME_FOLLOWS = VALUE_LABELS - {"status", "state", "no", "was", "found", "server", "client", "input", "string"}


_SLUG_FOLLOWS = frozenset(
    {"sku", "id", "handle", "slug", "username", "user", "host", "hostname", "bucket", "tenant", "shop", "coupon"}
)
_FIELD_FOLLOWS = NAME_LABELS | word_set("""
    value values null data input length long large error failed denied violation
""")
_PREPOSITIONS = frozenset({"by", "for", "to", "from", "and", "in", "at"})

# Numbers and names that belong to the schema, and so tell one constraint or column from another.
_OPERAND = r"(?:[\w.]++(?:\([^()\n]{0,200}\))?|'[^'\n]{0,80}'|\([^()\n]{0,200}\)|-0++)"
_OPERATOR = r"(?:\ ?[<>=!*+-]{1,2}\ ?|\ (?i:(?:not\ )?(?:between|in|like|glob)|and|or|is(?:\ not)?)\ )"
_DEFINITIONS = (
    (
        "CHECK constraint failed: ",
        Lazy(rf"CHECK\ constraint\ failed:\ ({_OPERAND}(?:{_OPERATOR}{_OPERAND})*+)"),
    ),
    ("constraint failed: ", Lazy(r"constraint\ failed:\ (\w++\.\w++(?:,\ \w++\.\w++)*+)")),
    ("varying(", Lazy(r"varying\((0++)\)")),
)


def definition_spans(text: str) -> list[Span]:
    return [match.span(1) for cue, pattern in _DEFINITIONS if cue in text for match in pattern.re.finditer(text)]


def slot_spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for cue, pattern in _SLOTS:
        if cue in lowered:
            yield from (match.span(1) for match in pattern.re.finditer(text))
    if ": " in text:
        yield from _after_colons(text)
    if "=" in text:
        for match in _ASSIGNED.re.finditer(text):
            if match[1].lower() != "code" and _BEFORE_LAST_WORD.re.sub("", match[1]).lower() in _NAME_FOLLOWS:
                yield match.span(2)
    if " not " in text or " invalid" in text:
        yield from (match.span(1) for match in _REFUSED.re.finditer(text) if _is_a_value(match[1]))
    yield from _proper_names(text)
    if " 0" in text:
        yield from (match.span(1) for match in _ID_PREFIX.re.finditer(text) if match[1].lower() not in ORDINARY)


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
        is_reason = is_reason or (label == "url" and match[1][0] == "/")
        if label in _BAD_VALUE_LABELS and not is_reason and not _is_a_field(match[1]):
            yield match.span(1)


def _is_a_value(word: str) -> bool:
    """Whether the word in "Email address … is invalid" is what was sent, and not "format", "line2" or "provided"."""
    is_wording = is_known(word) or looks_like_a_field(word) or word.endswith(("ed", "ing", "ion"))
    return word.lower() in _PLACEHOLDERS or not is_wording


def _is_a_field(phrase: str) -> bool:
    """Whether the phrase starts with a field's name, as "BillingCity too long" does."""
    first, _, rest = phrase.partition(" ")
    return looks_like_a_field(first) and is_known(first) and (not rest or rest.islower())


def _reads_as_reason(words: list[str]) -> bool:
    return any(word.islower() and word in ORDINARY for word in words[1:]) and (
        len(words) > 2 or words[0].lower() in ORDINARY
    )


def _names_a_thing(text: str, preposition: int, start: int, end: int) -> bool:
    """Whether what follows a preposition is a code or a full name, as in "to SJU" and "by Ada Sample"."""
    words = text[start:end].split(" ")
    if any(word.lower() in ORDINARY or not word.isalpha() for word in words) or _NAMED_PART.re.match(text, end):
        return False
    # "No value for KUNNR" names a field.
    if words_before(text, preposition)[0] in _FIELD_FOLLOWS:
        return False
    return all(word.isupper() for word in words) or (len(words) > 1 and all(word.istitle() for word in words))


def _proper_names(text: str) -> Iterator[Span]:
    """Capitalised words after a noun such as customer or currency."""
    for match in _NAME_AFTER_A_WORD.re.finditer(text):
        label = match[1].lower()
        start, end = match.span(2)
        if label not in _NAME_FOLLOWS:
            if label in _PREPOSITIONS and start == match.end(1) + 1 and _names_a_thing(text, match.start(), start, end):
                yield start, end
            continue
        if match[2].islower() and (label not in _SLUG_FOLLOWS or match[2].endswith(("ed", "ing", "ion"))):
            continue
        if label == "code" and words_before(text, match.start())[0] not in _NAME_FOLLOWS | {"tax", "postal", "promo"}:
            continue
        words = match[2].split(" ")
        if words[0][0] == "0" or _is_a_field(match[2]) or (text[end : end + 1] == ":" and text[start - 1] == "("):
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
