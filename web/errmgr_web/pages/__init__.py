"""The dashboard. Each module here adds its own pages when it is imported."""

import pkgutil
from http import HTTPStatus
from importlib import import_module

from flask import Flask, Response

from errmgr.domain.bodies import MAX_REQUEST_BYTES
from errmgr_web.api.replies import reply
from errmgr_web.pages import assets, first_error, formatting, json_view, layout, links, session, toasts
from errmgr_web.pages.routing import blueprint, csrf, from_script, render
from errmgr_web.refusals import Refusal

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

_GLOBALS = (
    *(assets.static, assets.icon, first_error.curl_line, layout.frame, toasts.take_toasts, from_script),
    *(links.url, links.errors_url, links.here, session.can, session.user),
)


def install(app: Flask) -> None:
    # `page` checks CSRF itself. The API needs no check, because it reads no cookie.
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None, MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES)
    session.install(app)
    csrf.init_app(app)
    app.register_blueprint(blueprint)
    jinja = app.jinja_env
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.globals.update({function.__name__: function for function in _GLOBALS})
    jinja.filters.update(formatting.FILTERS, json_html=json_view.json_html, json_text=json_view.json_text)
    jinja.tests["web_address"] = links.is_web_address
    jinja.globals["ui"] = jinja.get_template("ui.html").module


def refusal_page(refusal: Refusal) -> Response:
    if from_script():
        return reply({"message": refusal.message}, refusal.status)
    # The navigation reads the database, which may be the very thing that failed.
    framed = refusal.status < 500 and session.signed_in()
    heading = "That cannot be shown" if refusal.status == 422 else HTTPStatus(refusal.status).phrase.capitalize()
    return render("refusal.html", refusal.status, refusal=refusal, heading=heading, framed=framed)
