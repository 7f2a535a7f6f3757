"""Reports and files"""

import io

from flask import Response, g, request

from errmgr.domain.files.rows import Options
from errmgr.domain.roles import allows
from errmgr.domain.shapes import convert
from errmgr.services import downloads, importing
from errmgr_web import attachments
from errmgr_web.api.errors import FILTER
from errmgr_web.api.inputs import query, query_filter, query_flag, raw_body
from errmgr_web.api.routing import caller, route
from errmgr_web.current import context
from errmgr_web.gateway import require_length

_BOM = {"bom": "With `true`, the file starts with the byte order mark that Excel needs."}
_REPORT = {name: FILTER[name] for name in downloads.REPORT_FILTERS if name in FILTER} | {
    "runId": "The run's name.",
    "type": "`error`, `success`, `exported` or `ignored`. Every type if absent.",
}
_IMPORT = {
    "name": "The file's name, which its rejects show.",
    **dict.fromkeys(("flow", "step"), "For every row, in place of the file's own."),
    "run": "Imports the file as this run. Rows that other runs have are then not repeats.",
    "complete": "With `true`, marks the run complete, unless the file has bad rows.",
    "timezone": "The zone of times that have none, such as `Europe/Oslo`. UTC if absent.",
    "dateOrder": "`day-first` or `month-first`.",
    "messageColumn": "The column that holds the error, if its name does not tell.",
    "timeColumn": "The column that says when each error occurred.",
    "sheet": "The sheet to read, if several hold errors.",
    "encoding": "Such as `cp1252`. Detected if absent.",
}


@route("GET", "/reports/flow-events.csv", "read", parameters=_REPORT | _BOM, gives=attachments.CSV)
def report_flow_events() -> Response:
    """Download the flow event report.

    Every event, of every type, in order of arrival. It is streamed, with no cap on the rows.
    """
    wanted = downloads.parse_report_filter({name: value for name, value in query().items() if name not in _BOM})
    return attachments.report_csv(wanted, bom=query_flag("bom"))


@route("GET", "/errors.csv", "read", parameters=FILTER | _BOM, gives=attachments.CSV)
def download_errors_as_csv() -> Response:
    """Download errors as CSV, with their records and their uncut keys."""
    return attachments.errors_csv(query_filter(*_BOM), bom=query_flag("bom"))


@route("GET", "/errors.ndjson", "read", parameters=FILTER, gives=attachments.NDJSON)
def download_errors_as_ndjson() -> Response:
    """Download errors as NDJSON, with their records and their uncut keys."""
    return attachments.errors_ndjson(query_filter())


@route("POST", "/imports", "send", parameters=_IMPORT, takes="application/octet-stream")
def import_file() -> importing.Imported:
    """Import a file of errors.

    The body is a CSV, TSV, xlsx, JSON or NDJSON file. The reply comes when its rows are applied. Bad rows are
    listed and the others are kept. A file that cannot be read without a guess is refused whole.
    """
    require_length(request.environ)
    given: dict[str, object] = {**query(), "complete": query_flag("complete")}
    name = str(given.pop("name", "upload"))
    reading = importing.open_file(context(), io.BytesIO(raw_body()), name, convert(given, Options))
    return importing.import_file(context(), reading, caller(), may_act=allows(g.token.role, "act"))
