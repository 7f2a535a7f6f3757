"""What kind of failure a cause is, judged from its code and title.

The first rule that matches decides, so the rules run from the most telling wording to the vaguest. An HTTP status
comes late, because APIs answer 400, 403 or 500 to nearly anything and say what they mean in the text.
"""

import re
from functools import cache

CLASSIFICATIONS = ("intermittent", "rate_limit", "connection", "value", "missing", "duplicate", "parse", "too_large")


def _status(numbers: str) -> str:
    return rf"(?<![\w/.-])(?:{numbers})(?![\w/-])"


# Matched from the start of a word, against lower-case text in which camelCase and snake_case are split into words.
_RULES = (
    ("too_large", r"max cost|query (?:cost|complexity)|string or binary data|right truncat"),
    (
        "rate_limit",
        r"rate ?limit|throttl|too many (?:\w+ )?(?:requests|calls)|rate exceeded|slow down|resource exhausted"
        r"|(?<!disk )(?<!storage )quota|(?:requests?|api|calls?|daily|hourly|usage|concurrency) limit"
        r"|(?:requests|calls) (?:per|exceeded)|concurrent requests|throughput exceeded|request rate|" + _status("429"),
    ),
    (
        "intermittent",
        r"dead ?lock|lock wait|(?:unable to|could not|cannot) (?:obtain|acquire|lock|serialize)|is (?:\w+ )?locked by"
        r"|(?:database|table) is locked|resource busy|write conflict|(?:has been|was) (?:changed|modified|updated)"
        r"|optimistic|stale object|concurrent (?:update|modif)|too many (?:connections|clients)|connection slots",
    ),
    (
        "duplicate",
        r"duplicat|dup key|already (?:exist|in use|(?:been )?(?:taken|used|registered|processed|imported|submitted))"
        r"|unique (?:constraint|violation|index|key)|(?:not|must be) unique|eexist|there is already|file exists",
    ),
    (
        "connection",
        r"unauthori[sz]ed|unauthenticated|authenticat|not authori[sz]ed|forbidden(?! char)|(?:access|permission)"
        r" (?:is |was )?denied|insufficient (?:access|priv|perm|scope)|privilege|permission|credential|logon denied"
        r"|log ?in (?:failed|attempt|incorrect)|invalid (?:login|grant|client|session|user ?name)|password|api key"
        r"|(?:access|refresh|bearer|security|auth) token|(?:token|session|jwt) (?:has |is )?(?:expired|revoked)"
        r"|expired (?:access|token)|certificate|ssl|tls|pkix|handshake fail|host key|econnrefused|enotfound"
        r"|e(?:host|net)unreach|eacces|refused|unreachable|no route to|getaddrinfo|unknown host|no such host"
        r"|(?:not|to) (?:resolve|translate) host|service not known|no listener|command denied|auth fail",
    ),
    (
        "intermittent",
        r"timed? ?out|etimedout|esockettimedout|econnreset|epipe|eai again|hang up|broken pipe|temporar|deadline"
        r"|connection (?:was |has been )?(?:reset|aborted|closed|lost|terminated)|(?:lost|closed(?: the)?) connection"
        r"|gone away|(?:service|server) (?:is )?(?:\w+ )?(?:unavailable|busy)|bad gateway|overloaded|maintenance"
        r"|try (?:\w+ )?again later|transient|starting up|shutting down|link failure",
    ),
    (
        "too_large",
        r"too (?:large|long|big|many)(?! (?:values to|columns|fields|decimal))|max(?:imum)? ?(?:\w+ )?(?:length|size)"
        r"|(?:larger|longer|bigger) than|(?:length|size) (?:\S+ ){0,4}(?:exceed|limit)|would be truncated"
        r"|(?:exceeds?|exceeded|more than|at most|maximum|up to) (?:\S+ ){0,6}(?:char|bytes|[kmg]i?b\b|items|records)"
        r"|out of memory|heap space|no space left|disk (?:is )?(?:full|quota)|" + _status("413|414|431"),
    ),
    (
        "value",
        r"check constraint|number format|date time parse|unparseable date|invalid input syntax for (?!type json)"
        r"|(?:not|unable to|failed to) (?:convert|coerce)|conversion failed|out of range|overflow|not recognized as"
        r"|does not match format|from string|invalid literal|(?:parse|parsing) (?:\w+ )?(?:date|time|number)|cvc",
    ),
    (
        "parse",
        r"syntax ?error|pars(?:e|er|ing)\b|malformed|well formed|unexpected (?:token|end|char|eof)|unterminated"
        r"|decode|(?:invalid|not valid|bad) (?:input )?(?:json|xml|csv|yaml|utf|byte)|byte sequence|delimiter"
        r"|(?:opening|closing) quote|quote not|tag mismatch|mismatched tag|premature end|in prolog|deserializ"
        r"|unmarshal|record length|tokeniz|terminator|(?:columns|fields) (?:in|on) line|extra data|zip file|corrupt",
    ),
    (
        "missing",
        r"not found|(?:not|n't) (?:be )?(?:exist|find|found)|no such|missing|required|mandatory|foreign key|not null"
        r"|(?:not|n't|cannot) be (?:null|blank|empty)|(?:is|was) (?:null|blank|empty)|insert (?:the value )?null"
        r"|null value|not (?:present|defined|maintained)|unknown (?!error|exception)|reference (?:key|id)|or ref\b"
        r"|invalid (?:cross )?reference|no (?:\w+ ){1,3}found|no match|key error|enoent|please enter|deleted"
        r"|null pointer|of (?:undefined|null)|none type|have a default value|has no (?:column|attribute)|no \w+ with",
    ),
    ("connection", r"(?:unable to|cannot|can't|could not|failed to) (?:connect|establish)|" + _status("401|403|407")),
    ("missing", _status("404|410")),
    (
        "value",
        r"invalid|not (?:a |an )?(?:valid|allowed|permitted|supported|one of|of type|open|in balance)|must|should"
        r"|incorrect|illegal|unsupported|validation|mismatch|(?:not|n't) (?:match|equal|balance)|(?:greater|less) than"
        r"|exceed|negative|bad value|(?:value|type) error|insufficient|not enough|closed|inactive|expired|declined"
        r"|(?<!un)expected|cast|unbalanc|out of (?:stock|balance)",
    ),
    ("intermittent", r"internal (?:server )?error|try again|retry|unavailable|" + _status("408|423|50[0234]|52\\d")),
    ("duplicate", _status("409")),
    ("value", _status("422")),
)

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
# Names and addresses say where it failed, not how: a column called "timeout" is no timeout.
_NAME = re.compile(
    r"""\b(column|field|table|relation|constraint|property|attribute|parameter)(?:\ failed:\ \S+|:?\ ["'`][\w.]+["'`])
      | (?<=://)\S+""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_TEXT = 1000


@cache
def _compiled() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(rf"(?:\b|(?=n't))(?:{pattern})")) for name, pattern in _RULES]


def classify(code: str | None, title: str) -> str | None:
    """Return one of CLASSIFICATIONS, or None when nothing in the code or the title tells."""
    text = _NAME.sub(r"\1", f"{(code or '')[:_LONGEST_TEXT]} : {title[:_LONGEST_TEXT]}")
    text = _WORD_BREAK.sub(" ", text).lower().replace("’", "'").replace("-", " ")
    return next((name for name, pattern in _compiled() if pattern.search(text)), None)
