"""A message's shape: the same text, of the same length, with the characters that no rule looks at made alike.

The rules see only the shape, so their result can be kept for it and is right for every message that shares it.
"""

import re
from string import digits

from errmgr.domain.causes.patterns import Lazy

_ZEROS = bytes.maketrans(digits.encode(), b"0" * 10)
_GENERATED = re.compile(
    rb"""(?<![A-Za-z0])(?:
        [0a-fA-F]{8}(?:-[0a-fA-F]{4}){3}-[0a-fA-F]{12}
      | (?!0x)(?![A-Za-z]++0{1,6}+(?:[A-Z][a-z]++)*+(?![A-Za-z0]))(?=[A-Za-z]*+0)[A-Za-z0]{8,}+
      | (?<![.+_-])(?<!\\)[\w.+-]++@[\w-]++(?:\.[\w-]++)++
    )""",
    re.VERBOSE,
)
_HEXADECIMAL = re.compile(rb"0x[0a-fA-F]++")
_OTHER_SCRIPT = Lazy(r"(?![\x00-\u052f\u1e00-\u1fff])\w")
LETTER_WITHOUT_WORDS = "¤"


def rough_shape(message: str) -> bytes:
    """Every digit as 0. This is cheap, and enough for messages whose ids are numbers."""
    return message.encode("utf-8", "surrogatepass").translate(_ZEROS)


def shape(rough: bytes) -> bytes:
    """Also as zeros: UUIDs, e-mail addresses, and long runs of letters and digits."""
    if b"0x" in rough:
        rough = _HEXADECIMAL.sub(lambda match: b"0x".ljust(len(match[0]), b"0"), rough)
    return _GENERATED.sub(lambda match: b"0" * len(match[0]), rough)


def as_scanned(text: str) -> str:
    """Scripts such as Chinese put no space around an id, so their letters must not count as part of it."""
    if text.isascii():
        return text
    return _OTHER_SCRIPT.re.sub(lambda match: "0" if match[0].isdigit() else LETTER_WITHOUT_WORDS, text)
