"""Reads the columns of a table in a user's database, and changes nothing there."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import URL, Inspector, NullPool, create_engine, exc, inspect, make_url

from errmgr.domain.problems import InvalidInput

_CONNECT_SECONDS = 10


def column_names(database_url: str, table: str) -> list[str]:
    try:
        with create_engine(_address(database_url), poolclass=NullPool).connect() as conn:
            inspector = inspect(conn)
            schema, name = _locate(inspector, table)
            return [column["name"] for column in inspector.get_columns(name, schema)]
    except ImportError:
        raise InvalidInput("DATABASE_URL", "needs the driver. Install errmgr's extra `postgres`.") from None
    except exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().splitlines()[0]
        raise InvalidInput("DATABASE_URL", f"the database cannot be read: {cause}") from None


def _address(url: str) -> URL:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise InvalidInput("DATABASE_URL", "is not a URL such as sqlite:///FILE or postgresql://user@host/db") from None
    if address.get_backend_name() in ("postgres", "postgresql"):
        query = {"connect_timeout": str(_CONNECT_SECONDS), **address.query}
        return address.set(drivername="postgresql+psycopg", query=query)
    if address.get_backend_name() != "sqlite":
        raise InvalidInput("DATABASE_URL", f"must be a sqlite:// or postgresql:// URL, not {address.drivername}://")
    # SQLite would create the file.
    if "uri" not in address.query and not Path(address.database or "").is_file():
        raise InvalidInput("DATABASE_URL", f"there is no file {address.database or ''!r}")
    return address.set(drivername="sqlite")


def _locate(inspector: Inspector, table: str) -> tuple[str | None, str]:
    places: list[tuple[str | None, str]] = [(None, table)]
    prefix, dot, rest = table.partition(".")
    if dot and (found := _meant(prefix, inspector.get_schema_names())):
        places.append((found, rest))
    for schema, name in places:
        if found := _meant(name, [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]):
            return schema, found
    raise InvalidInput("TABLE", f"the database has no table named {table!r}")


def _meant(typed: str, names: Sequence[str]) -> str | None:
    """The name as it was typed, or else the only one that differs from it in letter case alone."""
    name = typed if typed in names else typed.strip('"')
    alike = [name] if name in names else [other for other in names if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None
