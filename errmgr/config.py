"""The settings that come from the environment."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path

from errmgr.domain.problems import InvalidInput


def whole_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if text and not (text.isascii() and text.isdigit() and len(text) < 10):
        raise InvalidInput(name, f"must be a whole number, not {text!r:.60}")
    return int(text) if text else default


@dataclass(frozen=True)
class Config:
    data_dir: Path
    database_url: str | None = None
    broker_url: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    """For processes on several machines, which share no data folder."""
    public_url: str | None = None
    max_backlog_mb: int = 1024
    retention_days: int = 90
    """0 for never."""
    trusted_proxies: int = 0
    """How many proxies every request comes through."""

    @classmethod
    def from_env(cls) -> "Config":
        data_dir = os.environ.get("ERRMGR_DATA_DIR") or user_data_path("errmgr", appauthor=False)
        return cls(
            Path(data_dir).expanduser().absolute(),
            os.environ.get("ERRMGR_DATABASE_URL") or None,
            os.environ.get("ERRMGR_BROKER_URL") or None,
            os.environ.get("ERRMGR_SECRET_KEY") or None,
            os.environ.get("ERRMGR_PUBLIC_URL", "").strip().rstrip("/") or None,
            max_backlog_mb=whole_number("ERRMGR_MAX_BACKLOG_MB", cls.max_backlog_mb),
            retention_days=whole_number("ERRMGR_RETENTION_DAYS", cls.retention_days),
            trusted_proxies=whole_number("ERRMGR_TRUSTED_PROXIES", cls.trusted_proxies),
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

    def webhook_secret(self) -> str:
        """In the form that Standard Webhooks libraries take."""
        return "whsec_" + base64.b64encode(sha256(self.secret("webhook").encode()).digest()).decode()

    def secret(self, purpose: str) -> str:
        """Each purpose gets its own, derived from the one key."""
        return hmac.new((self.secret_key or self._stored_key()).encode(), purpose.encode(), sha256).hexdigest()

    def _stored_key(self) -> str:
        """Generated on first use. Processes that start together all get the same one."""
        path = self.data_dir / "secret.key"
        if not path.exists():
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(32))
                draft.flush()
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text().strip()
