"""Chooses the key field of a record. The rules run from the surest to the least sure."""

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.inference import inferred_id
from errmgr.domain.default_key.names import LONGEST_NAME, Field, flatten, read_hint, thing_named
from errmgr.domain.default_key.own_ids import hinted_id, only_best, opaque_id, plain_id, preference
from errmgr.domain.default_key.shape import Shape, document_depth, is_line
from errmgr.domain.default_key.systems import documented_keys, recognised_keys
from errmgr.domain.default_key.values import Choice, Expect
from errmgr.domain.default_key.vocabulary import Words


def choose_for_record(shape: Shape, application: str | None, record_type: str | None) -> Choice | None:
    if "pbrowidentity" in shape.by_flat:
        return Choice(shape.by_flat["pbrowidentity"].name, Expect.ANY)
    hint = read_hint(record_type)
    documented = documented_keys(application, hint)
    if hint[-1:] == ("report",) and hint not in v.THINGS and hint[:-1] in ((), *v.THINGS) and _lists_things(shape):
        hint = hint[:-1]
    recognised = recognised_keys(shape)
    if () in (documented, recognised):
        return None
    for key in (*(documented or ()), *(recognised or ())):
        if key in shape.by_flat:
            return Choice(shape.by_flat[key].name, Expect.ANY if key == "id" else Expect.SET)
    field = hinted_id(shape, hint) if hint and not is_line(hint) else None
    own = plain_id(shape, generic=field is None or field.kind not in (v.ID, v.UUID))
    if own is not None:
        return None if _is_report_row(shape) else own
    if is_line(hint):
        return _line_id(shape, hint) or opaque_id(shape)
    if field is not None:
        return (
            _unless_line(shape, field) if _is_one_row_each(shape, field) and not _is_link(shape, field, hint) else None
        )
    return opaque_id(shape) or _system_id(shape, application) or _unhinted(shape, hint)


def _system_id(shape: Shape, application: str | None) -> Choice | None:
    """An id named after the system, as `braze_id` is, where no thing of the record has a better claim."""
    field = shape.by_flat.get(flatten((application or "")[:LONGEST_NAME]) + "id")
    if field is None or not field.stem or field.family:
        return None
    if shape.is_aggregate() or shape.line_numbers() or shape.has(v.DETAILS):
        return None
    return None if inferred_id(shape) not in (None, field) else Choice(field.name)


def _is_report_row(shape: Shape) -> bool:
    """Advertising reports repeat the campaign's `id` for each day."""
    return shape.is_aggregate() and {"impression", "click"} <= shape.words


def _lists_things(shape: Shape) -> bool:
    """Whether a report has a row for each thing, not figures about it."""
    return shape.words.isdisjoint(v.METRICS) and not shape.has(v.PERIODS | v.MOMENTS)


def _line_id(shape: Shape, hint: Words) -> Choice | None:
    # An invoice's line cites the order's line, which several invoices may bill.
    named = [field.depth or 0 for field in shape.identifiers if field.family in v.WITH_LINES]
    deepest = document_depth(hint) or max(named, default=0)
    own = (field for field in shape.line_ids() if (document_depth(field.stem) or deepest) >= deepest)
    field = only_best(((field.kind or 0, *preference(field, shape)), field) for field in own)
    if field is None:
        return None
    # Many systems count a document's lines from 1 and call that an id, unless they have a line number as well.
    return Choice(field.name, Expect.SET if shape.line_numbers() else Expect.LARGE)


def _is_one_row_each(shape: Shape, field: Field) -> bool:
    """Whether a thing that the hint names has just one such row."""
    if field.depth is not None and field.depth >= v.DOCUMENT:
        sells = "quantity" in shape.words and any(other.family in v.PRODUCTS for other in shape.identifiers)
        is_line_row = field.family in v.WITH_LINES and (shape.line_ids() or (sells and field.family != "return"))
        return not is_line_row and not shape.repeats(field)
    if field.family in v.PRODUCTS and field.kind != v.ID and shape.is_stock_level() and not shape.support(field):
        return False
    if field.family in v.PRODUCTS and any(other.family in v.WITH_LINES for other in shape.identifiers):
        return False  # An "item" that cites an order is one of its lines.
    parts = v.PARTS.get(field.family or "", ()) if field.words[-1] != "sku" else ()
    if any(other.family in parts and not other.qualifiers and other.kind == v.ID for other in shape.identifiers):
        return False
    if shape.has(v.SUPERSEDED) and field.kind != v.KEY and field.depth is not None:
        return False
    return field.depth is None or not shape.is_aggregate()


def _is_link(shape: Shape, field: Field, hint: Words) -> bool:
    """A "user role" with `user_id` and `role_id` joins the two, but a "customer address" is an address."""
    before = hint[: -len(field.stem)]
    families = {v.THINGS[word,][0] for word in before if (word,) in v.THINGS} - {field.family}
    others = [other for other in shape.identifiers if other.family in families or (before and other.stem == before)]
    if not others:
        return False
    if field.depth is not None and field.depth >= v.DOCUMENT:
        # An "order discount" cites a discount that other orders use too.
        return any((other.depth or 0) > field.depth for other in others)
    if shape.only_links() or field.family == "product" or (field.kind == v.CODE and field.stem[-1] in v.SORTING):
        return True
    if field.depth is None and field.kind in (v.KEY, v.CODE):
        return True  # The `setting_key` of a "user setting" repeats for each user.
    if field.family in v.PEOPLE:
        return not families.isdisjoint(v.CONTAINERS | {"team", "role"}) or not shape.support(field)
    # A product's category has the product's id beside it only where the two are joined.
    limit = 2 if families & v.PRODUCTS else 1
    depth = field.depth
    return depth is not None and depth <= limit and any((other.depth or 0) > depth for other in others)


def _unless_line(shape: Shape, field: Field) -> Choice:
    expect = Expect.CODED if field.kind == v.BARE else Expect.SET
    # `package_no` 1 beside a shipment's id counts within the shipment.
    if field.kind == v.NUMBER and any(_may_hold(other, field) for other in shape.identifiers):
        expect = Expect.LARGE
    # A refund or an event may cite a line and still have an id of its own.
    has_lines = field.family in v.WITH_LINES or field.family == "journal" or field.kind not in (v.ID, v.UUID)
    numbers = shape.line_numbers() if has_lines or field.family == "transaction" else []
    return Choice(field.name, expect, tuple(number.name for number in numbers))


def _may_hold(other: Field, field: Field) -> bool:
    if other.family == field.family or other.depth is None:
        return False
    return other.depth >= v.DOCUMENT or (field.depth or 0) < v.DOCUMENT


def _unhinted(shape: Shape, hint: Words) -> Choice | None:
    """No field names the hinted type, if there is a hint at all."""
    if hint and hint[-1] in v.HINT_COMPOSITE and hint[-1] not in ("inventory", "stock", "price"):
        return None
    field = inferred_id(shape)
    if shape.line_ids() and not (field and field.depth and field.depth > 17):
        return None if hint and thing_named(hint)[0] and hint[-1] != "item" else _line_id(shape, ())
    if field is not None and hint and not _suits(shape, field, hint):
        field = None
    if shape.is_aggregate() and not (field and field.depth and field.depth >= v.DOCUMENT):
        return None
    generic = _generic_id(shape, hint)
    contested = generic is not None or shape.has(v.phrases("code number key"))
    if field is not None and (not contested or shape.named_after(field)):
        return _unless_line(shape, field)
    # `{number, order_id}` may be an invoice or an order, and only a hint tells which.
    if field is not None and not hint:
        return _unless_line(shape, field) if (field.depth or 0) < v.DOCUMENT and field.kind == v.ID else None
    return generic


def _suits(shape: Shape, field: Field, hint: Words) -> bool:
    """Whether the inferred thing can be what the hint calls by another name."""
    family, depth, _ = thing_named(hint)
    if hint[-1] in ("inventory", "stock", "price"):
        return field.family in v.PRODUCTS
    if field.stem[-1] in hint[:-1] or any(v.THINGS.get((word,), ("",))[0] == field.family for word in hint[:-1]):
        return False  # An "order fee" refers to its order.
    is_document = (field.depth or 0) >= v.DOCUMENT
    is_generic = field.depth is None or field.family in v.ANY_DOCUMENT
    if depth is None:
        return is_generic or shape.support(field) >= 2 - is_document
    if depth >= v.DOCUMENT:
        return is_generic or ((field.depth or 0) >= depth and shape.named_after(field) > 0)
    alike = {family, field.family} <= v.PEOPLE or field.depth is None or field.depth >= depth - 1
    return alike and not is_document and family != "address"


def _generic_id(shape: Shape, hint: Words) -> Choice | None:
    """A bare `number`, `code` or `key`, which is the record's own unless it counts within something else."""
    if shape.line_numbers() or shape.has(v.DETAILS) or shape.has(v.PERIODS) or shape.is_stock_level():
        return None
    found = {field.words: field.name for field in shape.identifiers}
    family, _, qualifiers = thing_named(hint)
    known = family is not None
    parents = [field for field in shape.identifiers if field.stem and field.kind in (v.ID, v.UUID, v.KEY)]
    named = shape.has(v.NAMING)
    if ("key",) in found and ("value",) not in shape.phrases and (named or not parents):
        return Choice(found["key",], Expect.SET if named and not parents else Expect.CODED)
    if ("number",) in found and shape.words.isdisjoint(("street", "extension", "expiry", "cvv")):
        is_phone = "phone" in hint or (not known and len(shape.fields) < 5 and not named)
        return None if is_phone else Choice(found["number",], Expect.LARGE)
    is_listed = (known or not parents) if named else (known and not qualifiers)
    if ("code",) in found and "message" not in shape.words and is_listed:
        return Choice(found["code",])
    if "slug" in shape.by_flat and named and not shape.identifiers:
        return Choice(shape.by_flat["slug"].name)
    if ("external", "id") in found:
        return Choice(found["external", "id"])
    for said in (("reference", "number"), ("reference", "id"), ("reference",)):
        if said in found and known and not parents:
            return Choice(found[said], Expect.CODED)
    if hint[-1:] in (("subscriber",), ("user",)) and not parents:
        emails = (field.name for field in shape.fields if field.words in (("email",), ("email", "address")))
        return next(map(Choice, emails), None)
    return None
