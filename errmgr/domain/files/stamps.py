"""Ids for rows that have none, such that a second import repeats the first and nothing else does."""

from hashlib import sha256

from errmgr.domain.text import digest

_MOST_COUNTED = 100_000


class Stamps:
    """A row with a time of its own is the same row in any file. One without is the same only in this file, or in
    this run: that tonight's file has it again is news, and taking it for a repeat could hide an error.
    """

    def __init__(self, file_digest: str, run: str | None) -> None:
        self._run = run
        self._timed = digest(run).hex()
        self._untimed = self._timed if run else file_digest
        self._seen: dict[int, int] = {}

    def attempt(self, day: str | None) -> str:
        """Rows whose order in time is unknown must not resolve each other."""
        return f"import-{self._timed[:8]}-{day}" if day else f"import-{self._untimed[:16]}"

    def own_id(self, given: object) -> object:
        return f"{given}@{self._run}" if self._run and isinstance(given, str | int) else given

    def new_id(self, body: bytes, number: int, timed: bool) -> str:
        """`number` counts the file's rows."""
        scope = self._timed if timed else self._untimed
        content = sha256(scope.encode() + body).hexdigest()[:20]
        key = int(content[:15], 16)
        if key in self._seen or len(self._seen) < _MOST_COUNTED:
            self._seen[key] = times = self._seen.get(key, 0) + 1
            return f"{scope[:4]}{content}-{times}"
        # Memory stays flat: from here on, a row's place in the file keeps it apart from its twins.
        return f"{scope[:4]}{number:08x}-{content}"
