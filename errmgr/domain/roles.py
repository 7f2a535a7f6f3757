"""Who may do what."""

from typing import Literal

Permission = Literal["send", "read", "act", "administer"]

ROLES: dict[str, frozenset[Permission]] = {
    "ingest": frozenset({"send"}),
    "viewer": frozenset({"read"}),
    "operator": frozenset({"read", "act"}),
    "admin": frozenset({"send", "read", "act", "administer"}),
}
USER_ROLES = ("viewer", "operator", "admin")


def allows(role: str, permission: Permission) -> bool:
    return permission in ROLES[role]
