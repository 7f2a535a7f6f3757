"""The settings, the data folder and its disk."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from errmgr import logs
from errmgr.config import Config
from errmgr.domain.notifications.settings import checked_public_url
from errmgr.domain.problems import InvalidInput
from errmgr.services.doctor.findings import Finding

MIN_KEY_LENGTH = 32
FAULT_BELOW_BYTES = 100 * 10**6
WARN_BELOW_BYTES = 2 * 10**9


def settings(config: Config) -> Iterator[Finding]:
    try:
        logs.chosen()
        if config.public_url:
            checked_public_url("ERRMGR_PUBLIC_URL", config.public_url)
    except InvalidInput as problem:
        yield Finding("fault", "settings", str(problem), f"Change or unset {problem.field}.")
    if config.secret_key and len(config.secret_key) < MIN_KEY_LENGTH:
        fix = "Whoever guesses it can sign webhooks. Use the output of `openssl rand -hex 32`."
        yield Finding("warning", "secret key", f"ERRMGR_SECRET_KEY has fewer than {MIN_KEY_LENGTH} characters.", fix)


def _nearest(path: Path) -> Path:
    # os.path.exists, unlike Path.exists, does not raise where a parent is closed to this user.
    return next(folder for folder in (path, *path.parents) if os.path.exists(folder))  # noqa: PTH110


def data_folder(config: Config) -> Iterator[Finding]:
    folder, nearest = config.data_dir, _nearest(config.data_dir)
    elsewhere = "or set ERRMGR_DATA_DIR to another folder."
    if not nearest.is_dir():
        yield Finding("fault", "data folder", f"{nearest} is not a folder.", f"Move it away, {elsewhere}")
        return
    if nearest != folder:
        if os.access(nearest, os.W_OK | os.X_OK):
            yield Finding("ok", "data folder", f"{folder} will be made on first use.")
        else:
            yield Finding("fault", "data folder", f"{folder} cannot be made.", f"Make it for this user, {elsewhere}")
        return
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        yield Finding("fault", "data folder", f"This user cannot use {folder}.", f"Run as its owner, {elsewhere}")
        return
    files = sorted([*folder.glob("errmgr.db*"), *folder.glob("secret.key")])
    findings = [
        Finding("fault", "data folder", f"This user cannot use {file}.", "Run as its owner, or give it to this user.")
        for file in files
        if not os.access(file, os.R_OK if file.name == "secret.key" else os.R_OK | os.W_OK)
    ]
    if shared := [path for path in (folder, *files) if os.name == "posix" and _mode(path) & 0o077]:
        fix = f"chmod go-rwx {shlex.join(map(str, shared))}"
        if shared[0] == folder and len(shared) > 1:
            findings.append(Finding("fault", "data folder", "Other users have access to the records or the key.", fix))
        else:
            findings.append(Finding("warning", "data folder", f"{shared[0]} is not private to its owner.", fix))
    yield from findings or [Finding("ok", "data folder", f"{folder} is private to its owner.")]


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except FileNotFoundError:  # SQLite's log goes when its last connection closes.
        return 0


def disk(config: Config) -> Iterator[Finding]:
    free = shutil.disk_usage(_nearest(config.data_dir)).free
    text = f"{free / 1e9:,.2f} GB are free for the data folder."
    if config.database_url:
        text += " The database server's disk cannot be seen from here."
    fix = "Free some space. On a full disk errmgr refuses events."
    if free < FAULT_BELOW_BYTES:
        yield Finding("fault", "disk", text, fix)
    elif free < WARN_BELOW_BYTES and not config.database_url:
        yield Finding("warning", "disk", text, fix)
    else:
        yield Finding("ok", "disk", text)
