"""Turns a template's text into a tree, or says where and why it is malformed."""

import re
import threading

from errmgr.domain.templates.syntax import Block, Comment, Flaw, Node, Output, Path, Tildes
from errmgr.domain.templates.whitespace import trim_around_tags

MAX_BLOCKS = 100

_lock = threading.Lock()  # pybars3 is not thread-safe.

# Each is tried at the start of the tag that the grammar could not read.
_BAD_TAGS = (
    (r"\{\{~?#?>", "partials are not supported"),
    (r"\{\{~?#?\*", "decorators are not supported"),
    (r"\{\{~?!--", "this comment is never closed with --}}"),
    (r"\{\{~?!", "this comment is never closed with }}"),
    (r"\{\{~?[{&#/]?\s*~?\}\}", "this tag is empty. Put a field in it, as in {{record.id}}"),
    (r"\{\{~?[{&#^]?\s*\(", "a tag starts with a field or a helper's name, without parentheses"),
)
# Each is tried where the grammar got stuck.
_BAD_TOKENS = (
    (r"\"[^\"]*\Z|'[^']*\Z", "this quote is never closed"),
    (r"\[[^\]]*\Z", "this [ is never closed with ]"),
    (r"[\w-]*\[\*\]", "[*] belongs in a template without braces. In a child template, {{sku}} reads the child's field"),
    (r"[\w-]+\[", "an index needs a dot before it, as in items.[0].sku"),
    (r"(?<=[./])(?:-?[0-9.]+|true|false|null|undefined)[\s~})]", "this name needs square brackets, as in tags.[0]"),
    (r"[=!<>]=|[<>]|&&|\|\|", 'Handlebars has no operators. To compare, write {{#compare a "==" b}}'),
    (r"\)", "this ) has no ( before it"),
    (r"as\s+\|", "only a block takes parameters, as in {{#each items as |item|}}"),
    (r"[“”‘’]", 'text needs straight quotes, as in "-"'),
)


def parse(text: str) -> list[Node]:
    from errmgr.domain.templates.grammar import make_call, scan  # Slow to import, and many processes never need it.

    with _lock:
        pieces, stopped, furthest = scan(text)
    tree = _Nesting()
    for kind, start, end, *details in pieces:
        if kind == "text":
            tree.body.extend(details[0])
            continue
        tildes = Tildes(text[start + 2] == "~", text[end - 3] == "~")
        if kind not in ("comment", "else", "rawblock") and not tildes.after and text.startswith("}", end):
            raise Flaw(end, "this tag ends with one } too many. To print a }, put a space before it")
        if kind == "comment":
            tree.body.append(Comment(tildes))
        elif kind == "else":
            tree.otherwise(start, tildes)
        elif kind == "close":
            tree.close(start, details[0], tildes)
        elif kind in ("expand", "escapedexpand"):
            tree.body.append(Output(make_call(*details), tildes))
        elif kind == "rawblock":
            head, arguments, content, closed_as = details
            if closed_as != head.name:
                raise Flaw(start, f"the raw block {head.source} is closed as {closed_as}")
            tree.body.append(Block(make_call(head, arguments), (), Tildes(), first=content))
        else:
            head, arguments, parameters = details
            if kind == "chain":
                tree.otherwise(start, tildes)
            tree.open(Block(make_call(head, arguments), parameters, tildes, kind == "invertedblock", kind == "chain"))
    # pybars3 stops at what it cannot read, and says nothing.
    if stopped < len(text):
        raise _diagnose(text, stopped, max(furthest, stopped + 2))
    nodes = tree.finish()
    trim_around_tags(nodes)
    return nodes


class _Nesting:
    def __init__(self) -> None:
        self._top: list[Node] = []
        self._open: list[Block] = []

    @property
    def body(self) -> list[Node]:
        if not self._open:
            return self._top
        block = self._open[-1]
        return block.first if block.second is None else block.second

    def open(self, block: Block) -> None:
        if len(self._open) == MAX_BLOCKS:
            raise Flaw(block.call.head.at, f"blocks are nested or chained more than {MAX_BLOCKS} deep")
        if block.chained and self._open[-1].inverted:
            raise Flaw(block.call.head.at, "a block that opens with {{^ can only have a plain {{else}}")
        self.body.append(block)
        self._open.append(block)

    def otherwise(self, at: int, tildes: Tildes) -> None:
        if not self._open:
            raise Flaw(at, "{{else}} is outside any block")
        block = self._open[-1]
        if block.second is not None:
            raise Flaw(at, f"the block {block.call.head.source} already has an {{{{else}}}}")
        block.second, block.middle = [], tildes

    def close(self, at: int, head: Path, tildes: Tildes) -> None:
        if not self._open:
            raise Flaw(at, f"{{{{/{head.source}}}}} closes a block that was never opened")
        block = self._open.pop()
        while block.chained:
            # handlebars.js gives the closing tag's tildes to the chain's first link only. Later links reuse their own.
            block.closing = block.opening if self._open[-1].chained else tildes
            block = self._open.pop()
        block.closing = tildes
        if head.name != block.call.head.name:
            raise Flaw(at, f"expected {{{{/{block.call.head.source}}}}} but found {{{{/{head.source}}}}}")

    def finish(self) -> list[Node]:
        for block in reversed(self._open):
            if not block.chained:
                head = block.call.head
                raise Flaw(head.at, f"the block {head.source} is never closed. Add {{{{/{head.source}}}}}")
        return self._top


def _diagnose(text: str, tag: int, stuck: int) -> Flaw:
    for at, causes in ((tag, _BAD_TAGS), (stuck, _BAD_TOKENS)):
        for pattern, cause in causes:
            if re.compile(pattern).match(text, at):
                return Flaw(at, cause)
    word = re.match(r"[\w-]*", text[stuck:])
    stuck += word.end() if word else 0
    if text[stuck:].startswith(("}", "~}")) and text.count("(", tag, stuck) > text.count(")", tag, stuck):
        return Flaw(stuck, "a ( is never closed with )")
    if text[stuck - 1] == "=":
        return Flaw(stuck - 1, 'this = has no value after it. To compare, write {{#compare a "==" b}}')
    if text[stuck : stuck + 1] in ("", "{", "}"):
        braces = len(text[tag : tag + 4]) - len(text[tag : tag + 4].lstrip("{"))
        return Flaw(stuck, f"expected {'}' * braces} to close the tag")
    return Flaw(stuck, f"unexpected {text[stuck]!r}. A name with such a character needs brackets, as in record.[PO #]")
