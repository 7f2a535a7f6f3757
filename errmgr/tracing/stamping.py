"""Fills in the tracing columns of rows on their way from an input store to a target."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Insert,
    Row,
    SelectBase,
    TableClause,
    Text,
    case,
    cast,
    func,
    insert,
    literal,
    null,
    select,
)

from errmgr.domain import data_sets
from errmgr.domain.data_sets import Store
from errmgr.domain.origins import ORIGIN_COLUMNS, ROW_IDENTITY
from errmgr.domain.problems import InvalidInput
from errmgr.tracing.columns import require_columns

_FIELDS = {name.lower(): field for field, name in ORIGIN_COLUMNS.items()}
_IDENTITY = ROW_IDENTITY.lower()


class Stamp:
    """One process that reads the store `origin` and writes to `target`.

    A row that already names the store that it was first read from keeps that store, row and column, all three: to
    mix them with this store's would point at a cell that does not exist. A row keeps its data set too. The generator
    is always this process. `data_set` is an expression, such as `'Budget 2027'` or `@Object[Budget].DataSet`.
    """

    def __init__(
        self,
        target: TableClause,
        *,
        generator: str,
        origin: str,
        data_set: str | None = None,
        stores: Iterable[Store] = (),
    ) -> None:
        self.target, self.generator, self.origin = target, generator, origin
        self.data_set = data_sets.resolve(data_set, stores, "data_set")
        self._keys = require_columns(target)
        self._others = {
            column.name.lower(): key for key, column in target.columns.items() if key not in self._keys.values()
        }

    def values(self, source: Mapping[Any, Any] | Row[*tuple[Any, ...]], column: str | None = None) -> dict[str, Any]:
        """The five columns of any row that is made from the row `source`, and from its `column` if that is given."""
        given = {str(name).lower(): value for name, value in _mapping(source).items() if value not in (None, "")}
        found = {field: str(given[name]) for name, field in _FIELDS.items() if name in given}
        if "originId" not in found:
            identity = str(given[_IDENTITY]) if _IDENTITY in given else None
            own = {"originId": self.origin, "originRowIdentity": identity, "originColumnId": column}
            found = {field: value for field, value in own.items() if value is not None} | found
        found["transGeneratorId"] = self.generator
        defaults = {"dataSetId": self.data_set}
        return {key: found.get(field, defaults.get(field)) for field, key in self._keys.items()}

    def rows(
        self, sources: Iterable[Mapping[Any, Any] | Row[*tuple[Any, ...]]], column: str | None = None
    ) -> list[dict[str, Any]]:
        """The rows with the five columns, ready for `conn.execute(insert(target), rows)`."""
        return [
            {key: value for name, value in _mapping(source).items() if (key := self._target_key(str(name)))}
            | self.values(source, column)
            for source in sources
        ]

    def insert_from(self, source: SelectBase | FromClause, column: str | None = None) -> Insert:
        """An INSERT … SELECT. The source's columns go to the target's of the same names."""
        rows = source.subquery() if isinstance(source, SelectBase) else source
        given = {each.name.lower(): each for each in rows.columns}

        def own(name: str) -> ColumnElement[Any]:
            return func.nullif(cast(given[name.lower()], Text), "") if name.lower() in given else cast(null(), Text)

        def kept(field: str, otherwise: ColumnElement[Any]) -> ColumnElement[Any]:
            return func.coalesce(own(ORIGIN_COLUMNS[field]), otherwise)

        first_read_here = own(ORIGIN_COLUMNS["originId"]).is_(None)
        stamped = {
            "transGeneratorId": literal(self.generator, Text),
            "originId": kept("originId", literal(self.origin, Text)),
            "originRowIdentity": kept("originRowIdentity", case((first_read_here, own(ROW_IDENTITY)))),
            "originColumnId": kept("originColumnId", case((first_read_here, literal(column, Text)))),
            "dataSetId": kept("dataSetId", literal(self.data_set, Text)),
        }
        values: dict[str, Any] = {key: each for each in rows.columns if (key := self._target_key(each.name))}
        values |= {self._keys[field]: value for field, value in stamped.items()}
        return insert(self.target).from_select(list(values), select(*values.values()).select_from(rows))

    def _target_key(self, name: str) -> str | None:
        """None for a column that is not copied. A source's identity is its own, and one row may spawn many."""
        if name.lower() in _FIELDS or name.lower() == _IDENTITY:
            return None
        if name.lower() not in self._others:
            raise InvalidInput("source", f"has the column {name}, which the table {self.target.name} lacks")
        return self._others[name.lower()]


def _mapping(row: Mapping[Any, Any] | Row[*tuple[Any, ...]]) -> Mapping[Any, Any]:
    return row._mapping if isinstance(row, Row) else row
