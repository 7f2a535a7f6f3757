"""The dashboard."""

from flask import Flask, Response

from errmgr_web.refusals import Refusal


def install(app: Flask) -> None:
    pass


def refusal_page(refusal: Refusal) -> Response:
    return Response(refusal.message, refusal.status, mimetype="text/plain")
