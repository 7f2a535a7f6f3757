"""Tells from a field's name whether it holds a credential."""

import re
from collections.abc import Collection
from functools import lru_cache

# Only the end of a name says what the field holds: `password_changed_at` is a time.
_LONGEST = 64
_OF_KEYS = "api|app|access|account|auth|client|consumer|encryption|master|private|secret|shared|signing|subscription"
_OF_TOKENS = "access|api|auth|bearer|id|refresh|session"
# Tokens that name a thing or a place in a list, and open nothing.
_OF_BUSINESS = (
    "cancellation|card|cart|change|checkout|concurrency|continuation|cursor|delta|idempotency|invoice|item|lock|next|"
    "order|page|pagination|paging|payment|product|request|response|resumption|skip|sync|transaction|unexpected|version"
)
_CREDENTIAL = re.compile(
    rf"""(?:
        pass(?:word|wd|phrase|code)s? | pwd | secrets? | credentials? | jwt | bearer
      | (?:{_OF_KEYS})keys? | (?:{_OF_TOKENS})tokens | (?P<token>token)
      | (?:^|db|smtp|s?ftp|user|admin|mail|proxy|auth)pass
      | (?:^|^x|basic|http|proxy|headers?)auth(?:orization|orisation)?
      | (?:^|^x|set|session|http|auth|headers?)cookies?
      | ^creds
    )(?:value|hash|header|string|base64|b64|plain|text|confirm|confirmation)?\d{{0,2}}$""",
    re.VERBOSE,
)
_BUSINESS = re.compile(rf"(?:{_OF_BUSINESS})$")
# In a warehouse, a key of these kinds is the short id of a row.
_MAYBE_AN_ID = re.compile(r"(?i)(?:account|app|client|consumer|master|subscription)[\W_]?key$")
_SHORTEST_KEY = 20
_NOT_A_LETTER = re.compile(r"[\W_]+")
# Every name above holds one of these, or else ends in a kind of key.
HINTS = ("pass", "pwd", "secret", "token", "auth", "cookie", "cred", "bearer", "jwt")
KINDS_OF_KEY = tuple(_OF_KEYS.split("|"))
_MOST_REMEMBERED = 8192
_harmless: set[str] = set()


def is_credential(name: str) -> bool:
    """In any letter case, and with any separators."""
    return _is_credential(name[-_LONGEST:])


def names_credential(names: Collection[str]) -> bool:
    """Whether any of them does. The records of a flow have the same few names, which one look-up settles."""
    if _harmless.issuperset(names):
        return False
    if len(_harmless) > _MOST_REMEMBERED:
        _harmless.clear()
    _harmless.update([name for name in names if len(name) <= _LONGEST and not is_credential(name)])
    return any(map(is_credential, names))


def holds_credential(name: str, value: object) -> bool:
    name = name[-_LONGEST:]
    return _is_credential(name) and not (_MAYBE_AN_ID.search(name) and len(str(value)) < _SHORTEST_KEY)


@lru_cache(_MOST_REMEMBERED)
def _is_credential(name: str) -> bool:
    name = name.removesuffix("__c").lower()
    return _says_so(name) or ("." in name and _says_so(name.rpartition(".")[2]))


def _says_so(name: str) -> bool:
    letters = _NOT_A_LETTER.sub("", name)
    found = _CREDENTIAL.search(letters)
    return found is not None and not (found["token"] and _BUSINESS.search(letters, 0, found.start()))
