"""Identifiers whose names say that they are the record's own, and those that a hint names."""

from collections.abc import Iterable
from dataclasses import replace

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.names import Field, thing_named
from errmgr.domain.default_key.shape import Shape
from errmgr.domain.default_key.values import Choice, Expect
from errmgr.domain.default_key.vocabulary import Words

_PLAIN = ("id", "sysid", "internalid", "recid", "rowid", "uniqueid", "uniquekey", "pk", "primarykey", "uuid", "guid")
_GENERIC = (
    "recordid",
    "encodedkey",
    "udid",
    "entityid",
    "objectid",
    "hsobjectid",
    "systemid",
    "rowguid",
    "rowuuid",
    "globalid",
    "identifier",
    "recordkey",
)
# Short, these are as often a user, session or group id.
_IF_OPAQUE = ("uid", "sid", "gid", "oid", "arn", "urn", "resourcename")
_POLYMORPHIC = {
    "entityid": ("entitytype", "entityname"),
    "objectid": ("objecttype", "tablename"),
    "recordid": ("tablename", "table", "entitytype", "objecttype"),
}
_SORT_KEYS = ("sk", "sortkey", "rangekey")


def plain_id(shape: Shape, generic: bool = True) -> Choice | None:
    """`id` and the other names that mention no thing. The generic ones, such as `object_id`, can be references."""
    for field in shape.fields:
        if field.name == "_id":
            return Choice(field.name, Expect.ANY)
    is_link = len(shape.fields) < 5 and sum(field.kind == v.ID for field in shape.identifiers) > 1
    # The `object_id` of an event or a log entry is the thing that it tells of.
    is_report = any(field.family in ("event", "log") and field.kind == v.ID for field in shape.identifiers)
    for flat in (*_PLAIN, *(_GENERIC if generic and not (is_link or is_report) else ())):
        # `$id` numbers the objects of one JSON document.
        found = [field.name for field in shape.fields if field.flat == flat and field.name != "$id"]
        if flat == "pk" and any(name in shape.by_flat for name in _SORT_KEYS):
            continue
        # `entity_type` with `entity_id` points at a record of any type.
        if found and not any(name in shape.by_flat for name in _POLYMORPHIC.get(flat, ())):
            return Choice(min(found, key=lambda name: (len(name), name.swapcase())), Expect.ANY)
    return None


def opaque_id(shape: Shape) -> Choice | None:
    found = (shape.by_flat[flat].name for flat in _IF_OPAQUE if flat in shape.by_flat)
    return next((Choice(name, Expect.OPAQUE) for name in found), None)


def hinted_id(shape: Shape, hint: Words) -> Field | None:
    """The identifier of the thing that the hint names."""
    family = thing_named(hint)[0]
    ranked = []
    for field in shape.fields:
        if field.kind is None and field.words == hint and not field.plural:
            field = replace(field, kind=v.BARE)
        # A "default dimension" is not the `dimension_id` that it points at, nor an order its `parent_order_id`.
        if field.kind is None or not field.stem or _points_elsewhere(field.stem, hint):
            continue
        fit = _fit(field, hint, family)
        # A field named only for its thing is most often a name or a count, unless others are named after it.
        if fit is not None and (field.kind != v.BARE or shape.named_after(field)):
            ranked.append(((field.kind >= v.ALIAS, fit, *preference(field, shape)), field))
    return only_best(ranked)


def _points_elsewhere(stem: Words, hint: Words) -> bool:
    cites = {"default", "linked", "related"}.intersection(hint).difference(stem)
    return bool(cites or v.POINTERS.intersection(stem).difference(hint))


def preference(field: Field, shape: Shape) -> tuple[int, ...]:
    """Orders the identifiers of one thing, the best first."""
    # `vendor_invoice_number` and `external_order_id` are someone else's numbers for it.
    borrowed = sum((word,) in v.THINGS or word in ("external", "legacy", "alternate") for word in field.qualifiers)
    # A table that keeps versions repeats the id, and tells its rows apart by a surrogate key.
    surrogate = field.kind == v.KEY and shape.has(v.VERSIONED)
    return borrowed, -1 if surrogate else field.kind or 0, len(field.qualifiers), field.words != ("sku",)


def only_best(ranked: Iterable[tuple[tuple[int, ...], Field]]) -> Field | None:
    """The field of the lowest rank. None if two things tie, as the two teams of a match do."""
    pairs = list(ranked)
    lowest = min((rank for rank, _ in pairs), default=None)
    best = [field for rank, field in pairs if rank == lowest]
    return best[0] if len({field.qualifiers for field in best}) == 1 else None


def _fit(field: Field, hint: Words, family: str | None) -> int | None:
    stem = field.stem
    if "".join(stem) == "".join(hint):
        return 0
    if stem[:-1] == hint and stem[-1] in ("profile", "request"):  # Hints lose these last words.
        return 2
    if field.family is not None and family is not None:
        if field.family == family:
            return 0 if hint[-len(stem) :] == stem or stem[-len(hint) :] == hint else 1
        # A purchase order may call itself an order, but an order's purchase order number is a reference.
        if hint[-len(stem) :] == stem:
            return 1
        return 2 if _stands_in(field, family) else None
    if hint[-len(stem) :] == stem or stem[-len(hint) :] == hint:
        return 1
    return 2 if len(stem) == 1 and _abbreviates(stem[0], hint) else None


def _stands_in(field: Field, family: str) -> bool:
    """Whether things of the family often go by this identifier of another."""
    if family in v.PRODUCTS:
        return field.words[-1] == "sku" or (family == "product" and field.family == "listing")
    if family == "customer":
        return field.stem == ("account",) and field.kind in (v.NUMBER, v.CODE)
    return family in v.WITH_LINES and field.stem == ("document",)


def _abbreviates(short: str, hint: Words) -> bool:
    if short in v.KNOWN or len(short) < 2:
        return False
    if short == "".join(word[0] for word in hint):
        return True
    letters = iter(hint[-1])
    return len(short) > 2 and short[0] == hint[-1][0] and all(letter in letters for letter in short)
