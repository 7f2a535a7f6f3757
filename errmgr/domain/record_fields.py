"""A record's plain fields: how a template names them, and which of them say nothing about who the record is."""

import re
from functools import lru_cache
from typing import Any

from errmgr.domain.default_key.names import LONGEST_NAME, tokens

Path = tuple[str, ...]
Fields = dict[Path, Any]

_MOST_FIELDS = 100
_DEPTH = 3
_PLAIN_NAME = re.compile(r"(?!(?:this|true|false|null|undefined|else)$)[A-Za-z_][A-Za-z0-9_]*")
_OF_THE_SYNC = re.compile(
    r"\b(?:sync(?:ed|hronized)?|etl|fivetran|airbyte|sdc|etag|nonce|checksum|attempts?|retry|retries|version|revision"
    r"|(?:last ?)?(?:updated?|modified|changed)(?:at|on|date|time)?|systemmodstamp|modstamp|exported|extracted|fetched"
    r"|loaded|ingested|imported|processed|emitted|pulled|scraped|retrieved|generated|last seen"
    r"|(?:run|batch|job|load|export|extract|import|execution|correlation|trace) ?(?:id|at|date|time|timestamp|ts))\b"
)


def plain_fields(value: object) -> Fields:
    """Its scalars, with those of the objects inside it. Arrays are left out: they hold children."""
    found: Fields = {}
    level: list[tuple[Path, dict[str, Any]]] = [((), value)] if isinstance(value, dict) else []
    for path, holder in level:
        for name, inner in holder.items():
            kind = type(inner)
            if kind is dict:
                if len(path) + 1 < _DEPTH:
                    level.append(((*path, name), inner))
            elif kind is not list:
                found[(*path, name)] = inner if inner == inner else None
                if len(found) == _MOST_FIELDS:
                    return found
    return found


def dotted(path: Path) -> str:
    return ".".join(path)


def expression(path: Path, root: str = "record") -> str | None:
    """The Handlebars that prints the field. None where its name cannot be written."""
    if any(not name.isprintable() or not name or re.search(r"[\]\\{}]|^\*$", name) for name in path):
        return None
    return "{{" + ".".join([root, *(name if _PLAIN_NAME.fullmatch(name) else f"[{name}]" for name in path)]) + "}}"


@lru_cache(maxsize=8192)
def is_volatile(path: Path) -> bool:
    """By its name, the field is about the sync or the latest edit."""
    return _OF_THE_SYNC.search(" ".join(tokens(dotted(path)[-LONGEST_NAME:]))) is not None


def is_calendar(path: Path) -> bool:
    return path[-1].lower() in ("year", "month", "day")
