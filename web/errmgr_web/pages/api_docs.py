"""The API reference, drawn by Swagger UI from the OpenAPI description."""

from flask import Response

from errmgr_web.api import PREFIX
from errmgr_web.pages.routing import page, render
from errmgr_web.pages.session import signed_in


# Those who write producers often have a token and no account, and the description itself is public.
@page("/docs", None)
def api_docs() -> Response:
    return render("api_docs.html", description=f"{PREFIX}/openapi.json", framed=signed_in())
