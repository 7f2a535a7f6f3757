"""Creates and migrates the database."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from errmgr.domain.problems import Problem
from errmgr.store import search_index
from errmgr.store.database import Database, lock_until_commit

MIGRATIONS = Path(__file__).with_name("migrations")


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_revision(conn: Connection) -> str | None:
    if not inspect(conn).has_table("alembic_version"):
        return None
    return conn.execute(text("SELECT version_num FROM alembic_version")).scalar()


def migrate(database: Database) -> None:
    """Processes that start together take turns, and all but the first find nothing to do."""
    known = revisions()
    with database.read() as conn:
        stored = stored_revision(conn)
    if stored == known[-1]:
        return
    if stored is not None and stored not in known:
        raise Problem(f"The database has format {stored}, and this errmgr knows only up to {known[-1]}. Upgrade it.")
    with database.write() as conn:
        lock_until_commit(conn, "migrate")
        search_index.drop(conn)  # No revision has to know of it, and workers build it anew.
        upgrade(conn, "head")


def upgrade(conn: Connection, revision: str) -> None:
    # Alembic takes a good part of a second to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
