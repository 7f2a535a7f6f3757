"""Trace key templates: Handlebars, parsed by pybars3's grammar and evaluated here."""

from dataclasses import dataclass
from functools import lru_cache

from errmgr.domain.keytext import SPACE, key_text
from errmgr.domain.problems import InvalidInput
from errmgr.domain.templates.blocks import compile_tree
from errmgr.domain.templates.catalogue import HELPERS
from errmgr.domain.templates.field_paths import children_name, compile_field_path, names_whole_child
from errmgr.domain.templates.parser import parse
from errmgr.domain.templates.run import NoKey, Overrun, Run
from errmgr.domain.templates.scopes import Place, Print, Scope, record_field
from errmgr.domain.templates.syntax import Flaw, Output

__all__ = ["HELPERS", "NoKey", "Overrun", "Template", "compile_template", "key_text"]

MAX_TEMPLATE_LENGTH = 4096
MAX_KEY_LENGTH = 1_000_000

_OUTERMOST = Scope()


@dataclass(frozen=True, slots=True)
class Template:
    text: str
    is_whole_child: bool  # `lines[*]` or `lines`: the caller uses the default key of a child that is an object.
    _print: Print
    _only_field: str | None  # Most templates are one field of the record, and those take a short cut.

    def render(self, value: object, parent: object = None) -> str:
        """The key of a record, or of a child whose record is `parent`. Raises NoKey if there is none."""
        found = value.get(self._only_field) if self._only_field and type(value) is dict else None
        if type(found) is int and found.bit_length() < 100:
            return f"{found}"
        text = found if type(found) is str and found.strip() else self._print(Run(value, parent), _OUTERMOST)
        key = text.strip(SPACE)
        if not key:
            raise NoKey("the template prints nothing")
        if len(key) > MAX_KEY_LENGTH:
            raise NoKey(f"the key would be longer than {MAX_KEY_LENGTH:,} characters")
        return key


def compile_template(text: str, *, field: str = "traceKeyTemplate", path_to_many: str | None = None) -> Template:
    """`path_to_many` is None for an export's template. Raises InvalidInput, naming `field`, the place and the cause."""
    try:
        return _compile(text, path_to_many)
    except Flaw as flaw:
        line, column = text.count("\n", 0, flaw.at) + 1, flaw.at - text.rfind("\n", 0, flaw.at)
        # The cause quotes the template, and must be fit to send and store whatever that holds.
        cause = flaw.cause.encode("utf-8", "backslashreplace").decode()
        raise InvalidInput(field, f"line {line}, column {column}: {cause}") from None


@lru_cache(maxsize=1024)
def _compile(text: str, path_to_many: str | None) -> Template:
    if len(text) > MAX_TEMPLATE_LENGTH:
        raise Flaw(MAX_TEMPLATE_LENGTH, f"the template is longer than {MAX_TEMPLATE_LENGTH:,} characters")
    if "\0" in text:
        raise Flaw(text.index("\0"), "a template cannot hold a NUL character")
    children = None if path_to_many is None else children_name(path_to_many)
    if "{{" not in text:
        path = text.strip()
        is_whole_child = children is not None and names_whole_child(path, children)
        name = path.removeprefix("record.")
        is_name = not is_whole_child and name != "_PARENT" and "." not in name and "[" not in name
        return Template(text, is_whole_child, compile_field_path(text, children), name if is_name else None)
    nodes = parse(text)
    whole = compile_tree(nodes, None if children is None else tuple(filter(None, children.split("."))))
    match nodes:
        case [Output(call=call)] if not call.arguments and "*" not in call.head.parts:
            return Template(text, False, whole, record_field(call.head, Place()))
    return Template(text, False, whole, None)
