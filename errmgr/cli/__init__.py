"""The `errmgr` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

from typing import Any

import click

from errmgr.cli.accounts import setup_link, token, webhook_secret
from errmgr.cli.backups import backup, restore
from errmgr.cli.doctor import doctor
from errmgr.cli.erasing import erase
from errmgr.cli.files import import_, report
from errmgr.cli.flow_files import flows
from errmgr.cli.serve import serve, worker
from errmgr.cli.stores import check_store
from errmgr.domain.problems import Problem, Unavailable


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (Problem, Unavailable, OSError) as problem:
            raise click.ClickException(str(problem)) from None


@click.group(
    cls=_Commands,
    commands=[
        serve,
        worker,
        import_,
        report,
        token,
        setup_link,
        webhook_secret,
        doctor,
        erase,
        backup,
        restore,
        flows,
        check_store,
    ],
)
@click.version_option(package_name="errmgr")
def main() -> None:
    """Error management for data integrations.

    ERRMGR_DATA_DIR holds the embedded database and the secrets. ERRMGR_DATABASE_URL (postgresql://...) and
    ERRMGR_BROKER_URL (redis://...) move to servers.
    """
