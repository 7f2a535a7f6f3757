import errno
import json
import sqlite3
from collections import namedtuple
from types import MappingProxyType

import pytest
import requests
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st

from errmgr.client.encoding import snapshot_record
from errmgr.client.failures import describe
from errmgr.client.stamps import stamps
from tests.support.receiver import receiving

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=5)
SCALARS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), ANY_TEXT, st.binary(), st.decimals(), st.dates(),
    st.datetimes(), st.timedeltas(), st.uuids(), st.complex_numbers(), st.builds(object),
)  # fmt: skip
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT | st.integers() | st.none() | st.tuples(), inner),
    max_leaves=8,
)


def caught(action):
    try:
        action()
    except Exception as error:
        return describe(error)
    pytest.fail("it did not raise")


@given(VALUES)
def test_any_value_becomes_one_line_of_strict_json_that_the_server_takes_as_a_record(value):
    line = snapshot_record(value)
    assert len(line.splitlines()) == 1
    assert isinstance(json.loads(line, parse_constant=pytest.fail), dict | list)


def test_rows_and_plain_objects_become_objects():
    class Plain:
        def __init__(self):
            self.id, self._secret = 7, "x"

    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    with sqlalchemy.create_engine("sqlite://").connect() as conn:
        rows = [conn.exec_driver_sql("SELECT 7 AS id").one(), database.execute("SELECT 7 AS id").fetchone()]
    for record in (*rows, namedtuple("Row", "id")(7), MappingProxyType({"id": 7}), Plain()):
        assert json.loads(snapshot_record(record)) == {"id": 7}


def test_times_and_ids_rise_even_when_the_clock_is_set_back(monkeypatch):
    first = stamps.now()
    monkeypatch.setattr("time.time_ns", lambda: 0)
    second = stamps.now()
    assert first < second and stamps.id_at(first) < stamps.id_at(second)


def test_database_error_gives_the_drivers_code_and_message(database_url):
    url = database_url.replace("://", "+psycopg://") if database_url else "sqlite://"
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as conn:
        conn.exec_driver_sql("CREATE TABLE t (n INTEGER NOT NULL)")
        found = caught(lambda: conn.exec_driver_sql("INSERT INTO t VALUES (NULL)"))
    assert found["code"] == ("23502" if database_url else "SQLITE_CONSTRAINT_NOTNULL")
    assert "null" in found["message"].lower() and "INSERT" not in found["message"]


def test_http_error_gives_the_status_and_the_reply():
    with receiving() as api, requests.Session() as http:
        http.trust_env = False
        api.answer = lambda _: (429, {"error": "Slow down"})
        found = caught(http.post(api.url, json={}).raise_for_status)
    assert found["code"] == "429" and "Slow down" in found["message"]


def test_code_is_found_along_the_causes():
    def load():
        raise RuntimeError("The load failed") from ConnectionRefusedError(errno.ECONNREFUSED, "Refused")

    found = caught(load)
    assert (found["code"], found["message"]) == ("ECONNREFUSED", "The load failed")
    assert found["stack"].endswith("in load")


def test_odbc_and_mysql_errors_give_their_first_argument():
    class DatabaseError(Exception):
        pass

    assert describe(DatabaseError("23000", "Violation"))["code"] == "23000"
    assert describe(DatabaseError(1062, "Duplicate entry"))["code"] == "1062"
    assert describe(ValueError(1062, "Not a database"))["code"] == "ValueError"


def test_exception_that_cannot_be_read_is_still_described():
    class Awkward(Exception):
        def __str__(self):
            raise TypeError

        response = property(__str__)

    assert describe(Awkward())["code"] == "Awkward"
