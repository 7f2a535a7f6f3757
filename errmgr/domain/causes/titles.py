"""A cause's title: the message with its variable parts masked."""

import re

MASK = "‹…›"
_VALUE = re.compile(r"(?<![\w@.-])(?=[\w@.-]*[\d@])[\w@.-]*\w")


def cause_title(message: str, record: object = None, child: object = None) -> str:
    return _VALUE.sub(MASK, message)


def masked_values(message: str, record: object = None, child: object = None) -> list[str]:
    return _VALUE.findall(message)
