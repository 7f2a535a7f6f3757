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
    ("too_large", r"max cost|query (?:cost is|complexity)|string or binary data|right truncat"),
    (
        "rate_limit",
        r"rate ?limit|throttl|too many (?:\w+ ){0,2}(?:requests|calls|attempts)|rate exceeded|slow down"
        r"|resource exhausted|(?<!disk )(?<!storage )quota"
        r"|(?:requests?|api|calls?|daily|hourly|usage|concurrency) limit|(?:requests|calls) (?:per|exceeded)"
        r"|concurrent requests|concur session|throughput exceeded|request rate|" + _status(r"429"),
    ),
    (
        "intermittent",
        r"dead ?lock|lock wait|(?:unable to|could not|cannot) (?:obtain|acquire|lock|serialize)"
        r"|(?:locked|being (?:processed|edited)) by|(?:database|table) is locked|resource busy|write conflict"
        r"|(?:has been|was|already) (?:changed|modified|updated)|optimistic|stale object|concurrent (?:update|modif)"
        r"|too many (?:connections|clients)|connection slots|version conflict|another (?:transaction|process)"
        r"|timed out|too long to|row lock|serialization failure|eai again|snapshot too old|incomplete read"
        r"|conflict with recovery|currently being|already (?:running|in progress)|another (?:request|job)"
        r"|row version|etag mismatch|(?:record|entity|object|document) is locked|ssl syscall",
    ),
    (
        "duplicate",
        r"duplicat|dup key|already (?:exist|in use|(?:been )?(?:taken|used|registered|processed|imported|submitted))"
        r"|unique (?:constraint|violation|index|key)|(?:not|must be) unique|eexist|there is already|file exists"
        r"|already (?:been |being )?(?:added|assigned|created|present|in |used|an? )|same (?:key|name|id) "
        r"|already (?:been )?(?:entered|sent|received|linked|associated|defined|recorded|subscribed|booked|applied)"
        r"|uniqueness|idempoten|with (?:an )?existing|already has|second time|more than once"
        r"|already (?:been )?(?:refunded|captured|paid|posted|invoiced|billed|fulfilled)",
    ),
    (
        "connection",
        r"unauthori[sz]ed|unauthenticated|authenticat|not authori[sz]ed|forbidden(?! char)"
        r"|(?:access|permission) (?:is |was )?denied|insufficient (?:access|priv|perm|scope)|privilege|permission"
        r"|credential|logon denied|log ?in (?:failed|attempt|incorrect)"
        r"|invalid (?:login|grant|client|session|user ?name)|api key|(?:wrong|incorrect|invalid|or) password"
        r"|password (?:has |is )?(?:expired|incorrect)|scopes?\b|signature|account is (?:locked|disabled|suspended)"
        r"|(?:access|refresh|bearer|security|auth) token|(?:token|session|jwt) (?:has |is )?(?:expired|revoked)"
        r"|expired (?:access|token)|certificate|ssl|tls|pkix|handshake fail|host key|econnrefused|enotfound"
        r"|e(?:host|net)unreach|eacces|refused|unreachable|no route to|getaddrinfo|unknown host|no such host"
        r"|(?:not|to) (?:resolve|translate) host|service not known|no listener|command denied|auth fail"
        r"|not reached|skewed|not allowed to (?:connect|access|log)|firewall|(?:white|allow) ?list|csrf"
        r"|pg hba|authori[sz]ation (?:for|fail|error|header|required)|oauth|invalid token|access (?:rights|level)"
        r"|(?:user|login|license|subscription|api)\b(?: \S+){0,6} (?:is|has been|was) (?:disabled|revoked|suspended)"
        r"|(?:no|not have|n't have) access|locked out|not (?:logged|signed) in|proxy error|name resolution"
        r"|client secret|aadsts|api (?:is )?(?:disabled|not enabled)|connect identifier",
    ),
    (
        "intermittent",
        r"timed? ?out|etimedout|esockettimedout|econnreset|epipe|hang up|broken pipe|temporar|deadline"
        r"|connection (?:was |has been )?(?:reset|aborted|closed|lost|terminated|broken)"
        r"|(?:lost|closed(?: the)?) connection|gone away|(?:service|server) (?:is )?(?:\w+ )?(?:unavailable|busy)"
        r"|bad gateway|overloaded|maintenance|try (?:\w+ )?again later|transient|starting up|shutting down"
        r"|link failure|not (?:currently|yet) available|currently unavailable|interrupted|unexpectedly closed"
        r"|terminating connection|communication (?:channel|error|failure)|(?:response|execution|request) time\b"
        r"|no (?:http )?response|(?:not|to) respond|went wrong|system failure|not ready|pool (?:is )?(?:exhaust|full)"
        r"|shutdown|failover|at capacity|was aborted|not (?:the )?leader",
    ),
    (
        "too_large",
        r"too (?:large|long|big|many)(?! (?:values to|columns|fields|decimal))"
        r"|max(?:imum)? ?(?:\w+ )?(?:length|size)|(?:larger|longer|bigger) than"
        r"|(?:length|size) (?:\S+ ){0,4}(?:exceed|limit)|would be truncated|size must be|weight (?:\S+ )?exceed"
        r"|supported length|(?:shorter|fewer|smaller) than|(?:limit|maximum) is|storage (?:limit|quota)"
        r"|exceeded (?:the )?length"
        r"|(?:(?:more|less) than|or equal to|limited to) \S+ (?:char|byte|record|item|row|line|element)"
        r"|(?:record|row|line|item|batch|file) limit|maximum number of|oversize|is full\b"
        r"|(?:exceeds?|exceeded|(?:more|greater) than|at most|maximum|up to) (?:\S+ ){0,6}"
        r"(?:chars?\b|character|bytes|[kmg]i?b\b|items|records)"
        r"|out of memory|heap space|no space left|disk (?:is )?(?:full|quota)|" + _status(r"413|414|431"),
    ),
    (
        "value",
        r"check constraint|cannot store|valid (?:id value|email)|formed email|valid (?:integer|number|date|decimal)"
        r"|number format|date time parse|unparseable date|invalid input syntax for (?!type json)"
        r"|(?:(?:can)?not|unable to|failed to) (?:convert|coerce)|conversion failed|overflow"
        r"|out(?:side)? (?:of )?(?:the )?(?:valid |allowed )?range|not conform"
        r"|not recognized as|does not match format|from string|invalid literal"
        r"|(?:parse|parsing) (?:\w+ )?(?:date|time|number)|parse \S+ as (?!json|xml|csv)"
        r"|cvc (?!complex|elt)|out of bounds|(?:list|one) of (?:the )?(?:valid|allowed)"
        r"|malformed (?:id|email|address|url)|incorrect type|(?:error|when) converting|enter a (?:different|valid)"
        r"|not a valid (?:phone|value)|deficit|of required type|still referenced|enter a real",
    ),
    (
        "parse",
        r"syntax ?error|(?:sql|input) syntax|incorrect syntax|cvc|invalid content was|pars(?:e|er|ing)\b"
        r"|malformed|well formed|unexpected (?:token|end|char|eof)|unterminated|decode"
        r"|(?:invalid|not valid|bad) (?:input )?(?:json|xml|csv|yaml|utf|byte)|byte sequence|delimiter"
        r"|(?:opening|closing) quote|quote not|tag mismatch|mismatched tag|premature end|in prolog|deserializ"
        r"|unrecognized (?:property|token)|segment count|control number mismatch|unmarshal|scanner error|yaml"
        r"|record length|tokeniz|terminator|(?:columns|fields) (?:in|on) line|extra data|zip file|corrupt"
        r"|eof|csv ?(?:record|error|exception)|after document|root element|(?:un)?quoted field|unescaped|unclosed"
        r"|too few (?:fields|columns)|(?:json|xml) ?\w* (?:error|exception)",
    ),
    (
        "missing",
        r"not found|(?:not|n't) (?:be )?(?:exist|find|found)|no such|missing|required|mandatory|foreign key|not null"
        r"|(?:not|n't|cannot) be (?:null|blank|empty)|(?:is|was) (?:null|blank|empty)|insert (?:the value )?null"
        r"|null value|not (?:present|defined|maintained)|unknown (?!error|exception)|\w+ unknown$|undefined"
        r"|unresolved|not (?:be )?(?:resolve|locate)|to (?:find|locate)|reference (?:key|id)|or ref\b"
        r"|invalid (?:cross )?reference|no (?:\w+ ){1,3}found|no match|invalid (?:object|column) name|key error"
        r"|enoent|please (?:enter|configure|provide a value|specify|select|choose)|deleted|null pointer"
        r"|of (?:undefined|null)|none type|have a default value|has no (?:column|attribute)"
        r"|\bno (?:\w+ ){1,2}(?:with|for|from|named)\b|no (?:\w+ ){1,4}exists?\b|not (?:created|stocked) (?:in|at|for)"
        r"|invalid identifier|enter (?:a value|value|rate|at least one)|(?:must|to) be (?:provided|specified|supplied)"
        r"|requires an?\b|must (?:have|provide|specify|supply|enter|include) an?\b|no longer exists"
        r"|empty (?:string|value)",
    ),
    ("connection", r"(?:unable to|cannot|can't|could not|failed to) (?:connect|establish)|" + _status(r"401|403|407")),
    ("missing", _status(r"404|410")),
    (
        "value",
        r"invalid|not (?:a |an )?(?:valid|allowed|permitted|supported|one of|of type|open)|must|should"
        r"|incorrect|illegal|unsupported|validation|mismatch|(?:not|n't) (?:match|equal|balance)"
        r"|(?:greater|less) than|exceed|negative|bad value|(?:value|type) error|insufficient|not enough|closed"
        r"|inactive|expired|declined|(?<!un)expected|cast|unbalanc|balance|out of stock|credit limit"
        r"|not recogni[sz]ed|checksum|(?:cannot|can't) be (?:set|changed|used|modified|edited|cancel)|not belong"
        r"|n't belong|too (?:short|small|low|high|old)|at least|read ?only|by zero|blocked|on hold"
        r"|(?:qty|quantity) is not available",
    ),
    (
        "intermittent",
        r"(?:internal (?:server )?|unexpected )error|try again|retry|unavailable|" + _status(r"408|423|50[0234]|52\d"),
    ),
    ("duplicate", _status(r"409")),
    ("value", r"bad request|unprocessable|" + _status(r"400|422")),
    # What is left of a refusal is most often a business rule.
    ("value", r"truncat|violat|arithmetic|unexpected state|integrity|inconsisten|different|outside|wrong"),
    ("value", r"only\b|not possible|prevent|(?:cannot|can'?t|can not) (?:be|update|change|delete|cancel|refund|void)"),
    ("value", r"in the (?:past|future)|prior to|(?:earlier|later) than|has status|discontinued"),
)

# For drivers that give a number and little else: SQLSTATE is the same in every database.
_SQL_STATE = re.compile(r"\bsql ?state\W{0,3}(\w{5})")
_SQL_STATES = {
    "08": "connection", "22": "value", "28": "connection", "40": "intermittent", "22001": "too_large",
    "23502": "missing", "23503": "missing", "23505": "duplicate", "23514": "value",
}  # fmt: skip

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
    for name, pattern in _compiled():
        if pattern.search(text):
            return name
    state = _SQL_STATE.search(text)
    return (_SQL_STATES.get(state[1]) or _SQL_STATES.get(state[1][:2])) if state else None
