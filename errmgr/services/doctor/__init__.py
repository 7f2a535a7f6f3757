"""Checks an installation, and says what to fix. It creates nothing and changes nothing."""

from collections.abc import Iterator

from errmgr.config import Config
from errmgr.services.doctor import broker, database, machine
from errmgr.services.doctor.findings import Finding

__all__ = ["Finding", "examine"]


def examine(config: Config) -> Iterator[Finding]:
    yield from machine.settings(config)
    yield from machine.data_folder(config)
    yield from machine.disk(config)
    yield from broker.examine(config.broker_url)
    yield from database.examine(config)
