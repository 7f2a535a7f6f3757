"""Reads a sheet of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from errmgr.domain.files.tables import HEAD_ROWS, Cells, Header, find_header, no_header
from errmgr.domain.keytext import scalar_text
from errmgr.domain.problems import InvalidInput

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MOST_CELLS = 50_000_000
_LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


def find_sheet(file: IO[bytes], name: str | None, message_column: str | None) -> tuple[CalamineSheet, Header]:
    found, heads = [], []
    try:
        _check_size(file)
        book = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if name is not None and name not in names:
            raise InvalidInput("sheet", f"{name!r:.60} is not among the workbook's sheets, {_listed(names)}")
        for title in [name] if name else names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            heads.append(list(islice(read_cells(sheet), HEAD_ROWS)))
            if header := find_header(heads[-1], message_column):
                found.append((sheet, header))
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise InvalidInput("file", f"is not a workbook that can be read: {error}") from None
    if not found:
        raise no_header([row for head in heads for row in head], message_column)
    if len(found) > 1:
        raise InvalidInput("sheet", f"{_listed([sheet.name for sheet, _ in found])} all hold errors. Name one.")
    return found[0]


def _check_size(file: IO[bytes]) -> None:
    """The reader makes room for every cell up to the last, so one stray cell in a far corner would end the process."""
    if file.read(4) == SIGNATURES[0]:
        archive = zipfile.ZipFile(file)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (last := _LAST_CELL.search(archive.open(name).read(4096))):
                letters, rows = last[1].decode(), int(last[2])
                columns = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                if columns * rows > _MOST_CELLS:
                    problem = f"has a sheet that reaches cell {letters}{rows}, past the limit of {_MOST_CELLS:,} cells"
                    raise InvalidInput("file", f"{problem}. Delete the stray cells, or save it as CSV.")
    file.seek(0)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def read_cells(sheet: CalamineSheet) -> Iterator[Cells]:
    """Cells as text, so that a workbook gives the same records as the CSV that is saved from it."""
    if sheet.start is not None:
        rows: Any = sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(rows, 1):
            yield line, [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(cell: object) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, CellError):
        return cell.value
    # A workbook holds every number as a float, and 144.0 is the key 144.
    return scalar_text(cell) or str(cell)
