"""The error that a failed retry leaves is found, and kept private, like any other."""

from sqlalchemy import select

from errmgr.store import schema
from errmgr.store.database import Database
from errmgr.store.tables import runs
from tests.support.api import error
from tests.support.invariants import assert_tallies_match

STEPS = {"import": {"retry": {"pull": True, "ratePerSecond": 0}}}


def fail_again(api, key, **outcome):
    api.post("/errors/retry", {"filter": {"traceKey": key}})
    [delivery] = api.post("/retries/lease", {"flow": "shop"})["retries"]
    api.send(error(retryId=delivery["retryId"], **outcome))


def test_it_is_listed_under_the_run_that_it_shows_however_late_it_comes(api):
    api.configure(steps=STEPS)
    api.send(error(1, 0, runId="first"), error(2, 1, runId="first"), error(3, 9, runId="first"))
    fail_again(api, "1")
    # A clock that is behind puts it at the time of the error that was retried, past the end of its own run.
    fail_again(api, "3", at=2, runId="second")
    assert (api.open_keys(runId="first"), api.open_keys(runId="second")) == (["1", "2"], ["3"])
    assert api.post("/errors/resolve", {"filter": {"runId": "first"}})["changed"] == 2


def test_migration_finds_those_that_are_stored_already(tmp_path, database_url):
    database = Database(database_url or f"sqlite:///{tmp_path}/errmgr.db")
    with database.write() as conn:
        schema.upgrade(conn, "0001")
        for statement in (
            "flows (id, name) VALUES (1, 'shop')",
            "steps (id, flow_id, name) VALUES (1, 1, 'import')",
            "runs (id, step_id, name_digest, first_at, last_at, name) VALUES (1, 1, 'x', 10, 20, 'first')",
            "errors (id, cohort_id, status, occurred_at, run_id, failures, failing_since, step_id, search_text) "
            "VALUES (1, 1, 'open', 99, 1, 2, 10, 1, '')",
        ):
            conn.exec_driver_sql(f"INSERT INTO {statement}")
        schema.upgrade(conn, "head")
        assert conn.execute(select(runs.c.last_at, runs.c.retried_until)).one() == (20, 99)
    database.close()


def test_credential_that_it_repeats_cannot_be_searched_for_after_re_keying(api):
    api.configure(steps=STEPS)
    api.send(error(record={"id": 1, "name": "one"}))
    fail_again(api, "1", record={"id": 1, "password": "hunter2xyz"}, message="Login refused for hunter2xyz")
    api.configure(steps=STEPS, export={"traceKeyTemplate": "name"})
    api.work()
    assert (api.open_keys(q="refused for"), api.open_keys(q="hunter2")) == (["one"], [])
    assert_tallies_match(api.ctx)
