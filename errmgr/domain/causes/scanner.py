"""Finds the variable parts of a message's shape, without its record. Every pattern runs in linear time."""

from dataclasses import dataclass, field

from errmgr.domain.causes.patterns import Lazy, Span
from errmgr.domain.causes.quotes import Quoted, judge
from errmgr.domain.causes.slots import definition_spans, slot_spans
from errmgr.domain.causes.tokens import may_be_status, token_spans, url_spans
from errmgr.domain.causes.words import COUNTRIES

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
_MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_UNIT = r"(?:[AaPp][Mm]|UTC|GMT|[ECMP][SD]T|CES?T"
_UNIT += r"|ms|[KMGk]i?B|(?:milli)?seconds?|minutes?|hours?|days?|cm|mm"
_UNIT += r"|EA|ST|(?i:kg|lbs?|oz|pcs?|usd|eur|gbp|jpy|cad|aud|chf))"

# An opening quote cannot occur inside its own kind of quotation, so one that is never closed is read only once.
_PART = Lazy(rf"""
    (?:[a-z]{{1,8}}+[ ]++)*+  # Most words need no verdict.
    (?:
      (?P<quoted> (?<![\w\\}}\]]) (?:
          "(?![{{\[]{{1,2}}")(?P<double>(?:[^"\\]|\\.)*+)"
        | \\++"(?P<escaped>(?:[^"\\]|\\++(?!"))*+)\\++"
        | [bNu]?'(?P<single>(?:[^'\n\\]|\\[^'\n]|(?<=\w)(?<!\W[bNu])\\?'(?=\w))*+)'
        | `(?P<back>[^`'\n]*+)[`']
        | [“„«‘「](?P<curly>[^“”„«»‘’「」\n]*+)[“”»’」] ) )
    | (?P<url> [a-z][a-z0]{{1,11}}://(?:[^\s"'<>\\(),;.\[\]]|\[[\w:]{{0,45}}\]|[.,;](?=[\w/])|\([^\s()]{{0,80}}\))*+ )
    | (?P<spaced> (?:{_WEEKDAY},?\ )?(?:(?:00?[ -])?{_MONTH}\.?[ -]{{1,2}}0++(?:st|nd|rd|th)?|00?\ {_MONTH}\b)
        | {_WEEKDAY}(?=,?\ 0)
        | \(000\)\ 000 | \[[0a-f]{{0,4}}:[0a-f]{{0,4}}:[0a-f:]{{1,35}}\](?=:0)
        | [0a-f]{{1,4}}(?::[0a-f]{{0,4}}){{3,7}}(?!\w) )
    | (?P<token> (?:[A-Z]:\\|[-+$€£¥\#/])?+ \w (?:\w|@++|[-./+%]{{1,2}}(?=\w)|\\(?![nt])(?=\w)|'(?=[\w.]{{1,30}}@))*+ )
      (?P<query> \?\w{{1,40}}=[^\s"')]*+ )?
      (?P<unit> (?<=0)(?:%|\ {_UNIT}\b(?:\(s\))?) )?
    | [^\w] | $
    )
""")
_JOINT = Lazy(r"""[\ ,;:/|@.+-]{0,3}|,?\ (?:and|or|x)\ |[)\]],\ ?[(\[]""")


@dataclass
class Findings:
    values: list[Span] = field(default_factory=list)
    names: list[Span] = field(default_factory=list)
    statuses: list[Span] = field(default_factory=list)  # Values, unless their digits are those of an HTTP status.


def scan(text: str) -> Findings:
    found = Findings()
    _scan(text, 0, len(text), found)
    found.values.extend(slot_spans(text))
    if definitions := definition_spans(text):
        defined = {position for span in definitions for position in range(*span)}
        found.values = [span for span in found.values if span[0] not in defined]
        found.names += definitions
    return found


def _scan(text: str, start: int, end: int, found: Findings) -> None:
    for match in _PART.re.finditer(text, start, end):
        kind = match.lastgroup
        if kind in ("token", "query", "unit"):
            token, span = match["token"], match.span("token")
            if match["query"]:
                found.values.append(match.span("query"))
            if token in COUNTRIES:
                found.values.append(span)
            if token.isalpha() and len(token) < 9 and not token.isupper():
                continue
            spans = list(token_spans(text, *span))
            if spans and kind == "unit":
                spans.append(match.span("unit"))
            elif spans and token == "000" and may_be_status(text, *span):
                found.statuses.append(span)
                continue
            found.values += spans
        elif kind == "quoted":
            inner = next(name for name in ("double", "single", "escaped", "back", "curly") if match[name] is not None)
            span = match.span("quoted")
            verdict = judge(text, *span, match[inner], found.names[-1][1] if found.names else -1)
            if verdict is Quoted.PROSE:
                _scan(text, *match.span(inner), found)
            else:
                (found.names if verdict is Quoted.NAME else found.values).append(span)
        elif kind == "url":
            found.values.extend(url_spans(text, *match.span("url")))
        elif kind == "spaced":
            found.values.append(match.span("spaced"))


def join(text: str, spans: list[Span]) -> list[Span]:
    """Put spans in order, and make one of those that overlap or form a list, a time or an address."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if start == end:
            continue
        if joined and (start <= joined[-1][1] or _JOINT.re.fullmatch(text, joined[-1][1], start)):
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
