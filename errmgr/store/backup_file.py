"""The backup's format, which no release may change in a way that leaves older files unreadable.

A gzip stream holds `MAGIC` and then MessagePack frames, each after its length: a header, any number of row frames, and
an end. It has no SQL in it, so either database can read what the other wrote. gzip's checksum covers all of it.
"""

import gzip
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import msgspec

from errmgr.domain.problems import Problem

MAGIC = b"errmgr backup 1\n"
_LENGTH = struct.Struct(">I")
_FRAME_BYTES = 1024 * 1024


class Header(msgspec.Struct, tag="header"):
    revision: str
    release: str
    made_at: int
    key_print: str | None
    columns: dict[str, list[str]]
    last_ids: dict[str, int]


class Rows(msgspec.Struct, tag="rows"):
    table: str
    rows: msgspec.Raw
    """Left encoded, so that checking a file costs little."""

    def decoded(self) -> list[list[Any]]:
        return msgspec.msgpack.decode(self.rows, type=list[list[Any]])


class _End(msgspec.Struct, tag="end"):
    pass


_encode = msgspec.msgpack.Encoder().encode
_decoder: msgspec.msgpack.Decoder[Header | Rows | _End] = msgspec.msgpack.Decoder(Header | Rows | _End)


def write(file: IO[bytes], header: Header, tables: Iterable[tuple[str, Iterable[Sequence[Any]]]]) -> int:
    """Returns the number of rows."""
    count = 0
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:

        def put(frame: Header | Rows | _End) -> None:
            encoded = _encode(frame)
            packed.write(_LENGTH.pack(len(encoded)))
            packed.write(encoded)

        packed.write(MAGIC)
        put(header)
        for name, rows in tables:
            for part in _parts(rows):
                put(Rows(name, msgspec.Raw(_encode(part))))
                count += len(part)
        put(_End())
    return count


def _parts(rows: Iterable[Sequence[Any]]) -> Iterator[list[msgspec.Raw]]:
    """Cut by size and not by number, since one row may hold 32 MB."""
    part, size = [], 0
    for row in rows:
        part.append(msgspec.Raw(encoded := _encode(row)))
        size += len(encoded)
        if size >= _FRAME_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def looks_like_one(file: IO[bytes]) -> bool:
    try:
        return gzip.GzipFile(fileobj=file, mode="rb").read(len(MAGIC)) == MAGIC
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def read(file: IO[bytes]) -> tuple[Header, Iterator[Rows]]:
    """From the start of the file. The rows end in a `Problem` unless the file was whole."""
    file.seek(0)
    if not looks_like_one(file):
        raise Problem("This file is not an errmgr backup. Nothing was changed.")
    file.seek(0)
    packed = gzip.GzipFile(fileobj=file, mode="rb")
    packed.read(len(MAGIC))
    header = _frame(packed)
    if not isinstance(header, Header):
        raise _damaged()
    return header, _rows(packed, header)


def _rows(packed: gzip.GzipFile, header: Header) -> Iterator[Rows]:
    while isinstance(frame := _frame(packed), Rows) and frame.table in header.columns:
        yield frame
    # The checksum is compared only by a read past the end.
    if not isinstance(frame, _End) or _read(packed, 1):
        raise _damaged()


def _frame(packed: gzip.GzipFile) -> Header | Rows | _End:
    try:
        (length,) = _LENGTH.unpack(_read(packed, _LENGTH.size))
        # In pieces, because a damaged length could ask for gigabytes.
        encoded = bytearray()
        while piece := _read(packed, min(length - len(encoded), _FRAME_BYTES)):
            encoded += piece
        return _decoder.decode(encoded)
    except (struct.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise _damaged() from None


def _read(packed: gzip.GzipFile, size: int) -> bytes:
    try:
        return packed.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _damaged() from None


def _damaged() -> Problem:
    return Problem("This backup is cut short or damaged. Nothing was changed.")
