"""Which parts of one unquoted token vary: numbers, ids, addresses, hosts and paths. Every digit here reads as 0."""

from collections.abc import Iterator

from errmgr.domain.causes.patterns import Lazy, Span, words_before
from errmgr.domain.causes.words import CURRENCIES, FIELD_WORDS, NAME_LABELS, NUMBERED_NAMES, ORDINARY, VALUE_LABELS

_HOST_OR_FILE = Lazy(r"""
    (?!(?:java|javax|org|com|System)\.) .* \.
    (?: com|net|org|io|co|dev|app|cloud|edu|gov|biz|local|internal|lan|corp|example|invalid|test|svc|localdomain|intra
      | de|uk|fr|nl|eu|us|ca|au|jp|cn|ch|br|es
      | it|se|dk|fi|pl|be|nz|in|mx|ie|pt|cz|ai|shop
      | (?i: csv|tsv|txt|xml|json|jsonl|xlsx?|pdf|zip|gz|edi|x00|dat|tmp|png|jpe?g|gif|docx?
           | parquet|pgp|gpg|log|idoc ) )
    (?:/[0.:]++)? $  # Java writes a host with its address.
""")
SOURCE_FILE = Lazy(r".*\.(?:py|java|[cm]?js|ts|rb|go|cs|php)$")
_CODE = Lazy(r"""(?:
    (?:ORA|PLS|TNS|DPY|DPI|NJS|SP0|RFC|ISO|UTF|utf|iso|SHA|[Ww]indows|ERR|APP|FRM|JBO)-0+(?:-0+)?
  | (?:AADSTS|ERR_?|SQL|ORA|IDX|HY|PGRST)0+[NWC]? | E0{4,5} | 0x0{8}
  | (?:HTTP|TLSv?)/?0(?:\.0)? | [SX]0{1,2} | DB0 | s0 | cvc-[\w.-]+
  | v0
  | (?:ISA|IEA|GS|GE|ST|SE|BEG|BIG|BSN|BAK|REF|DTM|CTT|TDS|PID|SAC|HL|LIN|UNB|UNH|BGM|NAD)00
)$""")
_CODE_LABELS = frozenset({"errno", "winerror", "sqlstate", "sqlcode", "errorcode", "statuscode", "hresult", "msg"})
_CODE_KINDS = frozenset(
    {"", "error", "status", "exit", "response", "return", "reason", "result", "with", "http", "fault", "sql", "failed"}
)
_STATUS_LABELS = frozenset({"http", "status", "response", "returned", "responded", "error", "httperror", "httpstatus"})
_REASON = Lazy(r"""[ :(-]{1,3}(?i:
    (?:client|server)\ error|bad\ (?:request|gateway)|unauthori[sz]ed|payment\ required|forbidden|not\ (?:found|accept)
  | method\ not|request\ (?:time|entity)|conflict|gone|precondition|(?:payload|content)\ too|unsupported\ media
  | unprocessable|locked|too\ many|internal\ server|service\ (?:temporarily\ )?unavailable|gateway\ time|moved )""")
_COUNTED = Lazy(r"\ (?:rows|records|results|items|bytes|errors|lines|of)\b")
_HTTP_BEFORE = Lazy(
    r"(?i)(?:http/0(?:\.0)?\"?|(?:responded|failed|replied)\ with(?:\ an?)?|(?:got|received)\ an?"
    r"|status\ (?:code\ )?(?:of|was|is))\ $"
)
_NUMBERED = Lazy(r"([A-Za-z_]*[A-Za-z])_?0{1,2}((?:_*[A-Za-z]{2,}|__c)*+)$")
_NUMBERED_LABEL = Lazy(r"\b(?:[Aa]ddress\ [Ll]ine|Address|Street|Phone|Email|Name)\ $")
_SNAKE_NAME = Lazy(r"[a-z]++(?:_[a-z]++)*+_?0{1,2}(?:_[a-z]{3,}+)++$")
_VALUES = frozenset({"localhost", "N/A", "n/a"})
_REQUEST_LABELS = frozenset({"get", "post", "put", "patch", "delete", "url", "uri", "endpoint"})
_STATUS_BEFORE = Lazy(
    r"(?i)(?:^|[-=]>\ ?|(?:failed|failure|error|exception|rejected|said|answered|got|received):?\ [(\[]?|^\[|\|\ )$"
)
_STATUS_AFTER = Lazy(r"[:)\]]|\.?$|\ (?:[-{(A-Z]|in\ |from\ |error|response)")
_PIECE = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SEGMENT = Lazy(r"[^./\\]+")
_PREFIXED_ID = Lazy(r"[a-z]{2,5}_[A-Za-z]{12,}$")
# After these prefixes even letters that read as words are generated.
_SURE_ID = Lazy(r"(?:req|cus|ch|pi|pm|in|re|si|sub|txn|evt|acct|prod|price|card|tok)_(?=[a-z]*+[A-Z])[A-Za-z]{14,}$")
_SAID_OF_A_FIELD = Lazy(r"(?::?\ (?:is\ (?:a\ )?(?:required|mandatory)|must|can(?:not|'t)\ be\ (?:null|blank|empty)))")
_URL = Lazy(r"\w+://([^/?\#]*)([^?\#]*).?(.*)")


def is_random(word: str) -> bool:
    """Whether letters alone look generated: camelCase has whole words between its capitals."""
    if word.isupper() or not word.isalpha():
        return False
    pieces = _PIECE.re.findall(word)
    return (
        len(word) >= 12
        and len(pieces) >= 4
        and 3 * sum(len(piece) > 3 and piece[1:].islower() for piece in pieces) < len(pieces)
    )


def is_numbered_name(word: str) -> bool:
    """Whether a word with a digit names a field, as address1 and custom_field_2 do."""
    if _SNAKE_NAME.re.match(word):
        return True
    match = _NUMBERED.re.match(word)
    if not match:
        return False
    pieces = _PIECE.re.findall(match[1])
    return (
        pieces[-1].lower() in NUMBERED_NAMES
        or match[2].endswith("__c")
        or pieces[0].startswith(("custbody", "custcol", "custentity", "custitem"))
    )


def _is_code(text: str, start: int, end: int) -> bool:
    token = text[start:end]
    label, kind = words_before(text, start)
    if _CODE.re.match(token):
        return label not in VALUE_LABELS - {"code", "status"} and label != "at"
    if label in _CODE_LABELS or (label == "code" and kind in _CODE_KINDS):
        return len(token) <= 10
    if token == "000":
        if label in _STATUS_LABELS or _HTTP_BEFORE.re.search(text, max(0, start - 24), start):
            return not _COUNTED.re.match(text, end)
        if reason := _REASON.re.match(text, end):
            # "Order 404 not found" names an order.
            return (
                not label or text[start - 2 : start] == ": " or (label not in VALUE_LABELS and not reason[0].islower())
            )
        return False
    if token == "0" and _NUMBERED_LABEL.re.search(text, max(0, start - 14), start):
        return text[end : end + 1] != "," and not text[end + 1 : end + 2].isupper()  # Not "Address 4 Mill Lane".
    if label == "error" and token in ("0000", "00000"):
        return True
    if label == "constraint" or (label == "index" and "_" in token):
        return token[0].isalpha()
    if "." in token or "/" in token:
        return False
    if label in ("named", "name") and kind in ("column", "field", "table", "property", "attribute", "module"):
        return token[0].isalpha()
    if label in NAME_LABELS and label != "object":
        # After "column" or "segment", N104 is a name and 17 is a position.
        return token[0].isalpha() and "-" not in token and "00000" not in token
    return token[0].isalpha() and "-" not in token and "000" not in token and bool(_SAID_OF_A_FIELD.re.match(text, end))


def _path_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """A path's words say which resource or field it is, and the rest says which record."""
    position = start
    previous = ""
    for segment in text[start:end].split("/"):
        words = _PIECE.re.findall(segment)
        known = all(word.lower() in ORDINARY for word in words)
        if "(" in segment:
            yield position + segment.index("("), position + len(segment)
        elif "0" in segment or "@" in segment or "%" in segment:
            if segment not in ("v0", "v0.0", "v00.0") and not is_numbered_name(segment):
                yield position, position + len(segment)
        elif not known and (
            segment.isupper()
            or "-" in segment
            or is_random(segment)
            or (previous.endswith("s") and previous[:-1] in VALUE_LABELS)
        ):
            yield position, position + len(segment)
        position += len(segment) + 1
        previous = segment


def url_spans(text: str, start: int, end: int) -> Iterator[Span]:
    match = _URL.re.match(text, start, end)
    assert match  # The scanner has found the scheme.
    if text.startswith(("s0:", "gs:", "sftp:", "ftp:", "ftps:", "file:"), start):
        yield match.start(1), end
        return
    yield match.span(1)
    yield from _path_spans(text, *match.span(2))
    yield match.span(3)


def token_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """The variable parts of text[start:end], a run of word characters and the marks that join them."""
    token = text[start:end]
    if "@" in token or token[0] == "#" or token in _VALUES or (token.isupper() and token.lower() in CURRENCIES):
        yield start, end
    elif token[0] == "/" and words_before(text, start)[0] in _REQUEST_LABELS:
        yield from _path_spans(text, start, end)
    elif "." in token and _HOST_OR_FILE.re.match(token) and not _is_qualified_name(text, start, token):
        yield start, end
    elif "." in token and SOURCE_FILE.re.match(token):
        return
    elif token[0] == "/":
        yield from _path_spans(text, start, end)
    elif "0" not in token:
        shouted_id = token.isupper() and "-" in token and not is_known(token)
        if (
            shouted_id
            or _SURE_ID.re.match(token)
            or (_PREFIXED_ID.re.match(token) and is_random(token.partition("_")[2]))
            or (token.isalpha() and is_random(token))
        ):
            yield start, end
    elif is_numbered_name(token) or _is_code(text, start, end):
        return
    elif token[0].isalpha() and "-" not in token and ("." in token or ("/" in token and not token.isupper())):
        # lines.0.sku: the index varies and the field does not.
        for part in _SEGMENT.re.finditer(text, start, end):
            if "0" in part[0] and not is_numbered_name(part[0]):
                yield part.span()
    else:
        yield start, end


def may_be_status(text: str, start: int, end: int) -> bool:
    """Whether three digits stand where an HTTP status often does, though an id could too."""
    return bool(_STATUS_AFTER.re.match(text, end) and _STATUS_BEFORE.re.search(text, max(0, start - 14), start))


def looks_like_a_field(token: str) -> bool:
    """Whether a word is one that schemas use, such as quantity, ship_by or dueDate."""
    pieces = [piece.lower() for piece in _PIECE.re.findall(token)]
    if not token.isidentifier() or token.isupper() or len(token) < 3 or not pieces:
        return False
    if len(pieces) == 1:
        return pieces[0] in FIELD_WORDS or is_numbered_name(token)
    return any(piece in FIELD_WORDS for piece in pieces) and ("0" not in token or is_numbered_name(token))


def is_known(token: str) -> bool:
    return all(piece.lower() in ORDINARY for piece in _PIECE.re.findall(token))


def _is_qualified_name(text: str, start: int, token: str) -> bool:
    """Whether what looks like a host, such as orders.internal, is a table's column."""
    if token.endswith(".zip") and is_known(token):
        return True
    label, kind = words_before(text, start)
    return token.count(".") == 1 and (label in ("column", "field", "property") or kind == "constraint")
