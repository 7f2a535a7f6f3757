import dataclasses
import shutil

import pytest
import redis

from errmgr.config import Config
from errmgr.services import heartbeats, users
from errmgr.services.context import Context, system_clock
from errmgr.services.doctor import broker, examine, machine
from errmgr.services.doctor.findings import cause
from tests.support import full_store
from tests.support.api import error
from tests.support.servers import eventually, free_port


def trouble(config):
    """By subject. The test's PostgreSQL runs without fsync, and the machine's disk is not ours to choose."""
    found = (f for f in examine(config) if f.level != "ok" and f.subject != "disk" and "fsync" not in f.text)
    return {finding.subject: finding for finding in found}


def levels(config):
    return {subject: finding.level for subject, finding in trouble(config).items()}


def test_each_trouble_is_named_until_it_is_mended_and_nothing_is_changed(api):
    config, api.ctx.clock = api.ctx.config, lambda: system_clock() - 600_000_000
    api.post("/events", [error(1), {"flow": "shop"}])
    api.ctx.clock = system_clock
    config.data_dir.chmod(0o755)
    (config.data_dir / "secret.key").chmod(0o644)
    before = full_store.rows(api.ctx)
    faults = dict.fromkeys(("data folder", "workers", "backlog"), "fault")
    assert levels(config) == faults | {"admin": "warning", "rejects": "warning"}
    assert trouble(config)["data folder"].fix.startswith("chmod go-rwx ")
    assert full_store.rows(api.ctx) == before

    config.data_dir.chmod(0o700)
    (config.data_dir / "secret.key").chmod(0o600)
    api.work()
    api.call("DELETE", "/rejects/1")
    users.use_link(api.ctx, users.new_link(api.ctx).rpartition("/")[2], "admin", full_store.PASSWORD)
    assert levels(config) == {}

    heartbeats.beat(dataclasses.replace(api.ctx, config=dataclasses.replace(config, secret_key="other")), "web")
    assert levels(config) == {"secret key": "fault"}


def test_installation_that_was_never_started_is_left_unmade(tmp_path, database_url):
    for _ in range(2):
        (finding,) = trouble(Config(tmp_path / "data", database_url)).values()
        assert (finding.level, "errmgr serve" in finding.fix) == ("fault", True)
    assert list(tmp_path.iterdir()) == []


def test_newer_incomplete_and_damaged_databases_are_faults(ctx, tmp_path):
    with ctx.database.write() as conn:
        conn.exec_driver_sql("DROP TABLE saved_views")
    assert "saved_views" in trouble(ctx.config)["format"].text
    with ctx.database.write() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert trouble(ctx.config)["format"].fix == "Upgrade errmgr."
    (tmp_path / "errmgr.db").write_text("not a database" * 100)
    assert "not a database" in trouble(Config(tmp_path))["database"].text


def test_postgres_that_could_lose_or_garble_events_is_a_fault(postgres, tmp_path):
    url, conn = postgres
    conn.exec_driver_sql("CREATE DATABASE careless ENCODING 'LATIN1' TEMPLATE template0")
    conn.exec_driver_sql("ALTER DATABASE careless SET synchronous_commit = off")
    found = examine(Config(tmp_path, url.removesuffix("postgres") + "careless"))
    faults = " ".join(finding.text for finding in found if finding.level == "fault")
    assert all(text in faults for text in ("fsync is off", "synchronous_commit is off", "LATIN1"))


def test_redis_that_could_lose_events_is_named(redis_url):
    with redis.Redis.from_url(redis_url) as server:
        server.config_set("maxmemory", "100mb")
        server.config_set("maxmemory-policy", "allkeys-lru")
        forgetful, evicting = broker.examine(redis_url)
        assert ("appendonly yes" in forgetful.fix, evicting.level) == (True, "fault")
        server.config_set("maxmemory-policy", "noeviction")
        server.config_set("appendonly", "yes")
        assert [finding.level for finding in broker.examine(redis_url)] == ["ok"]
        assert server.keys() == []


def test_nearly_full_disk_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "FAULT_BELOW_BYTES", shutil.disk_usage(tmp_path).total + 1)
    assert [finding.level for finding in machine.disk(Config(tmp_path))] == ["fault"]


@pytest.mark.parametrize(
    ("password", "quoted"),
    [("Hunter@Two", "host 'two@db'"), ("Hunter/Two", "port 'Hunter'"), ("Hunter%40Two", "'Hunter@Two'")],
)
def test_no_piece_of_a_password_that_a_driver_quotes_is_shown(password, quoted):
    shown = cause(ValueError(f"bad {quoted}"), f"postgresql://errmgr:{password}@db/errmgr").lower()
    assert ("hunter" in shown, "two" in shown, shown.startswith("bad ")) == (False, False, True)


def test_command_exits_1_on_a_fault_and_prints_no_password(make_product):
    place = f"errmgr:hunter2@127.0.0.1:{free_port()}"
    result = make_product(database_url=f"postgresql://{place}/db", broker_url=f"redis://{place}").run(
        "doctor", check=False
    )
    assert (result.returncode, result.stdout.count("refused"), result.stderr) == (1, 2, "")
    assert "hunter2" not in result.stdout


def test_command_passes_a_running_server(product):
    eventually(lambda: not heartbeats.workers_absent(Context.open(Config(product.folder / "data"))))
    assert "1 worker running" in product.run("doctor").stdout
