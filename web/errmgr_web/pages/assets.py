"""Static files, under an address that changes with their content, so that browsers may keep them for good."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

from flask import Response, send_from_directory
from markupsafe import Markup

from errmgr_web.pages.routing import blueprint

FOLDER = Path(__file__).parent / "static"
_YEAR = 365 * 86_400
# Python asks the system for media types, and some systems give scripts one that browsers refuse.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2"}


@cache
def _version() -> str:
    # One version for all, so that a module's relative imports are as fresh as the module.
    files = sorted(path for path in FOLDER.rglob("*") if path.is_file())
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]


def static(name: str) -> str:
    return f"/static/{_version()}/{name}"


@blueprint.get("/static/<version>/<path:name>")
def static_file(version: str, name: str) -> Response:
    response = send_from_directory(FOLDER, name, mimetype=_TYPES.get(Path(name).suffix))
    if version == _version():
        response.headers["Cache-Control"] = f"public, max-age={_YEAR}, immutable"
    return response


@cache
def icon(name: str) -> Markup:
    drawing = re.sub(r"(?s)^.*?<svg.*?>", "", (FOLDER / "vendor" / "lucide" / f"{name}.svg").read_text())
    return Markup(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{" ".join(drawing.split())}')
