"""Resolves `@Object[NAME].DataSet` in the user's own SQL."""

import re
from collections.abc import Iterable

from sqlalchemy import TableClause, Text, TextClause, bindparam, text

from errmgr.domain import data_sets
from errmgr.domain.data_sets import REFERENCE, Store
from errmgr.domain.problems import InvalidInput
from errmgr.tracing.columns import require_columns

# What SQL does not read as SQL comes first, so that a reference inside a comment or a longer text is left alone.
_TOKENS = re.compile(
    rf"""--[^\n]* | /\*.*?\*/
    | (?<!\w)E'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+' | "(?:[^"]|"")*+"
    | (?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$
    | {REFERENCE} | (?P<slip>@Object\[[^\n]{{0,60}})""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def sql(statement: str, target: TableClause, stores: Iterable[Store]) -> TextClause:
    """The statement, with each reference as a bound value. `target` is the table that it writes to.

    Other parameters are written `:name`, as in SQLAlchemy's `text`.
    """
    require_columns(target)
    registered = list(stores)
    bound: dict[str, str | None] = {}

    def replace(token: re.Match[str]) -> str:
        if data_sets.referenced_name(token[0]) is not None:
            name = f"errmgr_data_set_{len(bound)}"
            bound[name] = data_sets.resolve(token[0], registered, "statement")
            return f"(:{name})"  # Without the brackets, a following ::cast would hide it from SQLAlchemy.
        if token["slip"] or token[0].lower().startswith("'@object["):
            raise InvalidInput("statement", f"{token[0]!r:.80} is not of the form @Object[NAME].DataSet")
        return token[0].replace(":", "\\:")

    resolved = text(_TOKENS.sub(replace, statement))
    return resolved.bindparams(*(bindparam(name, value, Text) for name, value in bound.items()))
