"""What a check found."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

_USER_AND_PASSWORD = re.compile(r"(?s)[^:]*://[^:]*:(.*)@")
_PASSWORD_OPTION = re.compile(r"(?i)password=([^&]*)")


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    subject: str
    text: str
    fix: str = ""


def cause(error: BaseException, url: str | None) -> str:
    """A driver's message, without the URL's password.

    The driver takes apart a password with an unescaped @ or /, and may then quote a piece as the host or port.
    """
    text = (str(getattr(error, "orig", None) or error).strip() or type(error).__name__).splitlines()[0]
    passwords = [*_USER_AND_PASSWORD.findall(url or ""), *_PASSWORD_OPTION.findall(url or "")]
    pieces = {piece for password in passwords for piece in (password, *re.split(r"[@:/?#&=,\[\]]", password)) if piece}
    for piece in sorted(pieces | set(map(unquote, pieces)), key=len, reverse=True):
        text = re.sub(rf"(?i)(?<![a-z0-9]){re.escape(piece)}(?![a-z0-9])", "***", text)
    return text
