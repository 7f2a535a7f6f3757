"""The command that checks an installation."""

import click

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command()
def doctor() -> None:
    """Check the set-up, and say what to fix.

    It changes nothing, and exits 1 on a fault. Run it with the same settings and user as the server.
    """
    from errmgr.config import Config
    from errmgr.services.doctor import examine

    faults = 0
    for finding in examine(Config.from_env()):
        click.echo(f"{click.style(f'{finding.level:8}', fg=_COLOURS[finding.level])}{finding.subject:12}{finding.text}")
        if finding.fix:
            click.echo(f"{'':20}Fix: {finding.fix}")
        faults += finding.level == "fault"
    if faults:
        raise SystemExit(1)
