"""The Import page. The browser sends the file with each preview and with the import, so the server keeps none."""

from zoneinfo import available_timezones

from flask import Response, request

from errmgr.domain.files.reading import Reading
from errmgr.domain.files.rows import Options
from errmgr.domain.problems import InvalidInput, TooLarge
from errmgr.domain.shapes import convert
from errmgr.services import downloads, importing
from errmgr_web.current import context
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor

# Below the limit of a request, which also has to hold the form.
MAX_UPLOAD_MB = 30
_LABELS = {
    "file": "The file",
    "flow": "Flow",
    "step": "Step",
    "run": "Run",
    "timezone": "Time zone",
    "dateOrder": "Date order",
    "messageColumn": "Message column",
    "timeColumn": "Time column",
    "sheet": "Sheet",
    "encoding": "Encoding",
}
_ZONES = sorted(zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/"))


@page("/import", "send")
def import_page() -> Response:
    return render("files/import.html", steps=downloads.steps_by_flow(context()), limit=MAX_UPLOAD_MB, zones=_ZONES)


@page("/import/preview", "send", ["POST"])
def preview() -> Response:
    try:
        reading = _reading()
    except InvalidInput as problem:
        text = f"{_LABELS.get(problem.field, problem.field)}{' ' if problem.field == 'file' else ': '}{problem.problem}"
        return render("files/preview.html", problem=text, field=problem.field)
    return render("files/preview.html", reading=reading, preview=importing.preview(context(), reading))


@page("/import", "send", ["POST"])
def import_upload() -> Response:
    reading = _reading()
    return render("files/imported.html", reading=reading, result=importing.import_file(context(), reading, actor()))


def _reading() -> Reading:
    upload = request.files.get("file")
    if upload is None or not upload.filename:
        raise InvalidInput("file", "is missing. Choose one.")
    if upload.stream.seek(0, 2) > MAX_UPLOAD_MB * 1024 * 1024:
        raise TooLarge("file", f"is larger than {MAX_UPLOAD_MB} MB. Use `errmgr import`, which has no limit.")
    given = {name: value for name in _LABELS if name != "file" and (value := form(name).strip())}
    options = convert({**given, "complete": bool(form("complete"))}, Options)
    return importing.open_file(context(), upload.stream, upload.filename, options)
