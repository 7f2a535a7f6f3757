"""Chooses the key field of a child, which only has to tell it from its siblings."""

import re

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.names import LONGEST_NAME, Field, read_hint, thing_named
from errmgr.domain.default_key.own_ids import hinted_id, only_best, opaque_id, plain_id, preference
from errmgr.domain.default_key.shape import Shape, document_depth, is_line
from errmgr.domain.default_key.systems import LINE_KEYS, PRODUCT_KEYS
from errmgr.domain.default_key.values import Choice, Expect
from errmgr.domain.default_key.vocabulary import Words


def choose_for_child(shape: Shape, path_to_many: str | None) -> Choice | None:
    if "pbrowidentity" in shape.by_flat:
        return Choice(shape.by_flat["pbrowidentity"].name, Expect.ANY)
    steps = re.findall(r"[^.\[\]*/]+", (path_to_many or "")[-LONGEST_NAME:])
    hint = next(filter(None, map(read_hint, reversed(steps))), ())
    if own := plain_id(shape):
        return own
    of_lines = not hint or is_line(hint) or thing_named(hint)[0] == "product"
    # The `order_line_id` of a line's tax or discount is the reference to its parent.
    names_thing = not of_lines and hinted_id(shape, hint)
    if names_thing and names_thing.kind != v.BARE:
        return Choice(names_thing.name)
    if line := _line(shape, of_lines or _is_traded(shape)):
        return Choice(line.name, Expect.ANY)
    if own := opaque_id(shape):
        return own
    if field := _product(shape, hint, of_lines) or _serial(shape):
        return Choice(field.name, Expect.CODED if field.kind == v.BARE else Expect.SET)
    for said in (("key",), ("code",), ("number",), ("external", "id"), *sorted(v.ORDINALS)):
        for field in shape.fields:
            if field.words == said and not field.plural:
                # A contact's `position` is a job title.
                return Choice(field.name, Expect.CODED if said == ("position",) else Expect.ANY)
    return None


def _is_traded(shape: Shape) -> bool:
    return "quantity" in shape.words


def _line(shape: Shape, is_a_line: bool) -> Field | None:
    documented = [shape.by_flat[flat] for flat in LINE_KEYS if flat in shape.by_flat]
    # A shipment's line has an id of its own and cites the order's line: the deeper document is its own.
    ids = sorted(shape.line_ids(), key=lambda field: (field.kind, -_document_depth(field)))
    numbers = sorted(shape.line_numbers(), key=lambda field: (-_document_depth(field), field.kind is None))
    if not is_a_line:
        ids, numbers = [], [field for field in numbers if field.kind == v.NUMBER and not document_depth(field.stem)]
    return next(iter([*documented, *ids, *numbers]), None)


def _document_depth(field: Field) -> int:
    return document_depth(field.stem) or 99  # A plain `line_id` is the line's own.


def _product(shape: Shape, hint: Words, of_lines: bool) -> Field | None:
    """What a line sells. Among a product's variants or images, `product_id` is the parent instead."""
    sold = _is_traded(shape) or (of_lines and (bool(hint) or "price" in shape.words))
    if not (sold or of_lines):
        return next((field for field in shape.identifiers if field.words == ("sku",)), None)
    ranked = [
        ((field.words[-1] != "sku", field.kind == v.ALIAS, field.family != "variant", *preference(field, shape)), field)
        for field in shape.identifiers
        if field.family in v.PRODUCTS and v.POINTERS.isdisjoint(field.stem)
        if field.words[-1] == "sku" or field.family == "variant" or (sold and thing_named(hint)[0] != "variant")
    ]
    documented = (shape.by_flat[flat] for flat in PRODUCT_KEYS if flat in shape.by_flat)
    bare = (field for field in shape.fields if sold and field.kind == v.BARE and field.family == "product")
    return only_best(ranked) or next(documented, None) or next(bare, None)


def _serial(shape: Shape) -> Field | None:
    """A tracking or serial number."""
    return next((field for field in shape.identifiers if field.kind == v.ALIAS and field.family != "booking"), None)
