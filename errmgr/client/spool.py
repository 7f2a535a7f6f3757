"""The folder in which events wait for the server. The processes of one user share it.

An event is appended to a file as it is reported, so one that was reported survives even a kill. Whoever writes or
sends a file holds an flock on it, and the system frees that when the process dies. Names sort by time:

    ID.events        one request's worth of NDJSON
    RUN.run          a run under way that may yet be marked complete; removing the file forbids that
    ID.RUN.complete  the same file after the run: a request that waits for every `.events` file before it
    ID.refused       events that the server will never take, kept for a person
"""

import errno
import fcntl
import os
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from errmgr.client.encoding import encode
from errmgr.client.stamps import stamps

# Far below the server's limits on bytes and events, and just below the default limit of nginx.
FILE_BYTES = 1_000_000
_KEEP_FREE = 64 * 1024 * 1024
_ABANDONED_RUN_SECONDS = 30 * 86_400


def run_mark(flow: object, run_id: object) -> str:
    return sha256(encode([flow, run_id])).hexdigest()[:24]


class Spool:
    """Its methods raise OSError where the disk lets them down."""

    def __init__(self, url: str, parent: str | os.PathLike[str] | None) -> None:
        # One folder for each server, so that no event reaches a server that it was not meant for.
        name = sha256(url.encode()).hexdigest()[:16]
        if parent := parent or os.environ.get("ERRMGR_SPOOL_DIR"):
            choices = [Path(parent).expanduser().absolute() / name]
        else:
            choices = list(_usual_folders(name))
        self.folder = next((folder for folder in choices if _usable(folder)), choices[0])
        self._lock = threading.RLock()
        self._writing: int | None = None
        self._written = 0
        self._locked: set[int] = set()

    def renew(self) -> None:
        """In a forked process. Closing its copies leaves the locks with the parent, where unlocking would not."""
        for descriptor in self._locked:
            with suppress(OSError):
                os.close(descriptor)
        self._lock, self._writing, self._locked = threading.RLock(), None, set()

    def append(self, line: bytes) -> None:
        with self._lock:
            if self._written + len(line) > FILE_BYTES:
                self.seal()
            if self._writing is None:
                self._writing, self._written = self._new_file(), 0
            if (written := os.write(self._writing, line)) < len(line):
                os.ftruncate(self._writing, self._written)
                self.seal()
                raise OSError(errno.ENOSPC, "The disk is full")
            self._written += written

    def seal(self) -> None:
        """Ends the file in hand, so that it can be sent."""
        with self._lock:
            descriptor, self._writing = self._writing, None
            if descriptor is not None:
                self._close(descriptor)

    def waiting(self) -> list[str]:
        """The names of the files to send, oldest first."""
        with suppress(OSError):
            if _is_private(self.folder):
                return sorted(path.name for path in self.folder.iterdir() if path.suffix in (".events", ".complete"))
        return []

    @contextmanager
    def claimed(self, name: str) -> Iterator[bytes | None]:
        """A file's content, for this sender alone. None if someone else has the file, or has sent it."""
        descriptor = None
        with suppress(FileNotFoundError):
            descriptor = self._open_locked(name, os.O_RDWR)
        if descriptor is None:
            yield None
            return
        try:
            with open(descriptor, "rb", closefd=False) as file:
                content = file.read()
            yield content
        finally:
            self._close(descriptor)

    def has_events_before(self, name: str) -> bool:
        return any(path.name < name and path.suffix == ".events" for path in self.folder.iterdir())

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def sync(self, name: str) -> None:
        """Makes a file survive a power cut."""
        with suppress(FileNotFoundError), (self.folder / name).open("rb") as file:
            os.fsync(file.fileno())

    def set_aside(self, content: bytes) -> Path:
        return self._write(f"{stamps.new_id()}.refused", content)

    def begin_run(self, mark: str, request: bytes) -> None:
        self._write(f"{mark}.run", request)
        for path in self.folder.glob("*.run"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _ABANDONED_RUN_SECONDS:
                    path.unlink()

    def complete_run(self, mark: str) -> bool:
        """False if the run was spoilt."""
        self.seal()
        try:
            (self.folder / f"{mark}.run").rename(self.folder / f"{stamps.new_id()}.{mark}.complete")
        except FileNotFoundError:
            return False
        return True

    def spoil_run(self, mark: str) -> bool:
        """Keeps a run from being marked complete, in any process. False if it was not going to be."""
        # In this order, a run that ends at this very moment is caught under one name or the other.
        with suppress(FileNotFoundError):
            (self.folder / f"{mark}.run").unlink()
            return True
        ended = [name for name in self.waiting() if name.endswith(f".{mark}.complete")]
        for name in ended:
            self.remove(name)
        return bool(ended)

    def _write(self, name: str, content: bytes) -> Path:
        _prepare(self.folder)
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_bytes(content)
        return path

    def _new_file(self) -> int:
        _prepare(self.folder)
        if shutil.disk_usage(self.folder).free < _KEEP_FREE:
            raise OSError(errno.ENOSPC, "The disk is nearly full, and the pipeline may need what is left")
        while True:
            # A sender may take the empty file before it is locked here. Then another name will do.
            descriptor = self._open_locked(f"{stamps.new_id()}.events", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            if descriptor is not None:
                return descriptor

    def _open_locked(self, name: str, flags: int) -> int | None:
        descriptor = os.open(self.folder / name, flags, 0o600)
        self._locked.add(descriptor)
        mine = False
        try:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Whoever held the lock before may have sent and removed the file.
                mine = (self.folder / name).exists()
        finally:
            if not mine:
                self._close(descriptor)
        return descriptor if mine else None

    def _close(self, descriptor: int) -> None:
        self._locked.discard(descriptor)
        # Closing alone would leave the lock with any process that was forked just after the file was opened.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        with suppress(OSError):
            os.close(descriptor)


def _usual_folders(name: str) -> Iterator[Path]:
    yield user_state_path("errmgr", appauthor=False) / "spool" / name
    # Containers often have no home that can be written to.
    with suppress(OSError):
        yield Path(tempfile.gettempdir()) / f"errmgr-spool-{os.geteuid()}-{name}"


def _is_private(folder: Path) -> bool:
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


def _prepare(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(folder):
        raise PermissionError(errno.EACCES, "It must be a folder that only this user can open", str(folder))


def _usable(folder: Path) -> bool:
    with suppress(OSError):
        _prepare(folder)
        return os.access(folder, os.W_OK)
    return False
