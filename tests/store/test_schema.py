import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from errmgr.domain.problems import Problem
from errmgr.services.context import Context
from errmgr.store.tables import metadata


def test_migrations_build_the_declared_tables(ctx):
    with ctx.database.read() as conn:
        assert compare_metadata(MigrationContext.configure(conn), metadata) == []


def test_database_from_a_newer_release_is_refused(ctx):
    with ctx.database.write() as conn:
        conn.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Problem, match="format 9999"):
        Context.open(ctx.config)


def test_processes_that_start_together_migrate_once_and_keep_their_files_private(make_product, database_url):
    product = make_product(database_url=database_url)
    with ThreadPoolExecutor(3) as starts:
        list(starts.map(lambda _: product.run("token", "create", "--role", "viewer"), range(3)))
    product.serve()
    assert len(product.api("GET", "/tokens")) == 4
    data = product.folder / "data"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.iterdir())} == {0}
    assert not any(product.token.encode() in path.read_bytes() for path in data.iterdir() if path.is_file())
