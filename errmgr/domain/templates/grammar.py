"""pybars3's grammar, with the rules replaced that disagree with handlebars.js.

Importing this module builds the grammars, which takes most of a second.

The grammar yields a flat list of text and tags, and `parser` nests them. pybars3's own block rule recurses, and when it
fails it cannot say which block was left open.
"""

import re
from typing import Any

from pybars import Compiler
from pymeta.runtime import ParseError

from errmgr.domain.keytext import SPACE, scalar_text
from errmgr.domain.templates.syntax import Call, Expression, Flaw, Literal, Path, Text
from errmgr.domain.templates.values import MISSING

MAX_PARENTHESES = 20

# Inherited unchanged: template, comment, expression_inner, escapedexpression, alt_inner, kwliteral, boolean, true,
# false and null.
_RULES = r"""
start ::= '{' '{' '~'?
finish ::= '~'? '}' '}'
templatecommand ::= <here>:a <tag>:t <here>:b => (t[0], a, b) + t[1:]
tag ::= <match LONG_COMMENT> => ('comment', )
    | ~<match LONG_COMMENT_START> <comment>
    | <start> <alt_inner> => ('else', )
    | <match CHAIN_START> <block_inner>:i => ('chain', ) + i
    | <start> '#' <block_inner>:i => ('block', ) + i
    | <start> '^' <block_inner>:i => ('invertedblock', ) + i
    | <start> '/' <path>:p <spaces> <finish> => ('close', p)
    | <rawblock>
    | <expression>
    | ~<match CHAIN_START> <escapedexpression>
expression ::= <start> '{' <path>:p <arguments>:a <spaces> '}' <finish> => ('expand', p, a)
    | <start> '&' <expression_inner>:e => ('expand', ) + e
block_inner ::= <path>:p <arguments>:a <parameters>?:names <spaces> <finish> => (p, a, tuple(names or []))
parameters ::= <spaces> <match AS> <safesymbol>+:names '|' => names
rawblock ::= '{' '{' '{' '{' <path>:p <arguments>:a <spaces> '}' '}' '}' '}' <rawtext>:r => ('rawblock', p, a) + r
arguments ::= (<kwliteral> | <literal> | <path> | <subexpression>)*
subexpression ::= <spaces> '(' <nested>:call <spaces> ')' => call
call ::= <path>:p <arguments>:a => make_call(p, a)
literal ::= <spaces> <here>:a (<string> | <keyword>):v => Literal(a, v)
keyword ::= ~~<match KEYWORD> (<integer> | <boolean> | <null> | <undefined>)
integer ::= <match NUMBER>:n => read_number(n)
undefined ::= <match KEYWORD> => MISSING
string ::= <match STRING>:s => unquote(s)
path ::= <literal>:v => self.quoted_path(v)
    | <spaces> <here>:a '@'?:data <symbol>:s <pathseg>*:rest => self.make_path(a, data, s, rest)
pathseg ::= <spaces> <match SEPARATOR>:separator <symbol>:s => (separator, s)
symbol ::= <spaces> <match NAME>
safesymbol ::= <symbol>:s <spaces> => unbracket(s)
"""

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_KEYWORD = rf"(?:true|false|null|undefined|{_NUMBER})(?=[{SPACE}~}})])"
_AS = rf"as[{SPACE}]+\|"
_WORD = rf"""[^{SPACE}!"#%&'()*+,./;<=>@\[\\\]^`{{|}}~]+"""
_AFTER_NAME = rf"[{SPACE}=~}}/.)|]"
_TOKENS = {
    "AS": _AS,
    "CHAIN_START": rf"\{{\{{~?[{SPACE}]*else(?![A-Za-z0-9_])",
    "KEYWORD": _KEYWORD,
    "LONG_COMMENT": r"(?s)\{\{~?!(?=--).*?--~?\}\}",
    "LONG_COMMENT_START": r"\{\{~?!--",
    "NAME": rf"\.\.|\.(?={_AFTER_NAME})|(?!{_KEYWORD}|{_AS}){_WORD}(?={_AFTER_NAME})|\[(?:\\\]|[^\]])*\]",
    "NUMBER": _NUMBER,
    "SEPARATOR": rf"/|\.(?!{_AFTER_NAME})",
    "STRING": r""""(?:\\"|[^"])*"|'(?:\\'|[^'])*'""",
}
_SPACES = re.compile(f"[{SPACE}]*")
_ESCAPED_TAG = re.compile(r"(?s)\{\{.*?(?=\\{0,2}\{\{|\Z)")
_RAW_PIECE = re.compile(rf"(?s)\{{{{4}}/(?P<close>{_WORD})\}}{{4}}|(?P<open>\{{{{4}})(?=[^/])|.+?(?=\{{{{4}})")

Matched = tuple[object, object]  # A PyMeta rule gives its value, and a note of where it might have failed.


def make_call(head: Path, items: list[Any]) -> Call:
    arguments: list[Expression] = []
    options: dict[str, Expression] = {}
    for item in items:
        if isinstance(item, tuple):
            options.setdefault(item[1], item[2])
        elif options:
            at = item.head.at if isinstance(item, Call) else item.at
            raise Flaw(at, "a plain argument cannot follow a name=value argument")
        else:
            arguments.append(item)
    return Call(head, tuple(arguments), options)


def _unquote(token: str) -> str:
    return token[1:-1].replace("\\" + token[0], token[0])


def _unbracket(token: str) -> str:
    return re.sub(r"\\([\\\]])", r"\1", token[1:-1]) if token.startswith("[") else token


def _read_number(token: str) -> int | float:
    return float(token) if "." in token else int(token)


class _Terminals(Compiler._handlebars):  # type: ignore[misc]
    """The rules that read characters. A regular expression does it far faster than PyMeta's one call a character."""

    input: Any

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text
        self.furthest = 0  # Where the last token was looked for, and so where a malformed tag goes wrong.
        self.depth = 0

    def _advance(self, end: int, value: object) -> Matched:
        while self.input.position < end:
            self.input = self.input.tail()
        return value, self.input.nullError()

    def rule_here(self) -> Matched:
        return self._advance(0, self.input.position)

    def rule_match(self, pattern: re.Pattern[str]) -> Matched:
        self.furthest = max(self.furthest, self.input.position)
        found = pattern.match(self.text, self.input.position)
        if found is None:
            raise ParseError(*self.input.nullError())
        return self._advance(found.end(), found.group())

    def rule_spaces(self) -> Matched:
        return self.rule_match(_SPACES)

    def rule_text(self) -> Matched:
        start = self.input.position
        end = self.text.find("{{", start)
        if end == start or start == len(self.text):
            raise ParseError(*self.input.nullError())
        end = len(self.text) if end < 0 else end
        pieces = [self.text[start:end]]
        if end < len(self.text) and pieces[0].endswith("\\"):
            pieces[0] = pieces[0][:-1]
            if not pieces[0].endswith("\\") and (escaped := _ESCAPED_TAG.match(self.text, end)):
                pieces.append(escaped.group())
                end = escaped.end()
        return self._advance(end, ("text", start, end, [Text(piece, piece) for piece in pieces if piece]))

    def rule_rawtext(self) -> Matched:
        start = at = self.input.position
        pieces: list[Text] = []
        depth = 1
        while piece := _RAW_PIECE.match(self.text, at):
            at = piece.end()
            depth += bool(piece["open"]) - bool(piece["close"])
            if depth == 0:
                return self._advance(at, (pieces, piece["close"]))
            pieces.append(Text(piece.group(), piece.group()))
        raise Flaw(start, "this raw block is never closed")

    def rule_nested(self) -> Matched:
        if self.depth == MAX_PARENTHESES:
            raise Flaw(self.input.position - 1, f"parentheses are nested more than {MAX_PARENTHESES} deep")
        self.depth += 1
        try:
            return self._advance(0, self.apply("call")[0])
        finally:
            self.depth -= 1

    def quoted_path(self, literal: Literal) -> Path:
        """Where a name belongs, a literal is one: `{{"Order Number"}}` reads that field."""
        name = "undefined" if literal.value is MISSING else scalar_text(literal.value)
        name = "null" if name is None else name
        return Path(literal.at, self.text[literal.at : self.input.position], name, (name,))

    def make_path(self, at: int, data: str | None, first: str, rest: list[tuple[str, str]]) -> Path:
        source = self.text[at : self.input.position]
        name, up = "@" if data else "", 0
        parts: list[str] = []
        for separator, token in [("", first), *rest]:
            name += separator + _unbracket(token)
            if token not in ("this", ".", ".."):
                parts.append(_unbracket(token))
            elif parts:
                raise Flaw(at, f'in {source}, "{token}" can only come first. For a field of that name, write [{token}]')
            elif token == "..":
                up += 1
        return Path(at, source, name, tuple(parts), up, bool(data))


_Grammar = _Terminals.makeGrammar(
    _RULES,
    {name: re.compile(pattern) for name, pattern in _TOKENS.items()}
    | {
        "Literal": Literal,
        "MISSING": MISSING,
        "make_call": make_call,
        "read_number": _read_number,
        "unbracket": _unbracket,
        "unquote": _unquote,
    },
    "TraceKeyTemplate",
)


def scan(text: str) -> tuple[list[tuple[Any, ...]], int, int]:
    """The pieces as (kind, start, end, details...), where they stop, and how far into the next tag the grammar got."""
    grammar = _Grammar(text)
    pieces, _ = grammar.apply("template")
    return pieces[1:], grammar.input.position, grammar.furthest
