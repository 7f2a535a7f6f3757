"""The settings that come from the environment."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Config:
    data_dir: Path
    database_url: str | None = None
    broker_url: str | None = None
    public_url: str | None = None

    @classmethod
    def from_env(cls) -> "Config":
        data_dir = os.environ.get("ERRMGR_DATA_DIR") or user_data_path("errmgr", appauthor=False)
        return cls(
            Path(data_dir).expanduser().absolute(),
            os.environ.get("ERRMGR_DATABASE_URL") or None,
            os.environ.get("ERRMGR_BROKER_URL") or None,
            os.environ.get("ERRMGR_PUBLIC_URL", "").strip().rstrip("/") or None,
        )

    def private_file(self, name: str) -> Path:
        """A file in the data folder that only its owner can read. It is created empty if it is absent."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.data_dir / name
        # Exclusive, because closing a second handle to an open database would drop SQLite's locks on it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        return path

    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.private_file('errmgr.db')}"

    def secret(self, name: str) -> str:
        """Generated on first use. Processes that start together all get the same one."""
        path = self.data_dir / name
        if not path.exists():
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(32))
                draft.flush()
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text().strip()
