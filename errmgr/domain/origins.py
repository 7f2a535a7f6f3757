"""The five tracing columns, which say where a row came from."""

from collections.abc import Iterable

from errmgr.domain.keytext import key_text
from errmgr.domain.text import visible

ORIGIN_COLUMNS = {
    "transGeneratorId": "SYS_TransGeneratorID",
    "originId": "SYS_OriginID",
    "originRowIdentity": "SYS_OriginRowIdentity",
    "originColumnId": "SYS_OriginColumnID",
    "dataSetId": "SYS_DataSetID",
}
ROW_IDENTITY = "PBRowIdentity"

_FIELD_OF_COLUMN = {column.lower(): field for field, column in ORIGIN_COLUMNS.items()}
_FIELD_OF_NAME = _FIELD_OF_COLUMN | {field.lower(): field for field in ORIGIN_COLUMNS}


def origin_field(name: str) -> str | None:
    """The field of `origin` that a field's or a column's name stands for, in any letter case."""
    return _FIELD_OF_NAME.get(name.lower())


def own_origin(row: object) -> dict[str, str] | None:
    """What a row's own tracing columns hold. A value that names nothing is passed over: it is the producer's data."""
    # Every event comes through here, and most have no such column.
    if type(row) is not dict or "sys_" not in "".join(row).lower():
        return None
    found = {
        field: visible(text)
        for name, value in row.items()
        if (field := _FIELD_OF_COLUMN.get(name.lower())) and (text := key_text(value))
    }
    return found or None


def missing_columns(names: Iterable[str]) -> list[str]:
    present = {name.lower() for name in names}
    return [column for column in ORIGIN_COLUMNS.values() if column.lower() not in present]
