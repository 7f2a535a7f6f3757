"""Backs the whole store up while it runs, and restores it, to either database."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from sqlalchemy import Connection, Table, exc

from errmgr.config import Config
from errmgr.domain.problems import InvalidInput, Problem
from errmgr.services.context import system_clock
from errmgr.services.heartbeats import key_print, release
from errmgr.store import backup_file, schema, snapshots
from errmgr.store.backup_file import Header
from errmgr.store.database import Database, lock_until_commit
from errmgr.store.sql import all_rows, insert_rows, refresh_statistics


class Restored(NamedTuple):
    rows: int
    made_at: int
    same_key: bool


def existing_database(config: Config) -> Database | None:
    """As it is: neither created nor migrated. None where the embedded one has not been made yet."""
    embedded = config.data_dir / "errmgr.db"
    if config.database_url or (embedded.exists() and embedded.stat().st_size):
        return Database(config.database())
    return None


def back_up(config: Config, file: IO[bytes]) -> int:
    """Writes one snapshot, in the format that the database has. Returns the number of rows."""
    database = existing_database(config)
    if database is None:
        raise Problem(f"There is no database in {config.data_dir}. Check ERRMGR_DATA_DIR and ERRMGR_DATABASE_URL.")
    with closing(database), _explained("The database cannot be read"), database.read() as conn:
        revision = schema.stored_revision(conn)
        if revision is None:
            raise Problem("The database holds nothing of errmgr's. Check ERRMGR_DATA_DIR and ERRMGR_DATABASE_URL.")
        _require_known(revision, "The database", "Back it up with the newer errmgr.")
        tables = [table for table in snapshots.tables_of(conn, revision) if table.name not in snapshots.NOT_BACKED_UP]
        columns = {str(table.name): [str(column.name) for column in table.c] for table in tables}
        header = Header(
            revision, release(), system_clock(), key_print(config), columns, snapshots.last_ids(conn, tables)
        )
        return backup_file.write(file, header, ((str(table.name), all_rows(conn, table)) for table in tables))


def back_up_to(config: Config, path: Path) -> int:
    """The file appears only when it is whole and on disk, and only its owner can read it."""
    if path.exists() and not _may_replace(path):
        raise InvalidInput(str(path), "exists and is not an errmgr backup, so it was left alone. Name another file.")
    if not path.parent.is_dir():
        raise InvalidInput(str(path.parent), "is not a folder")
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".errmgr-backup-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            rows = back_up(config, file)
            file.flush()
            os.fsync(handle)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return rows


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # An empty one may be what `mktemp` made. SQLite's own files are empty at times, too.
        return backup_file.looks_like_one(file) or not (path.stat().st_size or path.name.startswith("errmgr.db"))


def restore(config: Config, file: IO[bytes], *, replace: bool = False) -> Restored:
    """One transaction, so running processes see the old store until they see the whole new one."""
    header, frames = backup_file.read(file)
    for _ in frames:
        pass
    _require_known(header.revision, f"This backup, made by errmgr {header.release!r:.40},", "Upgrade errmgr first.")

    with closing(Database(config.database())) as database, _explained("Nothing was restored"), database.write() as conn:
        lock_until_commit(conn, "migrate")
        stored = schema.stored_revision(conn)
        _require_known(stored, "The database", "Restore into a new, empty one.")
        tables, rebuilt = snapshots.tables_of(conn, stored), stored != header.revision
        snapshots.keep_others_out(conn, tables, readers_too=rebuilt)
        had_data = snapshots.has_data(conn, tables)
        if had_data and not replace:
            raise Problem("The database has data. To delete all of it and put the backup in its place, add --replace.")
        last_ids, counters = snapshots.last_ids(conn, tables), snapshots.counters(conn, tables)
        for name, last in header.last_ids.items():
            last_ids[name] = max(last, last_ids.get(name, 0))

        if rebuilt:
            snapshots.drop(conn, tables)
            schema.upgrade(conn, header.revision)
            tables = snapshots.tables_of(conn, header.revision)
        snapshots.empty(conn, tables)
        rows = _load(conn, tables, file)
        # Before migrating, which may add rows, and after it, for the tables that it has added.
        snapshots.move_ids_past(conn, tables, last_ids)
        if header.revision != (newest := schema.revisions()[-1]):
            schema.upgrade(conn, newest)
            tables = snapshots.tables_of(conn, newest)
            snapshots.move_ids_past(conn, tables, last_ids)
        snapshots.move_counters_past(conn, tables, counters)
        if had_data:
            snapshots.renumber_inbox(conn, last_ids.get("inbox", 0))
            snapshots.outdate_lists(conn)
        refresh_statistics(conn, tables)
    return Restored(rows, header.made_at, header.key_print in (None, key_print(config)))


def _load(conn: Connection, tables: list[Table], file: IO[bytes]) -> int:
    header, frames = backup_file.read(file)
    by_name, count = {table.name: table for table in tables}, 0
    # The names go into SQL, so each must be one that the migrations have made.
    for name, columns in header.columns.items():
        if name not in by_name or sorted(columns) != sorted(by_name[name].c.keys()):
            raise Problem(
                f"The backup's table {name!r:.60} does not fit format {header.revision}. Nothing was changed."
            )
    for frame in frames:
        rows = frame.decoded()
        columns_of_rows = zip(header.columns[frame.table], zip(*rows, strict=True), strict=True)
        insert_rows(conn, by_name[frame.table], dict(columns_of_rows))
        count += len(rows)
    return count


def _require_known(revision: str | None, what: str, fix: str) -> None:
    known = schema.revisions()
    if revision is not None and revision not in known:
        raise Problem(f"{what} has format {revision:.40}, and this errmgr knows only up to {known[-1]}. {fix}")


@contextmanager
def _explained(outcome: str) -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        # The lines after the first may quote a row.
        raise Problem(f"{outcome}: {str(error.orig).strip().splitlines()[0]}") from error
