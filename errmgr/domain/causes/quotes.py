"""What a quoted text is: a value to mask, a name to keep, or a message within the message."""

from enum import Enum, auto

from errmgr.domain.causes.patterns import Lazy, words_before
from errmgr.domain.causes.tokens import SOURCE_FILE, is_known, is_numbered_name, is_random, looks_like_a_field
from errmgr.domain.causes.words import CODE_KEYS, COMPLAINTS, MESSAGE_KEYS, NAME_LABELS, VALUE_LABELS, is_wording


class Quoted(Enum):
    VALUE = auto()
    NAME = auto()
    PROSE = auto()  # Scanned like the text around it.


_IDENTIFIER = Lazy(r"[\w$@</{\[%][\w$.:/<>{}\[\]%\ -]{0,150}$")
_CONSTANT = Lazy(r"[A-Za-z][A-Za-z_.:/\ -]*$|0{1,6}$|0x\w+$|[A-Z]+[-_/]?0{1,6}$")
_CODE_REFERENCE = Lazy(r"[\w$]++(?:\.[\w$]++|\[0++\])*+(?:\([\w, .]*\)|(?<=\]))$|[\w$.]++\[0++\][\w.\[\]]*$")
# A type may be the program's (type 'int') or the record's (payment type 'voucher').
_KIND_LABELS = frozenset({"type", "tag", "role", "format", "method", "class", "model", "collection"})
_RECORDS_KINDS = frozenset({"invalid", "unknown", "unsupported", "payment", "shipping", "order", "product", "tax"})
_NAMING_KEYS = ("field", "path", "column", "attribute", "property", "apiname", "fieldname", "columnname")
_OPERANDS = Lazy(r"type\(s\)\ for\ \S+:\ $")
_KEY_END = Lazy(r"\s?(?::|=>)")
_KEY_START = Lazy(r"[{,]\s*$")
_KEY_BEFORE = Lazy(r"""(\w+)\\*["']\s?(?::|=>)\s?\[?\s*$""")
_SAID_OF_A_NAME = Lazy(r"""(?i):?\ (?:
    (?:is|are)\ (?:a\ )?(?:required|mandatory|missing|not\ (?:defined|allowed\ to|nullable)|read.?only)
  | (?:must|should|cannot|can't|may\ not)\ (?:not\ )?(?:be|have|contain|match)
    \ (?!found|deleted|converted|parsed|used|unique)
  | (?:field|column|property|attribute|parameter|header|element|object|table|scope|permission
      |codec|length|entity|record|segment)\b
  | (?:was|were)\ unexpected | (?:is\ )?expected | doesn't\ have\ a\ default | not\ supported\ between | with\ value
  | invalid\ identifier | not\ in\ index
)""")
_NAMES_FOLLOW = Lazy(r"""(?i)
    \b(?:columns?|fields?|headers?|attributes?|propert(?:y|ies)|parameters?|arguments?)(?:\(s\))?
    \ (?:(?:is|are|was|were|expected|but)\ )*+(?:missing|required|not\ found|not\ allowed|unknown):?\ [\[{(]?$""")
_LIST_GAP = Lazy(r"\.|,\ ?|\ (?:and|or)\ ")
_WORD = Lazy(r"[^\W\d]+")
_NAME_PAIRS = frozenset(
    {("for", "key"), ("column", "name"), ("object", "name"), ("field", "name"), ("module", "named"), ("at", "path"),
     ("missing", "key"), ("required", "key"), ("instances", "of"), ("one", "of"), ("null", "into"), ("to", "type"),
     ("property", "name"), ("unknown", "key"), ("table", "name"), ("attribute", "name"), ("parameter", "name")}
)  # fmt: skip


def judge(text: str, start: int, end: int, content: str, name_ended_at: int) -> Quoted:
    """Judge the quotation text[start:end]. `name_ended_at` is where the last quoted name ended, or -1."""
    near = max(0, start - 60)
    if _KEY_END.re.match(text, end) and _KEY_START.re.search(text, near, start):
        return Quoted.NAME if "0" not in content or is_numbered_name(content) else Quoted.PROSE
    if _CODE_REFERENCE.re.match(content) or (text[end : end + 1] == "=" and content.isidentifier()):
        return Quoted.PROSE
    if (
        text[start - 1 : start] == "("
        and text[max(0, start - 10) : start - 1].endswith(("Error", "Exception"))
        and " " in content
    ):
        return Quoted.PROSE
    if content.startswith(("{", "[{")) and ":" in content and content[1:2] in "\\\"'{ ":
        return Quoted.PROSE
    words = _WORD.re.findall(content) if " " in content else []
    if key := _KEY_BEFORE.re.search(text, near, start):
        return _judge_member(key[1].lower().replace("_", ""), content, words)
    label, kind = words_before(text, start)
    if label in ("expected", "expecting") and len(content) <= 2:
        return Quoted.NAME
    if label in _KIND_LABELS and kind in _RECORDS_KINDS:
        return Quoted.VALUE
    if label in _KIND_LABELS and content.isalpha():
        return Quoted.PROSE  # Kept, unless the record holds it.
    if _IDENTIFIER.re.match(content) and len(words) <= 4 and content.strip("0.- "):
        listed = name_ended_at >= 0 and _LIST_GAP.re.fullmatch(text, name_ended_at, start)
        named = label in NAME_LABELS or (kind, label) in _NAME_PAIRS or (label == "path" and "/" not in content)
        named = named or bool(_NAMES_FOLLOW.re.search(text, near, start))
        in_code = text[start] == "`" and (text[start - 1 : start] == "(" or label == "references")
        in_code = (
            in_code
            or (text[start - 1 : start] == "[" and text[start - 2 : start - 1].isalpha())
            or bool(SOURCE_FILE.re.match(content))
        )
        if named or listed or in_code or (label not in VALUE_LABELS and _SAID_OF_A_NAME.re.match(text, end)):
            return Quoted.PROSE if "[0" in content or ".0" in content or "/0" in content else Quoted.NAME
    if label in MESSAGE_KEYS and label != "title" and words:
        return Quoted.PROSE
    if label in VALUE_LABELS and label not in ("code", "status"):
        return Quoted.VALUE
    if "://" in content[:10] or _is_a_complaint(words, opens_clause=not label):
        return Quoted.PROSE
    if label in ("code", "status", "errorcode", "sqlstate") and not kind and _CONSTANT.re.match(content):
        return Quoted.NAME
    if text[start - 2 : start] == ": " and not _OPERANDS.re.search(text, near, start):
        return Quoted.VALUE
    is_field = looks_like_a_field(content) or ((kind, label) == ("value", "for") and content.isidentifier())
    return Quoted.NAME if is_field or _OPERANDS.re.search(text, near, start) else Quoted.VALUE


def _judge_member(key: str, content: str, words: list[str]) -> Quoted:
    """Judge a string in a JSON body by its key."""
    if key in CODE_KEYS and not words and _CONSTANT.re.match(content) and not is_random(content):
        if key == "name" and content.istitle() and not is_known(content):
            return Quoted.VALUE
        return Quoted.PROSE if key == "path" else Quoted.NAME
    if key in MESSAGE_KEYS or key in NAME_LABELS or key.endswith(_NAMING_KEYS) or (key in CODE_KEYS and key != "name"):
        return Quoted.PROSE
    # {"email": ["is invalid"]} and OData's {"message": {"value": "…"}}.
    return Quoted.PROSE if is_wording(words) and _complains(words) else Quoted.VALUE


def _complains(words: list[str]) -> bool:
    return any(word.lower() in COMPLAINTS for word in words)


def _is_a_complaint(words: list[str], *, opens_clause: bool) -> bool:
    if len(words) < 2 or not _complains(words):
        return False
    return len(words) > 5 or (is_wording(words) and (opens_clause or (len(words) > 2 and words[0][0].isupper())))
