import gzip
import io
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.config import Config
from errmgr.domain.problems import Problem
from errmgr.services import applying, backups, tokens, users
from errmgr.services.context import Context
from errmgr.services.work import do_waiting_work
from errmgr.store import backup_file, schema
from tests.support import full_store
from tests.support.api import Api, error
from tests.support.invariants import assert_tallies_match

LATER_REVISION = """
from alembic import op
revision, down_revision = "9000", {!r}
def upgrade():
    op.execute("ALTER TABLE flows ADD COLUMN shout TEXT")
    op.execute("UPDATE flows SET shout = upper(name)")
    op.execute("INSERT INTO flows (name) VALUES ('added by the migration')")
"""


def backed_up(config):
    file = io.BytesIO()
    backups.back_up(config, file)
    return file


def rewritten(file, spoil_rows=lambda table, rows: rows, **changes):
    header, frames = backup_file.read(file)
    copy, tables = io.BytesIO(), ((frame.table, spoil_rows(frame.table, frame.decoded())) for frame in frames)
    backup_file.write(copy, msgspec.structs.replace(header, **changes), tables)
    return copy


def test_store_moves_to_the_other_database_whole_and_goes_on_working(api, database_url, request, tmp_path):
    full_store.fill(api)
    now = api.ctx.clock()
    api.ctx.clock = lambda: now
    deleted = tokens.create_token(api.ctx, "viewer", "deleted", "tests")[0].id
    api.call("DELETE", f"/tokens/{deleted}")
    config = Config(tmp_path / "other", None if database_url else request.getfixturevalue("postgres_url"))
    assert not backups.restore(config, backed_up(api.ctx.config)).same_key

    ctx = Context.open(config)
    with closing(ctx.database):
        ctx.clock, moved, paths = api.ctx.clock, Api(ctx, api.token), full_store.addresses(api)
        assert full_store.rows(ctx) == full_store.rows(api.ctx)
        assert full_store.shown(moved, paths) == full_store.shown(api, paths)
        assert tokens.create_token(ctx, "viewer", "new", "tests")[0].id > deleted
        moved.send(error(1, flow="new", runId="new", batchId="new"))
        assert moved.open_keys(flow="new") == ["1"]


def test_backup_is_one_snapshot_though_events_are_applied_meanwhile(api, tmp_path, monkeypatch):
    api.send(error(0))
    keys, all_rows = count(1), backups.all_rows
    monkeypatch.setattr(backups, "all_rows", lambda *table: api.send(error(next(keys))) and all_rows(*table))
    backups.restore(Config(tmp_path / "copy"), backed_up(api.ctx.config))
    copy = Context.open(Config(tmp_path / "copy"))
    assert (Api(copy).open_keys(), len(api.open_keys()) > 20) == (["0"], True)
    assert_tallies_match(copy)


def test_replacing_must_be_asked_for_and_turns_back_no_id_and_no_mark(api):
    api.send(error(1), error(2))
    file = backed_up(api.ctx.config)
    api.send(error(3), error(3, type="exported"))
    action = api.post("/errors/resolve", {"filter": {"traceKey": "1"}})["actionId"]
    seen, item = api.get("/errors"), api.get("/items")["items"][0]["id"]
    with pytest.raises(Problem, match="--replace"):
        backups.restore(api.ctx.config, file)
    assert api.open_keys() == ["2", "3"]

    assert backups.restore(api.ctx.config, file, replace=True).same_key
    api.send(error(4), error(4, type="exported"))
    assert api.errors(traceKey="4")[0]["id"] > max(found["id"] for found in seen["errors"])
    assert api.get("/items")["items"][0]["id"] > item
    # That list showed neither 1, which is open again, nor 4.
    assert api.post("/errors/resolve", {"filter": {}, "asOf": seen["asOf"]})["changed"] == 0
    outcome = api.post("/errors/resolve", {"filter": {}, "asOf": api.get("/errors")["asOf"]})
    assert (outcome["changed"], outcome["actionId"] > action) == (3, True)
    assert_tallies_match(api.ctx)


def test_restore_in_the_middle_of_a_batch_loses_none_of_the_backups_waiting_events(api, tmp_path, monkeypatch):
    other = Api(Context.open(Config(tmp_path / "other")))
    for key in ("first", "second"):
        other.post("/events", [error(key)])
    files, prepare = [backed_up(other.ctx.config)], applying.prepare

    def prepare_while_restored(*batch):
        if files:
            backups.restore(api.ctx.config, files.pop(), replace=True)
        return prepare(*batch)

    monkeypatch.setattr(applying, "prepare", prepare_while_restored)
    api.send(error("replaced"))
    api.token = other.token
    assert api.open_keys() == ["first", "second"]
    assert api.send(error("third"))["ingestId"] == 5


def test_file_that_cannot_be_restored_changes_nothing(api):
    api.send(error(1))
    file = backed_up(api.ctx.config)
    api.send(error(2))
    before, whole = full_store.rows(api.ctx), file.getvalue()
    columns = backup_file.read(file)[0].columns
    for bad, message in (
        (io.BytesIO(), "not an errmgr backup"),
        (io.BytesIO(gzip.compress(b"something else")), "not an errmgr backup"),
        (io.BytesIO(whole[:-1]), "cut short"),
        (io.BytesIO(whole + whole), "damaged"),
        (rewritten(file, revision="9999"), "format 9999"),
        (rewritten(file, columns=columns | {"flows": ["id", "title"]}), "'flows' does not fit"),
        (rewritten(file, lambda table, rows: rows * 2 if table == "steps" else rows), "Nothing was restored"),
    ):
        with pytest.raises(Problem, match=message):
            backups.restore(api.ctx.config, bad, replace=True)
        assert full_store.rows(api.ctx) == before


@given(st.data())
def test_any_cut_or_flipped_byte_is_noticed_or_harmless(data):
    file, rows = io.BytesIO(), [[number, "text", b"\0", None, True] for number in range(20)]
    header = backup_file.Header("0001", "1", 0, None, {"table": list("abcde")}, {})
    backup_file.write(file, header, [("table", rows)])
    content = bytearray(file.getvalue())
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(Problem):
        list(backup_file.read(io.BytesIO(content[:place]))[1])
    content[place] ^= data.draw(st.integers(1, 255))
    try:
        found, frames = backup_file.read(io.BytesIO(content))
        frames = list(frames)
    except Problem:
        return
    assert (found, [frame.decoded() for frame in frames]) == (header, [rows])


def test_later_release_backs_up_the_older_format_and_migrates_what_it_restores(api, tmp_path, monkeypatch):
    api.send(error(1))
    older, migrations = schema.revisions()[-1], shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "9000_later.py").write_text(LATER_REVISION.format(older))
    monkeypatch.setattr(schema, "MIGRATIONS", migrations)
    with api.ctx.database.write() as conn:
        conn.exec_driver_sql("CREATE TABLE not_ours AS SELECT 7 AS number")
    file = backed_up(api.ctx.config)
    assert backup_file.read(file)[0].revision == older
    api.send(error(2, flow="later"))
    schema.migrate(api.ctx.database)

    backups.restore(api.ctx.config, file, replace=True)
    with api.ctx.database.read() as conn:
        flows = conn.exec_driver_sql("SELECT id, shout FROM flows ORDER BY id").all()
        assert (schema.stored_revision(conn), flows) == ("9000", [(1, "SHOP"), (4, None)])
        assert conn.exec_driver_sql("SELECT number FROM not_ours").scalar() == 7
    assert api.open_keys() == ["1"]


def test_commands_work_under_a_server_that_is_taking_events(make_product, database_url):
    product = make_product(database_url=database_url)
    product.serve()
    product.send(*map(error, range(500)))
    product.run("backup", "copy")
    assert stat.S_IMODE((product.folder / "copy").stat().st_mode) == 0o600
    product.send(error("after the backup"))
    done = threading.Event()

    def keep_sending():
        while not done.is_set():
            product.send(error("busy", flow="busy"))
            assert product.total(flow="shop") in (500, 501)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        command = [sys.executable, "-m", "errmgr", "restore", "-", "--replace"]
        piped = (product.folder / "copy").read_bytes()
        result = subprocess.run(command, input=piped, env=product.env, capture_output=True)
        done.set()
        sending.result()
    assert result.returncode == 0, result.stderr
    assert product.total(flow="shop") == 500
    product.send(error("after the restore"))
    assert product.total(flow="shop") == 501


def test_store_that_was_only_started_needs_no_replace(api, tmp_path):
    fresh = Context.open(Config(tmp_path / "fresh"))
    users.new_link(fresh)
    do_waiting_work(fresh)
    assert backups.restore(fresh.config, backed_up(api.ctx.config)).rows > 0


def test_backup_replaces_only_a_backup_and_makes_no_database(tmp_path):
    config = Config(tmp_path / "data")
    with pytest.raises(Problem, match="no database"):
        backups.back_up_to(config, tmp_path / "copy")
    assert list(tmp_path.iterdir()) == []
    Context.open(config).database.close()
    assert backups.back_up_to(config, tmp_path / "copy") == backups.back_up_to(config, tmp_path / "copy")
    with pytest.raises(Problem, match="left alone"):
        backups.back_up_to(config, config.data_dir / "errmgr.db")
