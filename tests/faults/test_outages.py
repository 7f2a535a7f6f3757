from contextlib import closing

import pytest

from errmgr.client import Client
from errmgr.domain.problems import Unavailable
from errmgr.services.context import Context
from errmgr.store.database import Database
from tests.faults.installation import Installation
from tests.support.api import Api, error
from tests.support.servers import eventually


@pytest.mark.usefixtures("postgres", "redis_url")
@pytest.mark.parametrize("setup", ["embedded", "servers"])
def test_sigterm_finishes_the_batch_in_hand(tmp_path, setup):
    with Installation(tmp_path, setup, workers=1) as site:
        service = (site.workers or [site.server])[0]
        service.paused = True  # No later process may do the work for it.
        site.trap.write_text("preparing SIGTERM")
        site.product.api("POST", "/events", [error(key) for key in range(2_000)])
        assert service.process.wait(60) == 0
        ctx = Context.open(site.config)
        with closing(ctx.database):
            assert Api(ctx).get("/errors", limit=1)["total"] == 2_000


def test_failure_inside_postgres_is_an_outage_and_not_a_fault_of_errmgr(postgres_url):
    with (
        closing(Database(postgres_url)) as database,
        pytest.raises(Unavailable, match="no room"),
        database.write() as conn,
    ):
        conn.exec_driver_sql("DO $$ BEGIN RAISE 'no room' USING ERRCODE = 'XX000'; END $$")


def test_client_waits_out_a_full_backlog_and_loses_nothing(make_product, postgres_url, redis_url, tmp_path):
    product = make_product(database_url=postgres_url, broker_url=redis_url)
    product.env["ERRMGR_MAX_BACKLOG_MB"] = "1"
    product.serve()
    product.api("POST", "/events", error(1, message="x" * 1_100_000))

    def refusal():
        reply = product.http.post(f"{product.url}/api/v1/events", json=error(1, type="ignored"))
        return reply.status_code == 429 and reply.headers["Retry-After"]

    assert eventually(refusal) == "5"
    client = Client(product.url, product.token, spool_dir=tmp_path / "spool", exit_timeout=0)
    try:
        client.step("shop", "import").error({"id": 2}, "It failed")
        assert not client.flush(1)
        product.start("worker")
        assert client.flush(60)
    finally:
        client.close()
    eventually(lambda: product.total(status="all") == 2)
