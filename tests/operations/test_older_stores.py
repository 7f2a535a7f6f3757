"""Every format that there has been must open whole. `python -m tests.fixtures.make_store` makes the newest fixture."""

import gzip
import json
from contextlib import closing

import pytest

from errmgr.config import Config
from errmgr.services import backups, sign_in
from errmgr.services.context import Context
from errmgr.store import schema
from tests.fixtures.make_store import STORES
from tests.support import full_store
from tests.support.api import Api, success
from tests.support.invariants import assert_tallies_match


def as_far_as(known, shown):
    """What is shown, without the fields that later releases have added."""
    if isinstance(known, dict) and isinstance(shown, dict):
        return {name: as_far_as(known[name], value) for name, value in shown.items() if name in known}
    if isinstance(known, list) and isinstance(shown, list) and len(known) == len(shown):
        return list(map(as_far_as, known, shown))
    return shown


def assert_opens_whole(config, revision):
    expected = json.loads(gzip.decompress((STORES / revision / "expected.json.gz").read_bytes()))
    ctx = Context.open(config)
    with closing(ctx.database):
        ctx.clock = lambda: expected["now"]
        counts = {name: len(rows) for name, rows in full_store.rows(ctx).items()}
        assert as_far_as(expected["rows"], counts) == expected["rows"]
        api = Api(ctx, expected["token"])
        for path, shown in full_store.shown(api, expected["shown"]).items():
            assert as_far_as(expected["shown"][path], shown) == expected["shown"][path], path

        assert sign_in.sign_in(ctx, "admin", full_store.PASSWORD, "127.0.0.1").role == "admin"
        before = api.open_keys()
        api.send(success(4))
        assert set(before) ^ set(api.open_keys()) == {"4", "still in the inbox"}
        assert_tallies_match(ctx)


@pytest.mark.parametrize("revision", schema.revisions())
def test_embedded_database_of_every_format_opens_whole(tmp_path, revision):
    (tmp_path / "errmgr.db").write_bytes(gzip.decompress((STORES / revision / "errmgr.db.gz").read_bytes()))
    assert_opens_whole(Config(tmp_path), revision)


@pytest.mark.parametrize("revision", schema.revisions())
def test_backup_of_every_format_restores_whole(tmp_path, database_url, revision):
    config = Config(tmp_path, database_url)
    with (STORES / revision / "errmgr.backup").open("rb") as file:
        backups.restore(config, file)
    assert_opens_whole(config, revision)
