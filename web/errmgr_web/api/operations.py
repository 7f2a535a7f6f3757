"""Operations"""

from flask import Flask, Response

from errmgr.domain.problems import Unavailable
from errmgr.services import readiness
from errmgr_web.api.replies import reply
from errmgr_web.api.routing import blueprint, route
from errmgr_web.current import context
from errmgr_web.refusals import RETRY_AFTER_SECONDS

METRICS_PATH = "/metrics"


@route("GET", METRICS_PATH, "read", gives="text/plain")
def get_metrics() -> Response:
    """Read the metrics, in Prometheus's text format.

    They are also at `/metrics`, outside the prefix, where Prometheus looks by default.
    """
    from errmgr.services import metrics  # Most servers are never scraped, and need not load the library.

    return Response(metrics.render(context()), content_type=metrics.CONTENT_TYPE)


def readyz() -> Response:
    try:
        readiness.check(context())
    except Unavailable as unready:
        response = reply({"status": "unavailable", "message": str(unready)}, 503)
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
        return response
    return reply({"status": "ready"})


def install(app: Flask) -> None:
    """The addresses outside the prefix."""
    app.add_url_rule(METRICS_PATH, "metrics", app.view_functions[f"{blueprint.name}.{get_metrics.__name__}"])
    app.add_url_rule("/readyz", view_func=readyz)
