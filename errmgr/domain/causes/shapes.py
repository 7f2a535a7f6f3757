"""A message's shape: the same text, of the same length, with the characters that no rule looks at made alike.

The rules see only the shape, so their result can be kept for it and is right for every message that shares it.
"""

import re
from string import digits

from errmgr.domain.causes.patterns import Lazy
from errmgr.domain.causes.words import NAME_LABELS, VALUE_LABELS

_ZEROS = bytes.maketrans(digits.encode(), b"0" * 10)
_HEX_DIGITS = bytes.maketrans(b"abcdefABCDEF", b"0" * 12)
_UUID = b"00000000-0000-0000-0000-000000000000"
_GENERATED = re.compile(
    rb"\b(?=[A-Za-z]*+0)(?!0x|[A-Za-z]++0{1,6}+(?:[A-Z][a-z]++)*+(?![A-Za-z0]))[A-Za-z0]{8,}+|(?<=_)(?=[A-Za-z]*+0++[A-Za-z])[A-Za-z0]{14,}+"
)
# Each of these runs only if the message holds its cue. They add no masks: they let more messages share a shape.
_SURE_VALUES = (
    (b"@", re.compile(rb"(?<![\w.+\\-])()[\w.+-]++@[\w-]++(?:\.[\w-]++)++")),
    (b"0x", re.compile(rb"(0x)[0a-fA-F]++")),
    (b")=(", re.compile(rb"(\)=\()[ -'*-~]++(?=\))")),
)
_QUOTED_VALUE = re.compile(rb"""(?<=\ )(['"])\w[ !\#-&(-\[\]-~]*+\1(?![\w=])""")
_SURE_LABELS = VALUE_LABELS - NAME_LABELS - {"name", "named", "code", "status", "file", "got", "found"}
_OTHER_SCRIPT = Lazy(r"(?![\x00-\u052f\u1e00-\u1fff])\w")
LETTER_WITHOUT_WORDS = "¤"


def rough_shape(message: str) -> bytes:
    """Digits and UUIDs as zeros. This is cheap, and enough for most ids."""
    rough = message.encode("utf-8", "surrogatepass").translate(_ZEROS)
    if message.count("-") >= 4:
        gaps = rough.translate(_HEX_DIGITS).split(_UUID)
        position = 0
        for index, gap in enumerate(gaps):
            gaps[index] = rough[position : position + len(gap)]
            position += len(gap) + len(_UUID)
        return _UUID.join(gaps)
    return rough


def shape(rough: bytes) -> bytes:
    """Also as zeros: e-mail addresses, long runs of letters and digits, and quoted text that is surely a value."""
    for cue, pattern in _SURE_VALUES:
        if rough.find(cue) >= 0:
            rough = pattern.sub(lambda match: match[1].ljust(len(match[0]), b"0"), rough)
    if rough.find(b" '") >= 0 or rough.find(b' "') >= 0:
        rough = _QUOTED_VALUE.sub(_blind_quoted, rough)
    return _GENERATED.sub(lambda match: b"0" * len(match[0]), rough)


def _blind_quoted(match: re.Match[bytes]) -> bytes:
    before = match.string[max(0, match.start() - 20) : match.start() - 1]
    label = before.rpartition(b" ")[2].removesuffix(b":").lower().decode("latin-1")
    return match[1] + b"0" * (len(match[0]) - 2) + match[1] if label in _SURE_LABELS else match[0]


def as_scanned(text: str) -> str:
    """Scripts such as Chinese put no space around an id, so their letters must not count as part of it."""
    if text.isascii():
        return text
    return _OTHER_SCRIPT.re.sub(lambda match: "0" if match[0].isdigit() else LETTER_WITHOUT_WORDS, text)
