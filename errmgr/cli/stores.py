"""Checks a user's own table for the tracing columns."""

import click


class _Uncheckable(click.ClickException):
    exit_code = 2


@click.command("check-store")
@click.argument("database_url")
@click.argument("table")
def check_store(database_url: str, table: str) -> None:
    """Name the tracing columns that a target table lacks.

    DATABASE_URL is sqlite:///FILE or postgresql://..., and TABLE may be SCHEMA.TABLE. The exit status is 1 if any
    column is missing, and 2 if the table cannot be read.
    """
    from errmgr.domain.origins import missing_columns
    from errmgr.domain.problems import Problem
    from errmgr.tracing.inspection import column_names

    try:
        missing = missing_columns(column_names(database_url, table))
    except Problem as problem:
        raise _Uncheckable(str(problem)) from None
    if missing:
        click.echo(f"{table} lacks {len(missing)} of the 5 tracing columns:\n" + "\n".join(missing))
        raise SystemExit(1)
    click.echo(f"{table} has all 5 tracing columns.")
