"""Commands for backups."""

import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import click


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
def backup(file: str) -> None:
    """Write the whole store to FILE, while it runs.

    With - as FILE, write to standard output. The secret key is not in the backup.
    """
    from errmgr.config import Config
    from errmgr.services import backups

    if file != "-":
        rows = backups.back_up_to(Config.from_env(), Path(file))
    elif sys.stdout.isatty():
        raise click.UsageError("A backup is not text. Send it to a file or a pipe.")
    else:
        rows = backups.back_up(Config.from_env(), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    click.echo(f"Backed up {rows:,} rows. The secret key is not among them: keep a copy of it elsewhere.", err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Delete all that the store holds, and put the backup in its place.")
def restore(file: IO[bytes], replace: bool) -> None:
    """Load the backup in FILE, all of it or nothing.

    Either database takes a backup of either. With - as FILE, read standard input.
    """
    from errmgr.config import Config
    from errmgr.domain.times import SECOND, iso
    from errmgr.services import backups

    config = Config.from_env()
    with ExitStack() as opened:
        if not file.seekable():
            # It is read twice. The system's temporary folder may be small, or in memory.
            config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy = opened.enter_context(tempfile.TemporaryFile(dir=config.data_dir))
            shutil.copyfileobj(file, copy)
            file = copy
        restored = backups.restore(config, file, replace=replace)
    click.echo(f"Restored {restored.rows:,} rows, as they were at {iso(restored.made_at // SECOND * SECOND)}.")
    if not restored.same_key:
        click.echo(
            "The backup was made under another secret key. Tokens and passwords work, but everyone must sign in "
            "again, and webhooks get another secret. To avoid that, bring over secret.key or ERRMGR_SECRET_KEY."
        )
