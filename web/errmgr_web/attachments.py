"""Downloads, for the API and the pages alike."""

import re
from collections.abc import Iterator

from flask import Response

from errmgr.domain.filters import Filter
from errmgr.domain.times import to_datetime
from errmgr.services import downloads
from errmgr.store.exports import EventFilter
from errmgr_web.current import context

CSV = "text/csv"
NDJSON = "application/x-ndjson"


def report_csv(wanted: EventFilter, *, bom: bool) -> Response:
    return _attachment(downloads.report_csv(context(), wanted, bom=bom), CSV, wanted.flow, "flow-events", "csv")


def errors_csv(wanted: Filter, *, bom: bool) -> Response:
    return _attachment(downloads.errors_csv(context(), wanted, bom=bom), CSV, wanted.flow, "errors", "csv")


def errors_ndjson(wanted: Filter) -> Response:
    return _attachment(downloads.errors_ndjson(context(), wanted), NDJSON, wanted.flow, "errors", "ndjson")


def _attachment(parts: Iterator[bytes], media_type: str, flow: str | None, kind: str, suffix: str) -> Response:
    """A failure part way is left to reach the server, which then drops the connection before the closing chunk."""
    words = *re.findall(r"[A-Za-z0-9_]+", flow or "")[:8], kind, to_datetime(context().clock()).date().isoformat()
    response = Response(parts, mimetype=media_type)
    response.headers.set("Content-Disposition", "attachment", filename=f"{'-'.join(words)}.{suffix}")
    return response
