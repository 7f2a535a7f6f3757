"""How the server and the workers log: as text, or as one JSON object a line."""

import json
import logging
import logging.handlers
import os
import re
import sys
import threading
from datetime import UTC, datetime

from errmgr.domain.masking import mask_text
from errmgr.domain.problems import InvalidInput

LEVELS = ("debug", "info", "warning", "error")

# Whatever a terminal or a log reader could take for the end of a line, or for a command.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class JsonFormatter(logging.Formatter):
    def fields(self, record: logging.LogRecord) -> dict[str, str]:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {
            "time": moment.replace("+00:00", "Z"),
            "level": record.levelname,
            "logger": record.name,
            "message": mask_text(record.getMessage()),
        }
        if record.exc_info:
            fields["exception"] = mask_text(self.formatException(record.exc_info))
        return fields

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps({**self.fields(record), "pid": record.process})


class TextFormatter(JsonFormatter):
    """Only an entry starts at the margin: a message is one line, and a traceback is set off by a bar."""

    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        lines = ["{time} {level} {logger}: {message}".format_map(fields)]
        if "exception" in fields:
            lines += (f"  | {line}" for line in fields["exception"].split("\n"))
        return "\n".join(map(_escaped, lines))


_FORMATS = {"text": TextFormatter, "json": JsonFormatter}


def chosen() -> tuple[str, str]:
    """The format and the level."""
    return _choice("ERRMGR_LOG_FORMAT", tuple(_FORMATS), "text"), _choice("ERRMGR_LOG_LEVEL", LEVELS, "warning")


def _choice(name: str, choices: tuple[str, ...], default: str) -> str:
    value = os.environ.get(name, "").strip().lower() or default
    if value not in choices:
        raise InvalidInput(name, f"{value!r:.60} is not one of {', '.join(choices)}")
    return value


def configure(loglevel: int | None = None, logfile: str | None = None, **_: object) -> None:
    """Also takes Celery's `setup_logging` signal, and with it `--loglevel` and `--logfile`."""
    form, level = chosen()
    handler = logging.handlers.WatchedFileHandler(logfile, encoding="utf-8") if logfile else logging.StreamHandler()
    handler.setFormatter(_FORMATS[form]())
    # Celery passes WARNING where no level was asked for.
    asked = loglevel if loglevel and loglevel != logging.WARNING else level.upper()
    logging.basicConfig(level=asked, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Every wake-up is a task, and a line for each would drown the rest.
    for name in ("celery.worker.strategy", "celery.app.trace"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # Left alone, Python would print these in a form of its own.
    log = logging.getLogger("errmgr")
    sys.excepthook = lambda _, error, __: log.critical("The process has failed.", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread has failed.", exc_info=failure.exc_value)
