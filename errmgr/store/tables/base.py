"""The metadata, and the kinds of column and table that the schema is built from."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# In SQLite only INTEGER, which has 64 bits there, makes a primary key the row's own id.
Int = BigInteger().with_variant(Integer(), "sqlite")


def required(name: str, kind: Any, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *args, nullable=False, **options)


def counter(name: str) -> Column[Any]:
    return required(name, Int, server_default=text("0"))


def owner(name: str, table: str) -> Column[Any]:
    return required(name, Int, ForeignKey(f"{table}.id", ondelete="CASCADE"))


def numbered(name: str, *items: Any) -> Table:
    """A table whose ids are never used again, because they appear in links."""
    return Table(name, metadata, Column("id", Int, primary_key=True), *items, sqlite_autoincrement=True)


def partial(name: str, *columns: str, where: str, **options: Any) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where), **options)
