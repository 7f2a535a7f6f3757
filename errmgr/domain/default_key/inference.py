"""Works out which of the things that a record names is the record itself, from its field names alone."""

from collections import defaultdict

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.names import Field
from errmgr.domain.default_key.own_ids import only_best, preference
from errmgr.domain.default_key.shape import Shape

_NO_THING = (
    v.SORTING | v.LINE_WORDS | v.words("external legacy reference record entity object date time sequence email value")
)
# Things whose parts repeat their name and price.
_WHOLES = v.PRODUCTS | {"campaign", "ad-group", "ad", "keyword"}
_HEADER_CODES = v.words("currency status type state country carrier")
_OF_AN_EVENT = v.words("at date payload")
_FACTS = v.words("date time timestamp amount reason description text body")
_PRICED = v.words("book course asset plan track album movie room vehicle property")


def inferred_id(shape: Shape) -> Field | None:
    candidates = _candidates(shape)
    documents = [field for field in candidates if _depth(field) >= v.DOCUMENT]
    masters = [field for field in candidates if 0 <= _depth(field) < v.DOCUMENT]
    unknown = [field for field in candidates if field.depth is None]
    if masters and len(shape.fields) == 1:
        return masters[0]  # Two such records with one id are the same record.
    described = [field for field in unknown if shape.support(field)]
    if described:
        # Nothing tells how deep an unknown thing is, so it has to be described better than its rivals.
        best = _best_described(shape, [*described, *documents])
        if best is None or best.depth is None:
            rivals = [shape.support(field) for field in masters]
            return best if best and shape.support(best) >= max(rivals, default=0) and _stands_alone(shape) else None
    if documents:
        return _own_document(shape, documents, [field for field in unknown if field.stem[-1] not in v.OTHER_SYSTEMS])
    if masters:
        return _own_master(shape, masters, unknown)
    return unknown[0] if len(unknown) == 1 and shape.has(v.NAMING) and _stands_alone(shape) else None


def _depth(field: Field) -> int:
    return -1 if field.depth is None else field.depth


def _candidates(shape: Shape) -> list[Field]:
    """The best identifier of each thing that could be the record."""
    groups = defaultdict(list)
    for field in shape.fields:
        if field.kind is None or not field.stem or not v.POINTERS.isdisjoint(field.stem):
            continue
        head = field.stem[-1]
        if "address" in field.qualifiers or (head == "address" and not shape.has(v.TYPICAL["address"])):
            continue
        if (field.family is None or field.kind == v.CODE) and head in _NO_THING:
            continue
        if (field.kind == v.BARE or head in v.CONTEXT) and not shape.named_after(field):
            continue
        if field.kind == v.KEY and (*field.stem, "value") in shape.phrases:
            continue  # `setting_key` beside `setting_value` is a name.
        if field.kind == v.CODE and _depth(field) > 12 and not shape.named_after(field):
            continue  # `payment_code` and `transaction_code` are kinds of payment and transaction.
        groups[field.family or " ".join(field.stem)].append(((field.kind >= v.ALIAS, *preference(field, shape)), field))
    return [best for group in groups.values() if (best := only_best(group))]


def _best_described(shape: Shape, fields: list[Field]) -> Field | None:
    most = max(map(shape.support, fields))
    best = [field for field in fields if shape.support(field) == most]
    return best[0] if len(best) == 1 else None


def _stands_alone(shape: Shape) -> bool:
    return not (shape.has(v.PERIODS) or shape.has(v.DETAILS))


def _own_document(shape: Shape, documents: list[Field], unknown: list[Field]) -> Field | None:
    # An order may carry its tracking number, and a sales order its customer's purchase order.
    firm = [field for field in documents if field.kind not in (v.ALIAS, v.REFERENCE)]
    if any(map(shape.support, firm)) or (firm and shape.is_whole_document()):
        documents = firm
    deepest = max(map(_depth, documents))
    own = _best_described(shape, [field for field in documents if field.depth == deepest])
    if own is None:
        return None
    rival = max((field for field in documents if field is not own), key=shape.support, default=None)
    if rival is not None and shape.support(rival) > shape.support(own) + (own.kind in (v.ID, v.UUID)):
        # The other is the better described: this is either it, pointing forward, or a join of the two.
        if shape.support(own) or shape.support(rival) < 2:
            return None
        own = rival
    if own.family in v.WITH_LINES and _is_document_line(shape):
        return None
    if shape.has(v.DETAILS) and own.family not in ("event", "log", "entry", "activity", "transaction"):
        return None
    if shape.repeats(own) or (shape.has(v.PORTIONS) and not shape.is_whole_document()):
        return None
    return own if shape.named_after(own) or not _may_be_a_reference(shape, own, unknown) else None


def _may_be_a_reference(shape: Shape, own: Field, unknown: list[Field]) -> bool:
    """No field is named after the document, so any sign that the record is about something else counts."""
    joined = shape.families - {own.family, "customer", "vendor"}
    if "tag" in joined or (joined and shape.only_links()) or _describes_a_later_document(shape, own):
        return True
    if shape.holds_lines() and own.family in v.WITH_LINES and own.kind != v.REFERENCE:
        return any(field.kind in (v.ID, v.UUID) for field in unknown)
    if {("name",), ("value",)} <= shape.phrases:
        return True
    if own.family == "event" and not shape.has(v.MOMENTS | v.DETAILS) and shape.words.isdisjoint(_OF_AN_EVENT):
        return True
    if own.family == "purchase-order" and any(field.family == "customer" for field in shape.identifiers):
        return True
    if shape.support(own):
        return any(field.kind in (v.ID, v.UUID) for field in unknown)
    if own.kind == v.REFERENCE and not (own.family == "booking" or own.family == "ticket"):
        return True
    # A document's parties are described on it as a matter of course. Other things are not.
    parties = (own.family, "customer", "vendor", "seller", "company", "location", "patient", "employee", "account")
    others = (field for field in shape.identifiers if field.stem and field.family not in parties)
    described = any(shape.named_after(field) for field in others if field.stem[-1] not in _HEADER_CODES)
    return described or any(field.kind != v.CODE for field in unknown)


def _is_document_line(shape: Shape) -> bool:
    has_product = any(field.family in v.PRODUCTS for field in shape.identifiers)
    counts = any(said[0] == "quantity" or said == ("unit", "price") for said in shape.phrases)
    return has_product or counts or {("hour",), ("rate",)} <= shape.phrases


def _describes_a_later_document(shape: Shape, own: Field) -> bool:
    """`invoice_id` beside `payment_date` is one of the invoice's payments, which has no id of its own."""
    facts = (said[:-1] for said in shape.phrases if said[-1] in _FACTS)
    # A purchase order has an `order_date` of its own.
    return any(v.THINGS.get(thing, ("", 0))[1] > _depth(own) and thing != own.stem[-1:] for thing in facts)


def _is_another_code(field: Field, own: Field) -> bool:
    return field.kind == v.CODE and field.family != own.family and bool(field.stem) and field.stem[-1] not in v.SORTING


def _own_master(shape: Shape, masters: list[Field], unknown: list[Field]) -> Field | None:
    """A customer, product or the like is the record only if the record describes it and nothing that happened to it."""
    deepest = max(map(_depth, masters))
    own = _best_described(shape, masters) or _best_described(shape, [f for f in masters if f.depth == deepest])
    parts = [field for field in masters if field.depth == deepest and field.family in _WHOLES and shape.support(field)]
    if len(parts) == 1 and (own is None or own.family in _WHOLES):
        own = parts[0]
        masters = [field for field in masters if field is own or field.family not in _WHOLES]
    if own is None or not _stands_alone(shape) or shape.has(v.MOMENTS - {("year",)}):
        return None
    support = shape.support(own)
    if _depth(own) < deepest:
        # `{contact_id, name, account_id, account_name}`: the bare name belongs to the deeper thing.
        deeper = _best_described(shape, [field for field in masters if field.depth == deepest])
        if support < 2 and deeper is not None and shape.has(v.NAMING):
            own, support = deeper, shape.support(deeper) + 1
        elif support < 2:
            return None
    rivals = [field for field in masters if field is not own and _depth(field) >= 3]
    if any(shape.support(field) >= support for field in rivals if support):
        return None
    is_product = own.family in v.PRODUCTS
    named = shape.has(v.NAMING if own.family not in v.PEOPLE else v.NAMING - v.phrases("title description"))
    alone = all(field.family in v.PRODUCTS for field in shape.identifiers)
    sole_product = is_product and alone and own.kind != v.ALIAS and not shape.words.isdisjoint(v.STOCK)
    if is_product and not (alone or named or shape.named_after(own)):
        return None  # A price or cost beside a supplier or a shop is the price there.
    if not support and len(masters) > 1 and _depth(own) < 3 and own.family not in ("location", "department", "vendor"):
        return None
    if not support and _depth(own) == 0 and any(_is_another_code(field, own) for field in shape.identifiers):
        return None  # The name is more likely that of the thing with the code.
    if own.family not in v.PEOPLE and len(shape.fields) < 7 and not shape.words.isdisjoint(("locale", "language")):
        return None  # One translation of many.
    if not support and len(shape.identifiers) > 2 * (len(shape.fields) - len(shape.identifiers)):
        return None
    if not (support or named or sole_product) or (not support and any(field.kind == v.ID for field in unknown)):
        return None
    summed = not is_product and not shape.words.isdisjoint(("total", "amount"))
    if (summed or shape.has(v.MEASURES)) and support < 3:
        return None
    if own.family not in ("asset", "vehicle") and _describes_a_later_document(shape, own):
        return None
    if (shape.has(v.VERSIONED) and own.kind != v.KEY) or (own.kind == v.BARE and shape.has(v.ORGANIZATIONS)):
        return None
    if is_product:
        listed = not shape.families.isdisjoint(("price-list", "customer", "user")) or shape.has(v.PRICE_LISTS)
        return None if listed or shape.is_stock_level() or "component" in shape.words else own
    if shape.has(v.phrases("quantity price unit-price")) and own.family not in _PRICED:
        return None
    joined = any(field.family in v.CONTAINERS and not field.qualifiers for field in masters if field is not own)
    return None if joined and own.family in v.PEOPLE else own
