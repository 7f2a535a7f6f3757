"""Reads a field name or a hint as words, whatever its case, separators, abbreviations and plurals."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.vocabulary import Words

# No system names an identifier at this length, and the limit keeps the work on each name constant.
LONGEST_NAME = 100

_TOKEN = re.compile(r"(?:UU|GU)?IDs?(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_A-Za-z]+")
_ENDINGS = (
    "uuid",
    "guid",
    "id",
    "number",
    "nummer",
    "num",
    "nbr",
    "nr",
    "code",
    "key",
    "name",
    "date",
    "status",
    "type",
)
_ORDINARY_ID = re.compile(r"(?:pa|val|vo|gr|br|qu|sol|flu|rap|hum|dro|ac|lip|cov|ram|^[abdklmr]|^sa|^la)id$")
_SHORT_PIECES = v.words("id no nr cd dt nm po so ad to by on at of is gl")
_PREFIXES = {"id": v.ID, "pk": v.ID, "cod": v.CODE, "codigo": v.CODE, "numero": v.NUMBER}


@dataclass(frozen=True, slots=True)
class Field:
    """`parent_orderNo` has the stem (parent, order), the kind NUMBER, the family order and the qualifiers (parent,)."""

    name: str
    flat: str
    words: Words
    plural: bool
    stem: Words
    kind: int | None  # None unless the name is that of an identifier.
    family: str | None
    depth: int | None
    qualifiers: Words


@lru_cache(maxsize=8192)
def read_field(name: str, table_prefix: str = "") -> Field:
    parts = tokens(name.removesuffix("__c")[len(table_prefix) :])
    said = _words(parts)
    stem, kind = _split_identifier(parts, said)
    family, depth, qualifiers = thing_named(stem)
    if kind is None and family is not None and not qualifiers:
        kind = v.BARE
    plural = bool(parts) and parts[-1] != _singular(parts[-1])
    if plural or said[:1] in (("is",), ("has",)):  # `order_ids` and `has_sku` identify nothing.
        kind = None
    return Field(name, flatten(name), said, plural, stem, kind, family, depth, qualifiers)


def read_hint(hint: str | None) -> Words:
    """The type that a hint names: `dbo.SalesOrders (export)` is (sale, order)."""
    said = _words(tokens(re.sub(r"\(.*?\)|__c$|\.(?:csv|json|xlsx?|txt|xml)$", " ", (hint or "")[-LONGEST_NAME:])))
    kept = [word for word in said if word not in v.HINT_NOISE and not word.isdigit()]
    # A "cost code" is a cost, and an "order document" an order.
    if len(kept) > 1 and (kept[-1] in v.SUFFIXES or kept[-1] in v.HINT_TAILS or kept[-1] == "detail"):
        rest = tuple(kept[:-1])
        # But an "order detail" is a line, and a "price list" no price.
        is_same = rest in v.THINGS and (kept[-1] != "detail" or v.THINGS[rest][1] < v.DOCUMENT)
        if kept[-1] in v.SUFFIXES or is_same:
            return rest
    return tuple(kept)


def thing_named(stem: Words) -> tuple[str | None, int | None, Words]:
    """The family and depth of the known thing that the words end with, and the words before it."""
    for size in (2, 1):
        if len(stem) >= size and stem[-size:] in v.THINGS:
            return *v.THINGS[stem[-size:]], stem[:-size]
    return None, None, stem[:-1]


def flatten(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def tokens(name: str) -> list[str]:
    if not name.isascii():
        name = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return [token.lower() for token in _TOKEN.findall(name.replace("#", " number "))]


def _split_identifier(parts: list[str], said: Words) -> tuple[Words, int | None]:
    if said[-2:] in (("sku", "id"), ("sku", "code"), ("sku", "number")):
        said = said[:-1]
    for size in (2, 1):
        if said[-size:] in v.STANDARD_IDS:
            thing, kind = v.STANDARD_IDS[said[-size:]]
            before = said[:-size]
            return (before if thing_named(before)[0] in (thing, "variant") else (*before, thing)), kind
    if said and said[-1] in v.SUFFIXES:
        stem, kind = said[:-1], v.SUFFIXES[said[-1]]
        # `order_reference_number` and `OrderInternalId` are about the order.
        while len(stem) > 1 and stem[-1] in ("internal", "unique", "reference", "header", "record", "row", "master"):
            stem = stem[:-1]
        return (said, None) if kind == v.NUMBER and stem and stem[-1] in v.REPEATING else (stem, kind)
    if len(said) > 1 and parts[0] in _PREFIXES and said[1] not in v.SORTING:
        return said[1:], _PREFIXES[parts[0]]
    return said, None


def _words(parts: list[str]) -> Words:
    return tuple(word for part in parts for piece in _pieces(part) for word in _spelled_out(piece))


def _spelled_out(piece: str) -> Words:
    one = _singular(piece)
    return v.LONG_FORMS.get(piece) or v.LONG_FORMS.get(one) or (one,)


def _singular(word: str) -> str:
    if len(word) < 3 or word in v.KNOWN or word in v.LONG_FORMS or word[-1] != "s" or word.endswith(("ss", "sis")):
        return word
    if word[:-1] in v.KNOWN:
        return word[:-1]
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word if word.endswith("us") or word == "has" else word[:-1]


def _is_word(piece: str) -> bool:
    return any(form in v.KNOWN or form in v.LONG_FORMS for form in (piece, _singular(piece)))


@lru_cache(maxsize=8192)
def _pieces(token: str) -> Words:
    """Takes a run-together name such as `salesorderid` apart, into as few known words as will do."""
    if len(token) < 4 or len(token) > 40 or _is_word(token):
        return (token,)
    splits: dict[int, Words] = {0: ()}
    for start in range(len(token)):
        if start not in splits:
            continue
        for end in range(start + 2, min(start + 15, len(token)) + 1):
            piece = token[start:end]
            fits = piece in _SHORT_PIECES if len(piece) == 2 else _is_word(piece)
            if fits and (end not in splits or len(splits[end]) > len(splits[start]) + 1):
                splits[end] = (*splits[start], piece)
    if len(token) in splits:
        return splits[len(token)]
    for ending in _ENDINGS:
        if token.endswith(ending) and len(token) > len(ending) + 2 and not _ORDINARY_ID.search(token):
            return token[: -len(ending)], ending
    return (token,)
