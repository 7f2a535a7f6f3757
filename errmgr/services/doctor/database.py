"""The database, and what it says about the processes and the work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from sqlalchemy import Connection, exc

from errmgr.config import Config
from errmgr.domain.action_words import counted
from errmgr.domain.problems import Problem, Unavailable
from errmgr.services import heartbeats, intake, users
from errmgr.services.backups import existing_database
from errmgr.services.context import Context
from errmgr.services.doctor.findings import Finding, cause
from errmgr.store import rejects, schema, vitals
from errmgr.store.errors import AnyRow
from errmgr.store.tables import metadata

WARN_BEHIND_SECONDS = 15
FAULT_BEHIND_SECONDS = 300

_CRASH = "A crash of its machine could lose accepted events"
_START = "Run `errmgr serve`, which"
# A setting, the values that will not do, what comes of them, and the fix.
_UNSAFE = (
    ("fsync", {"off"}, f"{_CRASH}, or the whole database", "Set `fsync = on` in postgresql.conf."),
    ("full_page_writes", {"off"}, f"{_CRASH}, unless the file system never tears a page", "Set it to `on`."),
    ("synchronous_commit", {"off"}, "A crash could lose accepted events", "Set it to `on` for errmgr's database."),
    ("transaction_read_only", {"on"}, "Nothing can be stored", "Point ERRMGR_DATABASE_URL at the primary."),
    ("synchronous", {"0", "1"}, _CRASH, "Use a build of SQLite that honours `PRAGMA synchronous`."),
    ("journal_mode", {"delete", "memory", "off"}, "Reads hold up writes", "Move the data folder to a local disk."),
)


def examine(config: Config) -> Iterator[Finding]:
    try:
        database = existing_database(config)
        if database is None:
            yield Finding("fault", "database", f"There is none in {config.data_dir}.", f"{_START} creates it.")
            return
        with closing(database):
            with database.read() as conn:
                yield from _durability(conn)
                yield (form := _format(conn))
            if form.level == "ok":
                yield from _work(Context(config, database))
    except (Problem, Unavailable, exc.SQLAlchemyError, OSError, ValueError) as error:
        fix = (
            "Start PostgreSQL, or correct ERRMGR_DATABASE_URL. Percent-encode any @, / or # in its password."
            if config.database_url
            else "Check the data folder and its disk. If errmgr.db is damaged, move it away and restore a backup."
        )
        yield Finding("fault", "database", cause(error, config.database_url), fix)


def _durability(conn: Connection) -> list[Finding]:
    settings = vitals.server_settings(conn)
    findings = [
        Finding("warning" if name == "full_page_writes" else "fault", "database", f"{name} is {value}. {harm}.", fix)
        for name, unsafe, harm, fix in _UNSAFE
        if (value := settings.get(name)) in unsafe
    ]
    if (encoding := settings.get("server_encoding", "UTF8")) != "UTF8":
        text = f"Its encoding is {encoding}, which does not hold every character as one."
        findings.append(Finding("fault", "database", text, "Back up, and restore to one made with ENCODING 'UTF8'."))
    kind = "PostgreSQL" if "fsync" in settings else "SQLite"
    return findings or [Finding("ok", "database", f"{kind} answers, and puts each commit on disk.")]


def _format(conn: Connection) -> Finding:
    stored, known = schema.stored_revision(conn), schema.revisions()
    if stored is None:
        return Finding("fault", "format", "The database has no tables of errmgr's.", f"{_START} creates them.")
    text = f"The database has format {stored}, and this errmgr has {known[-1]}."
    if stored not in known:
        return Finding("fault", "format", text, "Upgrade errmgr.")
    if stored != known[-1]:
        return Finding("fault", "format", text, f"Run `errmgr backup`. Then {_START.lower()} migrates it.")
    declared = {(table.name, column.name) for table in metadata.tables.values() for column in table.c}
    if missing := declared - vitals.stored_columns(conn):
        text = f"The database lacks {counted(len(missing), 'column')}, such as {'.'.join(min(missing))}."
        return Finding("fault", "format", text, "Restore a backup into a new database.")
    return Finding("ok", "format", f"The database has the newest format, {stored}.")


def _work(ctx: Context) -> Iterator[Finding]:
    with ctx.database.read() as conn:
        processes = heartbeats.running(conn, ctx.clock())
        (waiting, _), rejected = vitals.backlog(conn), rejects.total(conn, None, None)
    yield from _processes(ctx.config, processes)

    behind = intake.seconds_behind(ctx)
    text = f"{counted(waiting, 'request')} waiting, for up to {behind:,.0f} s." if waiting else "Nothing is waiting."
    if behind < WARN_BEHIND_SECONDS:
        yield Finding("ok", "backlog", text)
    else:
        fix = "The events are safe. Read the workers' logs, and start more workers if they are only busy."
        yield Finding("fault" if behind >= FAULT_BEHIND_SECONDS else "warning", "backlog", text, fix)

    if users.has_admin(ctx):
        yield Finding("ok", "admin", "An admin can sign in.")
    else:
        yield Finding("warning", "admin", "No admin can sign in.", "Open the link that `errmgr setup-link` prints.")
    if rejected:
        fix = "They may be errors that no list shows. Mend or discard them on the dashboard's Rejects page."
        yield Finding("warning", "rejects", f"{counted(rejected, 'event')} could not be taken in.", fix)
    else:
        yield Finding("ok", "rejects", "There are none.")


def _processes(config: Config, processes: Sequence[AnyRow]) -> Iterator[Finding]:
    if workers := sum(process.role == "worker" for process in processes):
        yield Finding("ok", "workers", f"{counted(workers, 'worker')} running.")
    else:
        text = f"None has been heard from for {heartbeats.ABSENT_SECONDS} s, so no event is applied."
        yield Finding("fault", "workers", text, f"Run `errmgr {'worker' if config.broker_url else 'serve'}`.")

    named = {f"{process.role} {process.pid} on {process.host}": process for process in processes}
    keys = {name: process.key_print or "none" for name, process in named.items()}
    if own := heartbeats.key_print(config):
        keys["this command"] = own
    if len(set(keys.values())) > 1:
        fix = "Give them all the same ERRMGR_SECRET_KEY. Until then, sign-ins and webhook signatures fail at random."
        yield Finding("fault", "secret key", f"Processes have different keys: {_camps(keys.items())}.", fix)
    elif processes:
        yield Finding("ok", "secret key", "Every running process has the same one.")

    versions = {name: process.version for name, process in named.items()} | {"this command": heartbeats.release()}
    if len(set(versions.values())) > 1:
        text = f"Processes run different releases: {_camps(versions.items())}."
        yield Finding("warning", "release", text, "Finish the upgrade, and restart the older ones.")


def _camps(values: Iterable[tuple[str, str]]) -> str:
    camps = defaultdict(list)
    for name, value in values:
        camps[value].append(name)
    return "; ".join(f"{value} ({', '.join(names)})" for value, names in camps.items())
