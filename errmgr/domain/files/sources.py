"""Tells a file's format, and gives its rows as often as they are asked for."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from errmgr.domain.files import delimited, documents, workbooks
from errmgr.domain.files.rows import Options, Row, Unreadable
from errmgr.domain.files.tables import Header, column_names, table_rows
from errmgr.domain.problems import InvalidInput

_BLOCK = 64 * 1024
_HEAD_LINES = 300
# Given other Latin code pages to choose from, the detector takes many short Windows-1252 files for one of them.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
)
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
_JSON_SUFFIXES = (".json", ".ndjson", ".jsonl")


class Source:
    """`file` must be seekable. Raises InvalidInput where it holds no table or JSON that can be read."""

    def __init__(self, file: IO[bytes], name: str, options: Options) -> None:
        self.file = file
        self.header: Header | None = None
        self.documents = documents.Documents()
        self.encoding: str | None = None
        file.seek(0)
        is_workbook = file.read(4) in workbooks.SIGNATURES
        file.seek(0)
        if is_workbook:
            self._sheet, self.header = workbooks.find_sheet(file, options.sheet, options.message_column)
            self.format = f"Workbook, sheet {self._sheet.name!r}"
            return
        import chardet  # Most servers never read a file, and are spared its tables.

        self.encoding = _checked(
            options.encoding or chardet.detect(_sample(file), include_encodings=_ENCODINGS)["encoding"]
        )
        with self._text() as text:
            head = text.read(4 * _BLOCK)
        if not head.strip():
            raise InvalidInput("file", "is empty")
        if _JSON_START.match(head) or name.lower().endswith(_JSON_SUFFIXES):
            long_first_line = len(head) == 4 * _BLOCK and name.lower().endswith(_JSON_SUFFIXES[1:])
            self.format = "NDJSON" if long_first_line or documents.is_ndjson(head) else "JSON"
            return
        with self._text(newline="") as text:
            self._dialect, self.header = delimited.find_table(list(islice(text, _HEAD_LINES)), options.message_column)
        self.format = f"CSV with {delimited.SEPARATORS[self._dialect.separator]}"

    @property
    def names(self) -> tuple[str, ...] | None:
        """A table's columns. In JSON each row has its own."""
        return self.header and column_names(self.header)

    def rows(self) -> Iterator[Row | Unreadable]:
        if self.header is None:
            with self._text() as text:
                yield from self.documents.lines(text) if self.format == "NDJSON" else self.documents.document(text)
        elif self.encoding is None:
            yield from table_rows(self.header, workbooks.read_cells(self._sheet))
        else:
            with self._text(newline="") as text:
                yield from table_rows(self.header, delimited.read_cells(text, self._dialect))

    @contextmanager
    def _text(self, newline: str | None = None) -> Iterator[IO[str]]:
        self.file.seek(0)
        file: Any = self.file
        text = io.TextIOWrapper(file, "utf-8-sig" if self.encoding == "utf-8" else self.encoding, newline=newline)
        try:
            yield text
        except UnicodeError as error:
            near = error.object[max(error.start - 30, 0) : error.end] if isinstance(error, UnicodeDecodeError) else b""
            problem = f"the file is not {self.encoding} throughout: see {near!r}. Name its encoding, such as cp1252."
            raise InvalidInput("encoding", problem) from None
        finally:
            if not file.closed:
                text.detach()


def _sample(file: IO[bytes]) -> bytes:
    """The first stretch that is not plain ASCII, which alone says something about the encoding."""
    first = block = file.read(_BLOCK)
    while block and block.isascii():
        block = file.read(_BLOCK)
    return block + file.read(_BLOCK) if block else first


def _checked(encoding: str | None) -> str:
    if encoding is None:
        raise InvalidInput("encoding", "the file looks like neither text nor a workbook. If it is text, name this.")
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InvalidInput("encoding", f"{encoding!r:.60} is not the name of one, such as utf-8 or cp1252") from None
