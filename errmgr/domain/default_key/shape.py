"""What a record's field names say about it, taken together."""

import re
from collections import Counter
from collections.abc import Iterable

from errmgr.domain.default_key import vocabulary as v
from errmgr.domain.default_key.names import LONGEST_NAME, Field, read_field, thing_named
from errmgr.domain.default_key.vocabulary import Words

# One origin row can spawn many rows, which all carry these.
_TRACING = v.words("systransgeneratorid sysoriginid sysoriginrowidentity sysorigincolumnid sysdatasetid")
_BOOKKEEPING = v.words("created updated update modified added at on by primary default active sort")
_TABLE_PREFIX = re.compile(r"[A-Za-z]{1,2}_")


class Shape:
    def __init__(self, names: Iterable[str]) -> None:
        # Sorted, so that no rule can come to depend on the order in which a producer writes fields.
        usable = sorted(name for name in names if isinstance(name, str) and len(name) <= LONGEST_NAME)
        prefix = _table_prefix(usable)
        fields = (read_field(name, prefix) for name in usable)
        self.fields = [field for field in fields if field.words and field.flat not in _TRACING]
        self.by_flat = {field.flat: field for field in reversed(self.fields)}
        self.phrases = {field.words for field in self.fields}
        self.words = {word for field in self.fields for word in field.words}
        self.identifiers = [field for field in self.fields if field.kind is not None and field.kind != v.BARE]
        self.families = {field.family for field in self.fields if field.kind is not None}
        self._described: Counter[Words | str] = Counter()
        for field in self.fields:
            if _describes(field):
                self._count_subjects(field.words)

    def _count_subjects(self, said: Words) -> None:
        starts = [said[:size] for size in range(1, min(len(said), 5))]
        self._described.update(starts)
        self._described.update({v.THINGS[start][0] for start in starts if start in v.THINGS})

    def has(self, phrases: frozenset[Words]) -> bool:
        return not self.phrases.isdisjoint(phrases)

    def named_after(self, field: Field) -> int:
        """How many fields start with the name of the field's thing, as `order_date` does for `order_id`."""
        count = max(self._described[field.stem], self._described[field.family or field.stem[-1:]])
        return max(count - 1, 0) if _describes(field) else count

    def support(self, field: Field) -> int:
        """How many fields describe the field's thing."""
        return self.named_after(field) + sum(phrase in self.phrases for phrase in v.TYPICAL.get(field.family or "", ()))

    def only_links(self) -> bool:
        """Nothing but identifiers and the times of the row, as in a table that joins two others."""
        rest = [field for field in self.fields if field.kind is None]
        if rest:
            return all(not _BOOKKEEPING.isdisjoint(field.words) for field in rest)
        return len(self.identifiers) == len(self.fields)

    def line_numbers(self) -> list[Field]:
        return [field for field in self.fields if _is_line_number(field)]

    def line_ids(self) -> list[Field]:
        return [field for field in self.identifiers if field.kind in (v.ID, v.UUID, v.KEY) and is_line(field.stem)]

    def holds_lines(self) -> bool:
        return any(field.plural and (is_line(field.words) or field.words == ("item",)) for field in self.fields)

    def is_whole_document(self) -> bool:
        return self.has(v.TOTALS) or self.holds_lines()

    def is_aggregate(self) -> bool:
        """Figures for a period, of which the thing that they measure has many rows."""
        measured = not self.words.isdisjoint(v.METRICS - {"count"})
        return (measured and (self.has(v.PERIODS) or ("date",) in self.phrases)) or "snapshot" in self.words

    def repeats(self, document: Field) -> bool:
        """Whether other rows have the same document number: a posting's legs, a payout's sales, another year's."""
        if document.family in ("transaction", "journal") and self.has(v.phrases("debit debit-amount")):
            return True
        if document.family == "payout" and not self.families.isdisjoint(("order", "transaction", "payment")):
            return True
        return document.kind in (v.NUMBER, v.BARE) and {("fiscal", "year"), ("company", "code")} <= self.phrases

    def is_stock_level(self) -> bool:
        placed = not self.families.isdisjoint(("location", "bin", "lot")) or ("location", "name") in self.phrases
        return placed and not self.words.isdisjoint(v.STOCK)


def is_line(said: Words) -> bool:
    """Whether the words name a line of a document: `line`, `invoice detail`, `order item`, but not `product line`."""
    if not said or not v.POINTERS.isdisjoint(said[:-1]):
        return False
    family, depth, _ = thing_named(said[:-1])
    of_document = depth is not None and depth >= v.DOCUMENT
    if said[-1] in ("item", "product", "position"):
        return of_document or said[-2:] == ("line", "item")
    return said[-1] in v.LINE_WORDS and (of_document or family is None)


def document_depth(said: Words) -> int | None:
    """The depth of the document that a line's name mentions, if it mentions one."""
    depths = (thing_named(said[:end])[1] or 0 for end in range(len(said), 0, -1))
    return next((depth for depth in depths if depth >= v.DOCUMENT), None)


def _describes(field: Field) -> bool:
    """`order_status_code` says as much about an order as `order_status` does."""
    return field.kind is None or (bool(field.stem) and field.stem[-1] in v.SORTING)


def _is_line_number(field: Field) -> bool:
    if field.plural or "address" in field.words or field.words[-1] == "sku":
        return False
    counts = field.kind in (None, v.NUMBER, v.BARE) and is_line(field.stem) and field.words[-1] != "detail"
    return counts or field.words in v.LINE_NUMBERS or field.words[-2:] == ("sequence", "number")


def _table_prefix(names: list[str]) -> str:
    """The `o_` of `o_orderkey`, `o_custkey`, `o_totalprice`."""
    match = _TABLE_PREFIX.match(names[0]) if len(names) > 2 else None
    return match[0] if match and all(name.startswith(match[0]) for name in names) else ""
