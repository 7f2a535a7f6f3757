"""Compiles fields and helper calls to closures."""

import difflib
from dataclasses import replace
from enum import Enum, auto

from errmgr.domain.templates.catalogue import SIGNATURES
from errmgr.domain.templates.helpers import TEXT_HELPERS, Setting
from errmgr.domain.templates.patterns import compile_pattern
from errmgr.domain.templates.run import STEP, NoKey, Run
from errmgr.domain.templates.scopes import (
    Place,
    Print,
    Read,
    Scope,
    find_parameter,
    is_plain_name,
    path_reader,
    record_field,
)
from errmgr.domain.templates.syntax import Call, Expression, Flaw, Literal, Path
from errmgr.domain.templates.values import MISSING, is_truthy, member, printed

_SHORT_TEXT = 1000  # Values this small are not worth counting against the budget.
_SMALL_NUMBER = 10**30


class Use(Enum):
    KEY = auto()  # The value can end up in the key, so nothing in it may be empty.
    TEST = auto()


def label(expression: Expression) -> str:
    if isinstance(expression, Call):
        return f"the result of {expression.head.source}"
    return expression.source if isinstance(expression, Path) else "a literal argument"


def helper_name(call: Call, place: Place) -> str | None:
    """The helper that a tag calls, or None if it reads a field."""
    head = call.head
    if is_plain_name(head) and head.parts[0] in SIGNATURES and not find_parameter(head, place):
        return head.parts[0]
    if call.arguments or call.options:
        raise _unknown_helper(head)
    return None


def _unknown_helper(head: Path) -> Flaw:
    if head.name in SIGNATURES:
        return Flaw(head.at, f"{head.name} is a block parameter here, and so it is not a helper")
    close = difflib.get_close_matches(head.name, SIGNATURES, n=1)
    hint = f"Did you mean {close[0]}?" if close else "A name with spaces needs brackets, as in record.[Order Number]"
    return Flaw(head.at, f"unknown helper {head.source}. {hint}")


def check_count(call: Call, least: int, most: int | None) -> None:
    count, name = len(call.arguments), call.head.name
    if count < least or (most is not None and count > most):
        wanted = f"at least {least}" if most is None else f"{least}" if least == most else f"{least} to {most}"
        hint = "" if count else f". For a field of that name, write this.{name}"
        plural = "" if wanted == "1" else "s"
        raise Flaw(call.head.at, f"{name} takes {wanted} argument{plural} ({SIGNATURES[name]}), not {count}{hint}")


class Expressions:
    def __init__(self, children: tuple[str, ...] | None) -> None:
        self.children = children  # The step's pathToMany, in a child template.
        self.reads_field = False
        self.reads_outward = False
        self.steps = 0  # Grows with all that is compiled, so that a block's body can be priced.

    def value(self, expression: Expression, place: Place, use: Use = Use.KEY) -> Read:
        self.steps += 1
        if isinstance(expression, Literal):
            constant = expression.value
            return lambda run, scope: constant
        if isinstance(expression, Path):
            return self._path(expression, place)
        name = helper_name(expression, place)
        if name is None:
            raise _unknown_helper(expression.head)
        self.check_unused(tuple(expression.options.values()), place)
        if name in TEXT_HELPERS:
            return self._text_helper(expression, place, use)
        if name == "join":
            return self._join(expression, place, use)
        if name == "lookup":
            return self._lookup(expression, place)
        if name == "log":
            self.check_unused(expression.arguments, place)
            return lambda run, scope: MISSING
        raise Flaw(expression.head.at, f"{name} is a block. Write {{{{{SIGNATURES[name]}}}}}…{{{{/{name}}}}}")

    def text(self, expression: Expression, place: Place, use: Use = Use.KEY, separator: str = ",") -> Print:
        read, name = self.value(expression, place, use), label(expression)
        may_be_empty = use is Use.TEST or isinstance(expression, Literal)
        field = record_field(expression, place) if isinstance(expression, Path) else None

        def print_any(run: Run, scope: Scope) -> str:
            value = read(run, scope)
            if type(value) is str and 0 < len(value) < _SHORT_TEXT and not value.isspace():
                return value
            return printed(run, value, name, separator=separator, may_be_empty=may_be_empty)

        if field is None:
            return print_any

        def print_field(run: Run, scope: Scope) -> str:
            value = run.fields.get(field)
            if type(value) is str:
                if 0 < len(value) < _SHORT_TEXT and not value.isspace():
                    return value
            elif type(value) is int and abs(value) < _SMALL_NUMBER:
                return f"{value}"
            return print_any(run, scope)

        return print_field

    def setting(self, expression: Expression, place: Place, convert: Setting, helper: str) -> Read:
        """A literal is checked now. A value from the record can only be checked as it comes."""
        if isinstance(expression, Literal):
            absent = expression.value is None or expression.value is MISSING
            try:
                constant = convert("" if absent else printed(Run(None, None), expression.value, "", may_be_empty=True))
            except (ValueError, NoKey) as error:
                raise Flaw(expression.at, f"in {helper}, {str(error).strip()}") from None
            return lambda run, scope: constant
        text = self.text(expression, place, Use.TEST)

        def read(run: Run, scope: Scope) -> object:
            given = text(run, scope)
            # Compiling a regular expression is slow. It is priced as if never seen, so the cache changes no key.
            run.spend(10 * STEP * (len(given) + 200) if convert is compile_pattern else len(given) + 5 * STEP)
            try:
                return convert(given)
            except ValueError as error:
                raise NoKey(f"in {helper}, {error}") from None

        return read

    def check_unused(self, expressions: tuple[Expression, ...], place: Place) -> None:
        """Arguments that have no effect must still be sound, but do not count as reading a field."""
        before = self.reads_field
        for expression in expressions:
            self.value(expression, place)
        self.reads_field = before

    def _path(self, path: Path, place: Place) -> Read:
        self.steps += len(path.parts)
        self.reads_field |= not path.is_data or path.parts[:1] == ("root",)
        self.reads_outward |= path.up > 0
        if self.children is not None and place.outermost and not path.is_data and not path.up:
            for prefix in ((*self.children, "*"), ("record", *self.children, "*")):
                if path.parts[: len(prefix)] == prefix:
                    path = replace(path, name="this", parts=("record", *path.parts[len(prefix) :]))
        return path_reader(path, place)

    def _text_helper(self, call: Call, place: Place, use: Use) -> Read:
        name = call.head.name
        helper = TEXT_HELPERS[name]
        check_count(call, len(helper.parameters) - helper.optional, len(helper.parameters))
        arguments = [
            self.text(argument, place, use) if convert is None else self.setting(argument, place, convert, name)
            for argument, convert in zip(call.arguments, helper.parameters, strict=False)
        ]
        function = helper.function

        def read(run: Run, scope: Scope) -> object:
            result = function(run, *[argument(run, scope) for argument in arguments])
            run.spend(5 * STEP + (len(result) if isinstance(result, str) else 0))
            return result

        return read

    def _join(self, call: Call, place: Place, use: Use) -> Read:
        check_count(call, 2, None)
        first, *rest = call.arguments
        if isinstance(first, Literal) and isinstance(first.value, str) and len(first.value) < 20:
            separator = first.value
            texts = [self.text(item, place, use, separator) for item in rest]
            return lambda run, scope: separator.join([text(run, scope) for text in texts])
        between = self.setting(first, place, str, "join")
        items = [(self.value(item, place, use), label(item), isinstance(item, Literal)) for item in rest]

        def read(run: Run, scope: Scope) -> object:
            separator = str(between(run, scope))
            run.spend(len(separator) * len(items))
            return separator.join(
                printed(run, item(run, scope), name, separator=separator, may_be_empty=literal or use is Use.TEST)
                for item, name, literal in items
            )

        return read

    def _lookup(self, call: Call, place: Place) -> Read:
        check_count(call, 2, 2)
        holder, key = self.value(call.arguments[0], place), self.text(call.arguments[1], place, Use.TEST)

        def read(run: Run, scope: Scope) -> object:
            value = holder(run, scope)
            return member(run, value, key(run, scope)) if is_truthy(value) else value

        return read
