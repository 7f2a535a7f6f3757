"""The default trace key: the field most likely to be a record's own identifier."""

from errmgr.domain.keytext import key_text

__all__ = ["default_child_key", "default_key"]

_OWN = ("PBRowIdentity", "_id", "id", "Id", "ID", "sys_id", "internalId")


def default_key(
    record: object, application: str | None = None, record_type: str | None = None
) -> tuple[str, str] | None:
    """The field that identifies the record and its key text, or None when in doubt."""
    return _first(record, (*_OWN, "order_id", "product_code"))


def default_child_key(
    child: object, application: str | None = None, path_to_many: str | None = None
) -> tuple[str, str] | None:
    """The field that tells a child from its siblings and its key text, or None when in doubt."""
    return _first(child, (*_OWN, "line_id", "sku"))


def _first(record: object, names: tuple[str, ...]) -> tuple[str, str] | None:
    if isinstance(record, dict):
        for name in names:
            if name in record:
                text = None if isinstance(record[name], bool) else key_text(record[name])
                return None if text is None else (name, text)
    return None
