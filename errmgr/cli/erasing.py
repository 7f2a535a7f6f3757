"""The command that erases a record."""

import click

from errmgr.cli.common import ACTOR, open_context


@click.command()
@click.argument("trace_key")
@click.option("--flow", help="The flow in which the record has this key.")
@click.option("--all-flows", is_flag=True, help="Erase the key in every flow.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--compact/--no-compact", default=True, help="Rewrite the embedded database, so that no trace is left.")
def erase(trace_key: str, flow: str | None, all_flows: bool, yes: bool, compact: bool) -> None:
    """Erase all that is stored about a record and its children. It shows first what would go."""
    from errmgr.services import erasure

    if (flow is None) != all_flows:
        raise click.UsageError("Give either --flow or --all-flows.")
    ctx, subject = open_context(), erasure.Subject(trace_key, flow, all_flows)
    holdings = erasure.preview(ctx, subject)
    if holdings.flows:
        click.echo(f"Flows: {', '.join(map(repr, holdings.flows))}")
    lines = [f"{name}: {count:,}" for name, count in holdings.lines().items()]
    click.echo("\n".join(lines) or "Nothing is stored under this key.")
    if not yes:
        click.confirm("Erase this for good?" if lines else "Clear what traces the files may hold?", abort=True)
    erased = erasure.erase(ctx, subject, ACTOR, compact=compact)
    if erased.warning:
        raise click.ClickException(erased.warning)
    click.echo(f"Done, and logged as action {erased.action_id}.")
