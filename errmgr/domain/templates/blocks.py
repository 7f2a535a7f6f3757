"""Compiles a template's tree, with its blocks, to one closure."""

from collections.abc import Callable

from errmgr.domain.templates.expressions import Expressions, Use, check_count, helper_name
from errmgr.domain.templates.helpers import operator_setting
from errmgr.domain.templates.run import STEP, NoKey, Overrun, Run
from errmgr.domain.templates.scopes import Place, Print, Read, Scope
from errmgr.domain.templates.syntax import Block, Call, Expression, Flaw, Literal, Node, Output, Path, Text
from errmgr.domain.templates.values import (
    MISSING,
    compare,
    is_empty,
    is_truthy,
    keys_in_order,
    loosely_equal,
    printed,
)

# One side of a block. It takes the values for the block's parameters too.
Branch = Callable[[Run, Scope, tuple[object, ...]], str]

_CONDITIONS = ("if", "unless", "compare")


def compile_tree(nodes: list[Node], children: tuple[str, ...] | None) -> Print:
    compiler = _Compiler(children)
    whole = compiler.sequence(nodes, Place())
    if not compiler.expressions.reads_field:
        raise Flaw(0, "the template reads no field, so it cannot tell records apart. Add one, as in {{record.id}}")
    return whole


def _constant(text: str) -> Print:
    return lambda run, scope: text


class _Compiler:
    def __init__(self, children: tuple[str, ...] | None) -> None:
        self.expressions = Expressions(children)

    def sequence(self, nodes: list[Node], place: Place) -> Print:
        pieces: list[Print] = []
        for node in nodes:
            if isinstance(node, Text) and node.value:
                pieces.append(_constant(node.value))
            elif isinstance(node, Output):
                pieces.append(self._output(node.call, place))
            elif isinstance(node, Block):
                pieces.append(self._block(node, place))
        self.expressions.steps += len(pieces)
        if len(pieces) == 1:
            return pieces[0]
        return lambda run, scope: "".join([piece(run, scope) for piece in pieces])

    def _output(self, call: Call, place: Place) -> Print:
        name = helper_name(call, place)
        if name is None:
            return self._field(call.head, place)
        text = self.expressions.text(call, place)
        return _constant("") if name == "log" else text

    def _field(self, path: Path, place: Place) -> Print:
        children, before = self.expressions.children, self.expressions.reads_field
        text = self.expressions.text(path, place)
        if not place.outermost or place.parameters or path.up or path.is_data:
            return text
        if children is None and not path.parts:
            self.expressions.reads_field = before  # The whole record is not a field of it.
        if path.parts == ("record",):
            # An object cannot be printed, so here the word can only mean the record's own field of that name.
            return lambda run, scope: (
                printed(run, run.fields["record"], path.source) if "record" in run.fields else text(run, scope)
            )
        if children and path.parts in (children, ("record", *children)):
            # A child that is not an object has no fields, so `{{lines}}` can only mean the child.
            return lambda run, scope: (
                text(run, scope) if isinstance(run.record, dict) else printed(run, run.record, path.source)
            )
        return text

    def _block(self, block: Block, place: Place) -> Print:
        call = block.call
        name = helper_name(call, place)
        is_block_helper = name in (*_CONDITIONS, "each", "with")
        if is_block_helper:
            check_count(call, *((3, 3) if name == "compare" else (1, 1)))
            self.expressions.check_unused(tuple(call.options.values()), place)
        inside = place if name in _CONDITIONS else place._replace(outermost=False)
        before = self.expressions.reads_field
        if block.inverted:
            no, yes = self._branch(block.first, place, block.parameters), self._branch(block.second, inside, ())
        else:
            yes, no = self._branch(block.first, inside, block.parameters), self._branch(block.second, place, ())
        if name is None:
            return self._section(self._tested(call.head, place, Use.KEY), yes, no)
        if not is_block_helper:
            self.expressions.reads_field = before
            return self._output(call, place)  # As in handlebars.js, such a helper takes no notice of the block's body.
        if name in _CONDITIONS:
            holds = self._comparison(call, place) if name == "compare" else self._truth(call, place)
            if name == "unless":
                yes, no = no, yes
            return lambda run, scope: (yes if holds(run, scope) else no)(run, scope, ())
        read = self._tested(call.arguments[0], place, Use.KEY)
        if name == "each":
            return lambda run, scope: self._each(run, scope, read(run, scope), yes, no)
        return self._with(read, yes, no)

    def _branch(self, nodes: list[Node] | None, place: Place, names: tuple[str, ...]) -> Branch:
        before = self.expressions.steps
        body = self.sequence(nodes or [], place._replace(parameters=(names, *place.parameters)) if names else place)
        price = STEP * (self.expressions.steps - before + 3)
        self.expressions.steps = before  # A branch pays for itself when it is taken.

        def branch(run: Run, scope: Scope, values: tuple[object, ...]) -> str:
            text = body(run, Scope(scope.contexts, scope.loops, (values, *scope.parameters)) if names else scope)
            run.spend(price + len(text))
            return text

        return branch

    def _tested(self, expression: Expression, place: Place, use: Use) -> Read:
        """A block may test what could not be printed, such as a helper's result for a missing field."""
        read = self.expressions.value(expression, place, use)
        if not isinstance(expression, Call):
            return read

        def attempt(run: Run, scope: Scope) -> object:
            try:
                return read(run, scope)
            except Overrun:
                raise
            except NoKey:
                return MISSING

        return attempt

    def _truth(self, call: Call, place: Place) -> Read:
        read = self._tested(call.arguments[0], place, Use.TEST)
        include_zero = self._tested(call.options.get("includeZero", Literal(0, False)), place, Use.TEST)

        def holds(run: Run, scope: Scope) -> bool:
            value = read(run, scope)
            return not is_empty(value) and (is_truthy(value) or is_truthy(include_zero(run, scope)))

        return holds

    def _comparison(self, call: Call, place: Place) -> Read:
        left, right = (self._tested(side, place, Use.TEST) for side in call.arguments[::2])
        op = self.expressions.setting(call.arguments[1], place, operator_setting, "compare")
        self.expressions.steps += 5
        return lambda run, scope: compare(run, left(run, scope), str(op(run, scope)), right(run, scope))

    def _with(self, read: Read, yes: Branch, no: Branch) -> Print:
        def block(run: Run, scope: Scope) -> str:
            value = read(run, scope)
            return no(run, scope, ()) if is_empty(value) else yes(run, self._enter(run, scope, value), (value,))

        return block

    def _section(self, read: Read, yes: Branch, no: Branch) -> Print:
        def block(run: Run, scope: Scope) -> str:
            value = read(run, scope)
            if isinstance(value, list):
                return self._each(run, scope, value, yes, no)
            if value is False or value is None or value is MISSING:
                return no(run, scope, ())
            return yes(run, scope if value is True else self._enter(run, scope, value), ())

        return block

    def _each(self, run: Run, scope: Scope, value: object, yes: Branch, no: Branch) -> str:
        if value is run:
            value = run.record
        if not isinstance(value, dict | list) or not value:
            return no(run, scope, ())
        run.spend(STEP * len(value))
        items = enumerate(value) if isinstance(value, list) else ((key, value[key]) for key in keys_in_order(value))
        texts = []
        for index, (key, item) in enumerate(items):
            loop = {"key": key, "index": index, "first": index == 0, "last": index == len(value) - 1}
            texts.append(yes(run, self._enter(run, scope, item, loop), (item, key)))
        return "".join(texts)

    def _enter(self, run: Run, scope: Scope, this: object, loop: dict[str, object] | None = None) -> Scope:
        contexts, loops = scope.contexts, (loop, *scope.loops) if loop else scope.loops
        # In handlebars.js, `../` skips a block whose value equals the one around it.
        if self.expressions.reads_outward and loosely_equal(run, this, contexts[0] if contexts else run):
            contexts = (this, *contexts[1:]) if contexts else ()
        else:
            contexts = (this, *contexts)
        return Scope(contexts, loops, scope.parameters)
