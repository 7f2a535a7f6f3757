"""Looks up the keys of systems whose names the general rules cannot read."""

from errmgr.domain.default_key.known_keys import BY_SYSTEM, SIGNATURES
from errmgr.domain.default_key.names import LONGEST_NAME, read_hint, tokens
from errmgr.domain.default_key.shape import Shape, is_line
from errmgr.domain.default_key.vocabulary import DOCUMENT, THINGS, Words

# Field names in lower case without separators, the best first. Empty where the key has several parts.
Keys = tuple[str, ...]

# What tells the lines of a document apart in QuickBooks, NetSuite, SAP, X12 and EDIFACT.
LINE_KEYS = (
    "txnlineid", "lineuniquekey", "posnr", "ebelp", "buzei", "po101", "it101", "lin01", "sdlnid", "pdlnid", "lnitmseq",
)  # fmt: skip
PRODUCT_KEYS = ("matnr", "itemnmbr", "inventoryid", "catalogobjectid")


def _read_types(text: str) -> dict[Words, Keys]:
    rows = (row.partition("=") for row in text.split(";"))
    return {read_hint(name.strip()): tuple(keys.split()) for names, _, keys in rows for name in names.split(",")}


_SYSTEMS = {name: _read_types(text) for names, text in BY_SYSTEM.items() for name in names.split()}
_SIGNATURES = [tuple(tuple(part.split()) for part in row.split("|")) for row in SIGNATURES.strip().splitlines()]


def documented_keys(application: str | None, hint: Words) -> Keys | None:
    """The key of the hinted type in the hinted system. None if the table does not say."""
    parts = tokens((application or "")[:LONGEST_NAME])
    # The longest name first, so that "SAP Business One" is not taken for SAP.
    names = {"".join(parts[start : start + size]) for start in range(len(parts)) for size in (1, 2, 3, 4)}
    for name in sorted(names & _SYSTEMS.keys(), key=lambda name: (-len(name), name)):
        types = _SYSTEMS[name]
        for start in range(len(hint)):
            if hint[start:] in types:
                return types[hint[start:]]
            # An "order item" is not an item, nor a "product plant" a plant.
            is_master = THINGS.get(hint[start : start + 1], ("", DOCUMENT))[1] < DOCUMENT
            if is_master or (is_line(hint[start:]) and not is_line(hint[start + 1 :])):
                break
        fallback = types.get(("line",) if is_line(hint) else ())
        if fallback is not None:
            return fallback
    return None


def recognised_keys(shape: Shape) -> Keys | None:
    """The key of a record whose field names give its system away."""
    names = shape.by_flat
    for (key,), any_of, none_of in _SIGNATURES:
        if "id" in names and key not in ("id", "uniquekey"):
            continue  # A table with an `id` of its own may copy another system's fields.
        if key in names and (not any_of or any(name in names for name in any_of)):
            return () if any(name in names for name in none_of) else (key,)
    return None if "id" in names else _dataverse_key(shape)


def _dataverse_key(shape: Shape) -> Keys | None:
    """Dataverse writes references as `_name_value`, which leaves the row's own `nameid` as the only one."""
    if not any(field.name.startswith("_") and field.name.endswith("_value") for field in shape.fields):
        return None
    ids = [
        field.flat
        for field in shape.fields
        if field.name.endswith("id") and field.name.islower() and not field.name.startswith(("address", "_"))
        if field.flat not in ("processid", "stageid", "entityimageid", "paid", "isvalid")
    ]
    return (ids[0],) if len(ids) == 1 else None
