"""Stores, and the expressions that name a data set."""

import re
from collections.abc import Iterable
from typing import Literal

from errmgr.domain.problems import InvalidInput
from errmgr.domain.shapes import Shape

REFERENCE = r"@Object\[(?P<name>[^\]]*)\]\.DataSet\b"

_REFERENCE = re.compile(rf"""(?P<quote>['"]?){REFERENCE}(?P=quote)""", re.IGNORECASE)
_LITERAL = re.compile(r"'((?:[^']|'')*+)'")


class StoreSettings(Shape):
    kind: Literal["input", "target"]
    data_set: str | None = None
    """The data set's name as it is, with no quotes."""
    workflow: str | None = None


class Store(StoreSettings, kw_only=True):
    name: str


def referenced_name(expression: str) -> str | None:
    """The NAME of `@Object[NAME].DataSet`, quoted or not. None for anything else."""
    found = _REFERENCE.fullmatch(expression.strip())
    if found is None:
        return None
    name = (found["name"].replace("''", "'") if found["quote"] == "'" else found["name"]).strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"" else name


def resolve(expression: str | None, stores: Iterable[Store], field: str = "export.dataSet") -> str | None:
    """The data set that an expression stands for. None where there is no expression."""
    if not expression or expression.isspace():
        return None
    if (name := referenced_name(expression)) is not None:
        return _data_set_of(name, stores, field)
    literal = _LITERAL.fullmatch(expression.strip())
    # A quoted reference with a slip in it would otherwise pass for the name of a data set.
    if literal is None or literal[1].lstrip().lower().startswith("@object["):
        forms = "a single-quoted literal, such as 'Budget 2027', nor @Object[NAME].DataSet"
        raise InvalidInput(field, f"{expression!r:.80} is neither {forms}")
    if not literal[1].strip():
        raise InvalidInput(field, "is an empty literal. Name a data set, or leave it out.")
    return literal[1].replace("''", "'")


def _data_set_of(name: str, stores: Iterable[Store], field: str) -> str:
    named = [store for store in stores if name in (store.name, store.workflow)]
    if not named:
        raise InvalidInput(field, f"{name!r:.220} is not a registered store, nor the workflow of one")
    data_sets = sorted({store.data_set for store in named if store.data_set})
    if not data_sets:
        raise InvalidInput(field, f"{name!r} has no data set. Give its store one.")
    if len(data_sets) > 1:
        listed = ", ".join(map(repr, data_sets[:5]))
        raise InvalidInput(field, f"{name!r} has several data sets ({listed}). Name one store, or use a literal.")
    return data_sets[0]
