"""Finds the variable parts of a message's shape, without its record. Every pattern runs in linear time."""

from dataclasses import dataclass, field

from errmgr.domain.causes.patterns import Lazy, Span
from errmgr.domain.causes.quotes import Quoted, judge
from errmgr.domain.causes.slots import slot_spans
from errmgr.domain.causes.tokens import token_spans, url_spans

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
_MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_UNIT = r"(?:[AaPp][Mm]|UTC|GMT|[ECMP][SD]T|CES?T|ms|[KMGk]i?B|USD|EUR|GBP|JPY|CAD|AUD|CHF|(?:milli)?seconds?|minutes?|hours?)"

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
    | (?P<url> [a-z]{{2,12}}://(?:[^\s"'<>\\(),;.]|[.,;](?=[\w/])|\([^\s()]{{0,80}}\))*+ )
    | (?P<date> (?:{_WEEKDAY},?\ )?(?:(?:00?[ -])?{_MONTH}\.?[ -]{{1,2}}0++(?:st|nd|rd|th)?|00?\ {_MONTH}\b) | {_WEEKDAY}(?=,?\ 0) )
    | (?P<token> (?:[A-Z]:\\|[-+$€£¥\#/])?+ \w (?:\w|@++|[-./\\+%=]{{1,2}}(?<!=)(?<!\\)(?=\w)|\\(?![nt])(?=\w)|'(?=[\w.]{{1,30}}@))*+ )
      (?P<unit> (?<=0)(?:%|\ {_UNIT}\b) )?
    | [^\w] | $
    )
""")
_JOINT = Lazy(r"""[\ ,;:/|@.+-]{0,3}|,?\ (?:and|or)\ |[)\]],\ ?[(\[]""")


@dataclass
class Findings:
    values: list[Span] = field(default_factory=list)
    names: list[Span] = field(default_factory=list)


def scan(text: str) -> Findings:
    found = Findings()
    _scan(text, 0, len(text), found)
    found.values.extend(slot_spans(text))
    return found


def _scan(text: str, start: int, end: int, found: Findings) -> None:
    for match in _PART.re.finditer(text, start, end):
        kind = match.lastgroup
        if kind == "token" or kind == "unit":
            if not (match["token"].isalpha() and len(match["token"]) < 9):
                spans = list(token_spans(text, *match.span("token")))
                found.values += spans
                if spans and kind == "unit":
                    found.values.append(match.span("unit"))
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
        elif kind == "date":
            found.values.append(match.span("date"))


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
