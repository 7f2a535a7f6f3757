"""Builds the Flask app."""

import logging

from flask import Flask, Response, request
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import IntegerConverter, Map, PathConverter

from errmgr.domain.bodies import MAX_REQUEST_BYTES
from errmgr.domain.filters import MAX_ID
from errmgr.domain.text import printable
from errmgr.services.context import Context
from errmgr_web import api, headers, pages
from errmgr_web.api import operations
from errmgr_web.api.express import express
from errmgr_web.api.replies import reply
from errmgr_web.current import EXTENSION
from errmgr_web.refusals import refusal_for

log = logging.getLogger(__name__)


class _Id(IntegerConverter):
    """A number that the database can hold."""

    regex = r"[0-9]{1,19}"

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=MAX_ID)


class _Name(PathConverter):
    """A flow's name, which may hold slashes."""

    regex = r"[\s\S]+?"
    part_isolating = False

    def to_python(self, value: str) -> str:
        return printable(value)


def create_app(ctx: Context) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions[EXTENSION] = ctx
    app.config.update(SECRET_KEY=ctx.config.secret("session"), MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES)
    app.url_map.converters.update(id=_Id, name=_Name)
    app.url_map.merge_slashes = False
    app.wsgi_app = express(app, ctx)  # type: ignore[method-assign, assignment]
    if proxies := ctx.config.trusted_proxies:
        # Each proxy adds to X-Forwarded-For, so what a client put there is further from the end than this.
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=1)  # type: ignore[method-assign]
    app.register_blueprint(api.blueprint)
    operations.install(app)
    pages.install(app)

    @app.get("/healthz")
    def healthz() -> Response:
        return reply({"status": "ok"})

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        refusal = refusal_for(error)
        if refusal.status == 500:
            log.error("%s %r failed", request.method, request.path, exc_info=error)
        in_api = request.path.startswith(api.PREFIX) or request.path == operations.METRICS_PATH
        response = reply({"message": refusal.message}, refusal.status) if in_api else pages.refusal_page(refusal)
        response.headers.update(refusal.headers)
        return response

    @app.after_request
    def secure(response: Response) -> Response:
        response.headers.extend(headers.SECURITY)
        response.headers.setdefault(*headers.UNCACHED)
        return response

    return app
