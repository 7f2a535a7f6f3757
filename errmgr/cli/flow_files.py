"""Commands for flow settings that live in a file."""

import json
import os
from pathlib import Path
from typing import IO

import click

from errmgr.cli.common import ACTOR, open_context


@click.group()
def flows() -> None:
    """Keep flow settings in a YAML or JSON file."""


@flows.command("export")
@click.argument("file", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--flow", "only", multiple=True, help="Only this flow. May be repeated.")
@click.option("--format", "form", type=click.Choice(["yaml", "json"]), help="By default YAML, unless FILE is .json.")
@click.option("--with-secrets", is_flag=True, help="Write webhook and broker URLs whole. Keep that out of git.")
def export_flows(file: str, only: tuple[str, ...], form: str | None, with_secrets: bool) -> None:
    """Write the flows' settings to FILE, or to standard output."""
    from errmgr.services import flow_files

    as_json = form == "json" if form else file.lower().endswith(".json")
    content = flow_files.export(open_context(), only, as_json=as_json, with_secrets=with_secrets).encode()
    if file == "-":
        click.echo(content, nl=False)
        return
    path = Path(file)
    if with_secrets and (path.is_file() or not path.exists()):
        path.touch(mode=0o600)
        path.chmod(0o600)
    path.write_bytes(content)


@flows.command("apply")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Check the file and show the difference, but change nothing.")
@click.option("--no-rekey", is_flag=True, help="Leave stored errors under their old keys.")
def apply_flows(file: IO[bytes], dry_run: bool, no_rekey: bool) -> None:
    """Give the flows in FILE its settings, all of them or none.

    Flows that it does not name are left alone. ${NAME} in a webhook or broker URL is read from the environment.
    """
    from errmgr.domain.action_words import counted
    from errmgr.services import flow_files

    changes = flow_files.apply(open_context(), file.read(), os.environ, ACTOR, dry_run=dry_run, rekey=not no_rekey)
    for change in changes:
        rekeyed = change.changes_keys and not no_rekey
        note = " (new)" if change.new else " (its standing errors get new keys)" if rekeyed else ""
        click.echo(f"{_shown(change.flow)}{note}")
        for found in change.differences:
            click.echo(f"  {_shown(found.setting)[1:-1]}: {_shown(found.before)} -> {_shown(found.after)}")
    click.echo(f"{counted(len(changes), 'flow')} {'would change' if dry_run else 'changed'}.")


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
