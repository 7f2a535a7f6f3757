"""Removes the space beside a `~`, and the line of a block tag or comment that stands alone on it.

This follows handlebars.js even where that is odd (in else chains and inverse blocks), because keys must agree with it.
"""

import re

from errmgr.domain.keytext import SPACE
from errmgr.domain.templates.syntax import Block, Comment, Node, Text, Tildes

_REST_OF_LINE = re.compile(r"\A[ \t]*\r?\n?")


def trim_around_tags(body: list[Node], *, top: bool = True) -> None:
    for index, node in enumerate(body):
        if isinstance(node, Text):
            continue
        starts_line = _ends_in_blank_line(body, index - 1, top)
        ends_line = _starts_with_blank_line(body, index + 1, top)
        if isinstance(node, Block):
            _trim_block(node, body, index, starts_line, ends_line)
            continue
        _apply(node.tildes, body, index - 1, body, index + 1)
        if isinstance(node, Comment) and starts_line and ends_line:
            _trim_start(body, index + 1)
            _trim_end(body, index - 1)


def _trim_block(block: Block, around: list[Node], index: int, starts_line: bool, ends_line: bool) -> None:
    main, other = block.first, block.second
    trim_around_tags(main, top=False)
    if other is not None:
        trim_around_tags(other, top=False)
        if block.inverted:
            main, other = other, main
    last = main if other is None else other
    # After `{{else if x}}`, the text next to the tag is that of the chained block.
    inner = last[0].first if other and isinstance(last[0], Block) and last[0].chained else last

    _apply(block.opening, around, index - 1, main, 0)
    _apply(block.closing, inner, len(inner) - 1, around, index + 1)
    if other is not None:
        _apply(block.middle, main, len(main) - 1, inner, 0)
        if _ends_in_blank_line(main, len(main) - 1) and _starts_with_blank_line(inner, 0):
            _trim_end(main, len(main) - 1)
            _trim_start(inner, 0)
    if starts_line and _starts_with_blank_line(main, 0):
        _trim_start(main, 0)
        _trim_end(around, index - 1)
    if ends_line and _ends_in_blank_line(inner, len(inner) - 1):
        _trim_start(around, index + 1)
        _trim_end(last, len(last) - 1)


def _apply(tildes: Tildes, left: list[Node], left_index: int, right: list[Node], right_index: int) -> None:
    if tildes.before:
        _trim_end(left, left_index, everything=True)
    if tildes.after:
        _trim_start(right, right_index, everything=True)


def _text_at(body: list[Node], index: int) -> Text | None:
    node = body[index] if 0 <= index < len(body) else None
    return node if isinstance(node, Text) else None


def _ends_in_blank_line(body: list[Node], index: int, top: bool = False) -> bool:
    if (text := _text_at(body, index)) is None:
        return top and index < 0
    kept = text.original.rstrip(SPACE)
    return "\n" in text.original[len(kept) :] or (top and index == 0 and not kept)


def _starts_with_blank_line(body: list[Node], index: int, top: bool = False) -> bool:
    if (text := _text_at(body, index)) is None:
        return top and index == len(body)
    kept = text.original.lstrip(SPACE)
    return "\n" in text.original.removesuffix(kept) or (top and index == len(body) - 1 and not kept)


def _trim_start(body: list[Node], index: int, *, everything: bool = False) -> None:
    text = _text_at(body, index)
    if text and (everything or not text.start_trimmed):
        kept = text.value.lstrip(SPACE) if everything else _REST_OF_LINE.sub("", text.value)
        text.value, text.start_trimmed = kept, kept != text.value


def _trim_end(body: list[Node], index: int, *, everything: bool = False) -> None:
    text = _text_at(body, index)
    if text and (everything or not text.end_trimmed):
        kept = text.value.rstrip(SPACE if everything else " \t")
        text.value, text.end_trimmed = kept, kept != text.value
