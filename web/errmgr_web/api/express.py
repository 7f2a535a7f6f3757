"""Takes `POST /events` past Flask's routing, contexts and sessions, which double the cost of a small request."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.wsgi import get_input_stream

from errmgr.domain.bodies import MAX_REQUEST_BYTES
from errmgr.services.context import Context
from errmgr_web import headers
from errmgr_web.api import events
from errmgr_web.api.inputs import decoded_body
from errmgr_web.api.replies import JSON, encoded
from errmgr_web.api.routing import PREFIX, ROUTES, authorized

_HEADERS = [("Content-Type", JSON), *headers.SECURITY.items(), headers.UNCACHED]


def express(app: Flask, ctx: Context) -> WSGIApplication:
    """A request with a query string takes the usual way, and so does every refusal."""
    route = next(route for route in ROUTES if route.view is events.send_events)
    plain, roles, usual = (route.method, PREFIX + route.path, ""), route.roles, app.wsgi_app

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (environ["REQUEST_METHOD"], environ.get("PATH_INFO"), environ.get("QUERY_STRING", "")) != plain:
            return usual(environ, start_response)
        try:
            token = authorized(ctx, environ.get("HTTP_AUTHORIZATION", ""), roles)
            stream = get_input_stream(environ, max_content_length=MAX_REQUEST_BYTES)
            body = decoded_body(stream.read, environ.get("HTTP_CONTENT_ENCODING"))
            value, status = events.receive(ctx, body, token.flows)
        except Exception as error:
            with app.request_context(environ):
                return app.finalize_request(app.handle_user_exception(error))(environ, start_response)
        text = encoded(value)
        start_response(f"{status} {HTTPStatus(status).phrase}", [*_HEADERS, ("Content-Length", str(len(text)))])
        return [text]

    return serve
