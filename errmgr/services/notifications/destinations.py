"""Checks a channel's URL, and sends one message to it. Apprise is slow to load, so it is imported on first use."""

import logging
import re
import socket
import threading
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from errmgr.domain.addresses import check_host
from errmgr.domain.notifications.wording import Message
from errmgr.domain.problems import InvalidInput

SOCKET_SECONDS = 10.0
DEADLINE_SECONDS = 30.0
MAX_URL = 4_096

# Apprise also knows destinations on this machine, such as syslog and the desktop. Those must stay out of reach.
SERVICES = {
    **dict.fromkeys(("mailto", "mailtos"), "email"),
    "slack": "slack",
    **dict.fromkeys(("workflow", "workflows"), "teams"),
    **dict.fromkeys(("json", "jsons"), "webhook"),
}
_FETCHING_OPTIONS = ("template", "pgp_key", "pgp_privkey", "use_wkd")
_EXAMPLES = {
    "email": "mailtos://USER:PASSWORD@smtp.example.com?from=errmgr@example.com&to=team@example.com",
    "slack": "https://hooks.slack.com/services/T…/B…/…",
    "teams": "the URL that the Teams workflow shows",
    "webhook": "https://example.com/hook",
}
# A library's own words may quote the URL, so they only choose among these.
_PROBLEMS = (
    (r"error=(\d{3})\b", "The destination answered with HTTP status {}."),
    (r"Exception: \((53[045])\b", "The mail server refused the user name or password (SMTP status {})."),
    (r"(?:Exception: |refused: |': )\(?([45]\d\d)\b", "The mail server refused the message (SMTP status {})."),
    (r"Connection refused", "The connection was refused."),
    (r"timed out", "The destination did not answer in time."),
    (r"CERTIFICATE_VERIFY_FAILED", "The destination's TLS certificate is not trusted."),
    (r"\[SSL|STARTTLS", "A secure connection could not be set up."),
)

_overheard = threading.local()


def _withhold(record: logging.LogRecord) -> bool:
    lines = getattr(_overheard, "lines", None)
    if lines is not None:
        lines.append(record.getMessage())
    return lines is None and record.name != "apprise"


@cache
def _apprise() -> Any:
    import apprise

    # Apprise gives the reason for a failure only in its log, and that log would also show the URL's secrets.
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    for name in ("apprise", "urllib3.connectionpool", "urllib3.connection"):
        logging.getLogger(name).addFilter(_withhold)
    return apprise


def _options(url: str) -> dict[str, Any] | None:
    plugins = _apprise().plugins
    parts = urlsplit(url)
    if parts.scheme in SERVICES:
        options = plugins.url_to_dict(url)
    elif parts.scheme not in ("http", "https"):
        raise InvalidInput("url", f"must start with https://, http://, {'://, '.join(SERVICES)}://")
    elif parts.hostname in ("hooks.slack.com", "hooks.slack-gov.com"):
        options = plugins.N_MGR["slack"].parse_native_url(url)
    elif not (options := plugins.N_MGR["workflows"].parse_native_url(url)):
        options = plugins.url_to_dict(f"{parts.scheme.replace('http', 'json')}://{parts.netloc}{parts.path}")
        if options:
            options["params"] = dict(parse_qsl(parts.query, keep_blank_values=True))
    return dict(options) if options else None


def _host(service: str, plugin: Any) -> str | None:
    """The host that will be called. Slack's is fixed, and its URLs hold a token in that place."""
    return None if service == "slack" else str(plugin.smtp_host if service == "email" else plugin.host).strip("[]")


def _plugin(url: str) -> tuple[str, Any]:
    """No refusal quotes the URL."""
    apprise = _apprise()
    if len(url) > MAX_URL or not url.isprintable() or " " in url:
        raise InvalidInput("url", f"must be one URL of at most {MAX_URL:,} characters, with any space written as %20")
    try:
        options = _options(url)
    except ValueError:
        options = None
    if options is None:
        raise InvalidInput("url", "is not a complete URL of an e-mail server, Slack, Teams or a webhook")
    if any(options.get(name) for name in _FETCHING_OPTIONS):
        raise InvalidInput("url", "may not name a template or a PGP key")
    service = SERVICES[options["schema"]]
    if service == "email":
        options["format"] = "text"
    asset = apprise.AppriseAsset(app_id="errmgr", app_desc="errmgr", image_url_mask="", image_url_logo="")
    plugin = apprise.Apprise.instantiate(options, asset=asset)
    if plugin is None or (service == "email" and (plugin.invalid_targets or not plugin.smtp_host)):
        raise InvalidInput("url", f"lacks a part, or has a wrong one. It should be like {_EXAMPLES[service]}")
    if not 0 <= (plugin.port or 0) <= 65_535:
        raise InvalidInput("url", "has a port above 65535")
    if host := _host(service, plugin):
        check_host("url", host)
    plugin.redirects = False
    plugin.socket_connect_timeout = plugin.socket_read_timeout = SOCKET_SECONDS
    return service, plugin


def service_of(url: str) -> str:
    """`email`, `slack`, `teams` or `webhook`. It refuses a URL that cannot or may not be used."""
    return _plugin(url)[0]


def _in_dialect(service: str, body: str) -> str:
    # Teams makes no link of a bare address.
    return re.sub(r"(?m)^https?://\S+$", r"[Open in errmgr](\g<0>)", body) if service == "teams" else body


def _deliver(url: str, message: Message, email: str | None) -> str | None:
    lines: list[str] = []
    _overheard.lines = lines
    try:
        service, plugin = _plugin(url)
        if host := _host(service, plugin):
            for *_, address in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM):
                check_host("url", str(address[0]))
        if email:
            plugin.targets, plugin.cc, plugin.bcc = [(False, email)], set(), set()
        if plugin.notify(title=message.title, body=_in_dialect(service, message.body)):
            return None
    except InvalidInput as refusal:
        return f"The URL was refused: {refusal.problem}."
    except socket.gaierror:
        return "The host's name was not found."
    except Exception as error:
        return f"Sending failed with {type(error).__name__}."
    said = "\n".join(line for line in lines if "Exception" in line or "error=" in line or "refused" in line)
    for pattern, problem in _PROBLEMS:
        if found := re.search(pattern, said):
            return problem.format(*found.groups())
    return "The destination could not be reached, or did not take the message."


def send(url: str, message: Message, email: str | None = None) -> str | None:
    """Returns what went wrong, if anything did. `email` takes the place of an e-mail channel's own recipients."""
    results: list[str | None] = []
    # A socket's time-out starts again with every byte, so a destination that drips could outlast the lease.
    thread = threading.Thread(target=lambda: results.append(_deliver(url, message, email)), daemon=True)
    thread.start()
    thread.join(DEADLINE_SECONDS)
    return results[0] if results else "The destination did not answer in time."
