"""The five columns of a target table."""

from sqlalchemy import Column, TableClause, Text

from errmgr.domain import origins
from errmgr.domain.problems import InvalidInput


def columns() -> list[Column[str]]:
    """New columns for one table: `Table("ledger", metadata, ..., *tracing.columns())`."""
    return [Column(name, Text) for name in origins.ORIGIN_COLUMNS.values()]


def missing_columns(table: TableClause) -> list[str]:
    """Letter case does not count: PostgreSQL folds names that were not quoted."""
    return origins.missing_columns(column.name for column in table.columns)


def require_columns(target: TableClause) -> dict[str, str]:
    """Returns the target's own key for each of the five, by its field of `origin`."""
    if missing := missing_columns(target):
        raise InvalidInput("target", f"the table {target.name} lacks the tracing columns {', '.join(missing)}")
    keys = {column.name.lower(): key for key, column in target.columns.items()}
    return {field: keys[name.lower()] for field, name in origins.ORIGIN_COLUMNS.items()}
