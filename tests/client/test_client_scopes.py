import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

import pytest
import sqlalchemy


@pytest.fixture
def failing(flow):
    """Records 1 and 2 each have an open error."""
    for number in (1, 2):
        flow.step.error({"id": number}, "Old")
    return flow


def test_successes_wait_for_the_commit_and_errors_do_not(failing):
    with failing.client.transaction():
        failing.step.success({"id": 1})
        failing.step.error({"id": 3}, "New")
        assert failing.keys() == ["1", "2", "3"]
    assert failing.keys() == ["2", "3"]


def test_load_that_rolls_back_clears_nothing(failing):
    with suppress(RuntimeError), failing.client.transaction():
        failing.step.success({"id": 1})
        raise RuntimeError
    with failing.client.transaction() as transaction:
        failing.step.success({"id": 2})
        transaction.discard()
    assert failing.keys() == ["1", "2"]


def test_commit_that_fails_clears_nothing(failing):
    database = sqlite3.connect(":memory:")
    database.executescript(
        "PRAGMA foreign_keys=ON; CREATE TABLE t (id INTEGER PRIMARY KEY, up REFERENCES t DEFERRABLE INITIALLY DEFERRED)"
    )
    with pytest.raises(sqlite3.IntegrityError), failing.client.transaction(database), failing.step.record({"id": 1}):
        database.execute("INSERT INTO t VALUES (1, 99)")
    assert failing.keys() == ["1", "2"]


@pytest.mark.parametrize("library", ["psycopg", "sqlalchemy"])
def test_postgres_transaction_that_a_swallowed_error_aborted_clears_nothing(failing, postgres_url, library):
    import psycopg

    engine = sqlalchemy.create_engine(postgres_url.replace("://", "+psycopg://"), poolclass=sqlalchemy.NullPool)
    with failing.client.transaction(psycopg.connect(postgres_url) if library == "psycopg" else engine.begin()) as tx:
        execute = tx.connection.execute if library == "psycopg" else tx.connection.exec_driver_sql
        for number in (1, 0):
            with failing.step.record({"id": number}, swallow=True):
                execute(f"SELECT 1 / {number}")
    assert failing.keys() == ["0", "1", "2"]


def test_inner_transaction_is_a_savepoint(failing):
    with failing.client.transaction():
        with failing.client.transaction():
            failing.step.success({"id": 1})
        with suppress(RuntimeError), failing.client.transaction():
            failing.step.success({"id": 2})
            raise RuntimeError
        assert failing.keys() == ["1", "2"]
    assert failing.keys() == ["2"]


def test_held_success_keeps_its_time_so_a_later_error_stays_open(failing):
    with failing.client.transaction():
        failing.step.success({"id": 1})
        failing.step.error({"id": 1}, "New")
    assert [error["message"] for error in failing.errors(traceKey="1")] == ["New"]


def test_large_transaction_releases_every_success(failing):
    with failing.client.transaction():
        for number in (1, *range(10, 40), 2):
            failing.step.success({"id": number, "text": "x" * 100_000})
        assert failing.keys() == ["1", "2"]
    assert failing.keys() == []


def test_thread_joins_a_transaction_only_with_its_context(failing):
    with failing.client.transaction() as transaction, ThreadPoolExecutor() as pool:
        pool.submit(copy_context().run, failing.step.success, {"id": 1}).result()
        pool.submit(failing.step.success, {"id": 2}).result()
        transaction.discard()
    assert failing.keys() == ["1"]


def test_record_whose_children_were_rolled_back_reports_no_success(failing):
    with failing.step.record({"id": 1, "lines": [1]}) as attempt, suppress(RuntimeError), failing.client.transaction():
        with attempt.child(0):
            pass
        raise RuntimeError
    assert failing.keys() == ["1", "2"]


def test_complete_run_clears_what_it_did_not_report_again(failing):
    with failing.client.run(failing.name, "night", complete=["import"]) as run:
        run.step("import", successes=False).error({"id": 2}, "Again")
    assert [(error["traceKey"], error["runId"]) for error in failing.errors()] == [("2", "night")]
    assert [error["resolvedReason"] for error in failing.errors(status="resolved")] == ["cleared", "superseded"]


def raises(client, run):
    raise RuntimeError


def rolls_back(client, run):
    with client.transaction() as transaction:
        run.step("import", successes=False).success({"id": 1})
        transaction.discard()


def is_interrupted(client, run):
    with suppress(KeyboardInterrupt), run.step("import").record({"id": 1}):
        raise KeyboardInterrupt


def has_an_event_rejected(client, run):
    run.step("import").error({"id": 1}, "Again", classification="no such class")


def says_so(client, run):
    run.incomplete()


@pytest.mark.parametrize("mishap", [raises, rolls_back, is_interrupted, has_an_event_rejected, says_so])
def test_run_is_not_complete_if_it(failing, mishap, caplog):
    with suppress(RuntimeError), failing.client.run(failing.name, complete=["import"]) as run:
        mishap(failing.client, run)
    assert failing.keys() == ["1", "2"]
    assert "will not be marked complete" in caplog.text
    assert list(failing.client.spool_folder.iterdir()) == []


@pytest.mark.parametrize(("commits", "left"), [(True, []), (False, ["1", "2"])])
def test_run_inside_a_transaction_waits_for_the_commit(failing, commits, left):
    with failing.client.transaction() as transaction:
        with failing.client.run(failing.name, complete=["import"]):
            pass
        assert failing.keys() == ["1", "2"]
        if not commits:
            transaction.discard()
    assert failing.keys() == left
