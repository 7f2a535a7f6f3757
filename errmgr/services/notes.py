"""Reads an error's notes. They follow the record to its newer error, until it gets through."""

from datetime import datetime

from errmgr.domain import jsontext
from errmgr.domain.problems import Missing
from errmgr.domain.shapes import Shape
from errmgr.domain.times import to_datetime
from errmgr.services.context import Context
from errmgr.store import notes

MOST_NOTES = 200


class Note(Shape):
    action_id: int
    """Undoing this action takes the note away."""
    error_id: int
    """The error that it was written on, which may be an earlier one."""
    author: str
    written_at: datetime
    text: str
    errors: int
    """How many errors it was written on at once."""


def list_notes(ctx: Context, error_id: int) -> list[Note]:
    """Newest first."""
    with ctx.database.read() as conn:
        rows = notes.on_error(conn, error_id, MOST_NOTES)
    if rows is None:
        raise Missing("error", error_id)
    return [
        Note(row.id, row.on, row.actor, to_datetime(row.at), jsontext.loads(row.detail.encode())["text"], row.changed)
        for row in rows
    ]
