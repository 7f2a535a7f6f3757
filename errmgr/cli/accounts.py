"""Commands for tokens and sign-in."""

import click

from errmgr.cli.common import ACTOR, DEFAULT_PORT, open_context
from errmgr.domain.roles import ROLES


@click.group()
def token() -> None:
    """Manage API tokens."""


@token.command("create")
@click.option("--role", type=click.Choice(list(ROLES)), required=True, help="What the token may do.")
@click.option("--name", help="Who or what uses it. Its actions are logged under this name.")
@click.option("--flow", "flows", multiple=True, help="Limit it to this flow. Give it once for each flow.")
def create_token(role: str, name: str | None, flows: tuple[str, ...]) -> None:
    """Print a new token. It cannot be shown again."""
    from errmgr.services import tokens

    click.echo(tokens.create_token(open_context(), role, name, ACTOR, flows or None)[1])


@token.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from errmgr.services import tokens

    for found in tokens.list_tokens(open_context()):
        click.echo(f"{found.id}\t{found.role}\t…{found.hint}\t{found.name!r}\t{found.flows or 'all flows'}")


@token.command("revoke")
@click.argument("token_id", metavar="ID", type=click.IntRange(0, 2**63 - 1))
def revoke_token(token_id: int) -> None:
    """End the token with this id."""
    from errmgr.services import tokens

    tokens.revoke_token(open_context(), token_id, ACTOR)


@click.command("webhook-secret")
def webhook_secret() -> None:
    """Print the secret with which retry webhooks are signed."""
    from errmgr.config import Config

    click.echo(Config.from_env().webhook_secret())


@click.command("setup-link")
@click.option("--user", help="Set this user's password, in place of setting up a new admin.")
@click.option("--url", default=f"http://127.0.0.1:{DEFAULT_PORT}", show_default=True, help="The dashboard's address.")
def setup_link(user: str | None, url: str) -> None:
    """Print a one-time link that sets up an admin."""
    from errmgr.services import users

    click.echo(url.rstrip("/") + users.new_link(open_context(), user))
