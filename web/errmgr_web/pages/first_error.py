"""The command that an empty dashboard shows, to send a first error."""

import json
import shlex

from flask import Response

from errmgr.services import tokens
from errmgr_web.api import PREFIX
from errmgr_web.api.replies import reply
from errmgr_web.current import context
from errmgr_web.pages.links import site
from errmgr_web.pages.routing import page
from errmgr_web.pages.session import actor

_EVENT = {"flow": "my-first-flow", "step": "import-orders", "message": "Unknown SKU A-7", "record": {"id": 1001}}


def curl_line(secret: str = "$ERRMGR_TOKEN") -> str:
    parts = (
        f"curl {shlex.quote(f'{site()}{PREFIX}/events?wait=true')}",
        f'-H "Authorization: Bearer {secret}"',
        f"--data {shlex.quote(json.dumps(_EVENT))}",
    )
    return " \\\n  ".join(parts)


@page("/admin/tokens/first", "administer", ["POST"])
def create_first_token() -> Response:
    return reply({"command": curl_line(tokens.create_token(context(), "ingest", None, actor())[1])})
