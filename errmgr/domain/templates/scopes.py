"""What a path means inside blocks: `this`, `../`, `@index` and block parameters."""

import re
from collections.abc import Callable
from typing import NamedTuple

from errmgr.domain.templates.run import Run
from errmgr.domain.templates.syntax import Path
from errmgr.domain.templates.values import MISSING, is_truthy, member


class Scope(NamedTuple):
    """Each tuple has the innermost block first."""

    contexts: tuple[object, ...] = ()  # The run itself comes after the last.
    loops: tuple[dict[str, object], ...] = ()
    parameters: tuple[tuple[object, ...], ...] = ()


class Place(NamedTuple):
    """What is known about a spot in the template before any record is seen."""

    outermost: bool = True  # No block around it changes `this`.
    parameters: tuple[tuple[str, ...], ...] = ()


Read = Callable[[Run, Scope], object]
Print = Callable[[Run, Scope], str]

_SCOPED = re.compile(r"^\.|this\b", re.ASCII)


def is_plain_name(path: Path) -> bool:
    """Only such a path can be a helper's name."""
    return len(path.parts) == 1 and not path.up and not path.is_data and not _SCOPED.search(path.name)


def find_parameter(path: Path, place: Place) -> tuple[int, int] | None:
    if path.parts and not path.up and not _SCOPED.search(path.name):
        for level, names in enumerate(place.parameters):
            if path.parts[0] in names:
                return level, names.index(path.parts[0])
    return None


def record_field(path: Path, place: Place) -> str | None:
    """The field's name, if the path is sure to read one straight from the record."""
    if not place.outermost or path.up or path.is_data or find_parameter(path, place):
        return None
    match path.parts:
        case ("record", name):
            return name
        case (name,) if name not in ("record", "_PARENT", ""):
            return name
    return None


def path_reader(path: Path, place: Place) -> Read:
    parts = path.parts
    if parameter := find_parameter(path, place):
        return _follow(_parameter(*parameter), parts[1:])
    if not parts or not parts[0]:
        return _context(path.up)
    return _data(path.up, parts) if path.is_data else _follow(_context(path.up), parts)


def _follow(start: Read, parts: tuple[str, ...]) -> Read:
    def read(run: Run, scope: Scope) -> object:
        value = start(run, scope)
        for part in parts:
            if value is None:
                break
            value = member(run, value, part)
        return value

    return read


def _context(up: int) -> Read:
    def read(run: Run, scope: Scope) -> object:
        depth = len(scope.contexts)
        return scope.contexts[up] if up < depth else run if up == depth else MISSING

    return read


def _parameter(level: int, index: int) -> Read:
    def read(run: Run, scope: Scope) -> object:
        values = scope.parameters[level]
        return values[index] if index < len(values) else MISSING

    return read


def _data(up: int, parts: tuple[str, ...]) -> Read:
    def read(run: Run, scope: Scope) -> object:
        if parts[0] == "root":
            value = run if up <= len(scope.loops) else MISSING
        else:
            value = scope.loops[up].get(parts[0], MISSING) if up < len(scope.loops) else MISSING
        for part in parts[1:]:
            if not is_truthy(value):
                break
            value = member(run, value, part)
        return value

    return read
