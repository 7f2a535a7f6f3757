"""The fields of a stored event that only its body holds, read quickly enough for a download."""

from typing import Any

import msgspec

from errmgr.domain import jsontext
from errmgr.domain.events import FIELDS, parse_event

NULL = msgspec.Raw(b"null")


class Details(msgspec.Struct, rename="camel", gc=False):
    time_taken: int | float | None = None
    child_index: int | None = None
    code: str | int | None = None
    source: str | None = None
    retry_id: str | None = None
    export_data_uri: str | None = msgspec.field(default=None, name="exportDataURI")
    import_data_uri: str | None = msgspec.field(default=None, name="importDataURI")
    record: msgspec.Raw = NULL
    child: msgspec.Raw = NULL


_read_details = msgspec.json.Decoder(Details).decode
_read_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def details(body: bytes) -> Details:
    """The record and the child stay the text that came, so that no number loses a digit."""
    try:
        found = _read_details(body)
        text = f"{found.code}{found.source}{found.retry_id}{found.export_data_uri}{found.import_data_uri}"
        if "\0" not in text and "‹" not in text:
            return found
    except msgspec.DecodeError:
        pass
    # The full reader takes odd types and odd JSON, and gives text its visible form.
    event, fields = parse_event(body), _raw_fields(body)
    plain: dict[str, Any] = {name: getattr(event, name) for name in Details.__struct_fields__}
    plain.update(record=fields.get("record", NULL), child=fields.get("child", NULL))
    return Details(**plain)


def other_fields(body: bytes) -> msgspec.Raw:
    fields = _raw_fields(body)
    if FIELDS.issuperset(fields):
        return NULL
    pairs = [_quoted(name) + b":" + value for name, value in fields.items() if name not in FIELDS]
    return msgspec.Raw(b"{" + b",".join(pairs) + b"}")


def _quoted(name: str) -> bytes:
    return msgspec.json.encode(name) if name.isascii() else jsontext.dumps(name).encode()


def _raw_fields(body: bytes) -> dict[str, msgspec.Raw]:
    try:
        return _read_fields(body)
    except msgspec.DecodeError:
        return {name: msgspec.Raw(jsontext.dumps(value).encode()) for name, value in jsontext.loads_exact(body).items()}
