"""The tree of a parsed template. `at` is always an offset into the template's text."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Flaw(Exception):
    """Why a template is refused, and where."""

    def __init__(self, at: int, cause: str) -> None:
        super().__init__(cause)
        self.at = at
        self.cause = cause


@dataclass(frozen=True)
class Literal:
    at: int
    value: object


@dataclass(frozen=True)
class Path:
    at: int
    source: str  # As typed, for messages.
    name: str  # Without brackets and quotes: what a closing tag has to repeat.
    parts: tuple[str, ...]
    up: int = 0  # How many times `../` comes first.
    is_data: bool = False  # Starts with `@`.


@dataclass(frozen=True)
class Call:
    """What a tag or a pair of parentheses holds. A lone field is a call without arguments."""

    head: Path
    arguments: tuple["Expression", ...]
    options: dict[str, "Expression"]


Expression = Literal | Path | Call


class Tildes(NamedTuple):
    before: bool = False
    after: bool = False


@dataclass
class Text:
    """`original` decides whether a tag stands alone on its line, and `value` is what is left to print."""

    original: str
    value: str
    start_trimmed: bool = False
    end_trimmed: bool = False


@dataclass(frozen=True)
class Comment:
    tildes: Tildes


@dataclass(frozen=True)
class Output:
    call: Call
    tildes: Tildes


@dataclass
class Block:
    call: Call
    parameters: tuple[str, ...]
    opening: Tildes
    inverted: bool = False  # Opened with `{{^`, so that `first` is the branch for a false value.
    chained: bool = False  # Opened with `{{else name`, and closed by the tag that closes the block before it.
    first: list["Node"] = field(default_factory=list)
    second: list["Node"] | None = None  # What follows `{{else}}`.
    middle: Tildes = field(default_factory=Tildes)
    closing: Tildes = field(default_factory=Tildes)


Node = Text | Comment | Output | Block
