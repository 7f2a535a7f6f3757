import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from errmgr.services import backups
from errmgr.store import matches, search_index
from errmgr.store.tables import causes
from tests.support.api import error

LETTERS = 'abAß" %*-é_/\\'


@pytest.fixture(autouse=True)
def index_early(monkeypatch):
    monkeypatch.setattr(search_index, "LEAST_NEW", 5)
    for kind in (search_index.FullTextTable, search_index.TrigramTable):
        monkeypatch.setattr(kind, "PART", 7)
    monkeypatch.setattr(matches, "_FEW", 0)


def test_search_finds_the_same_in_the_index_and_in_what_it_does_not_hold_yet(api):
    messages = []

    @settings(max_examples=25)
    @given(st.lists(st.text(LETTERS, max_size=30), min_size=1, max_size=4), st.integers())
    def check(new, seed):
        messages.extend(new)
        api.send(*(error(message=message) for message in new))
        chance = random.Random(seed)
        text = chance.choice(messages)[chance.randrange(9) :][: chance.randrange(1, 30)] or "ab"
        expected = [message for message in messages if text.casefold() in message.casefold()]
        assert sorted(found["message"] for found in api.errors(q=text)) == sorted(expected)

    check()
    with api.ctx.database.read() as conn:
        assert search_index.candidates(conn, "abc", None) == []


WORDINGS = (
    "Invalid item {} for subsidiary 7",
    "Invalid  item {}\nfor subsidiary 7",
    "INVALID ITEM {} for subsidiary 7",
    "{} rows were refused",
    "{} row were refused",
    "Line {0} is wrong; Line {0} is wrong; so stop",
    "Line {0} is wrong; so stop",
    "No value for '{}'",
)


def test_search_for_the_wording_of_causes_finds_what_reading_every_error_would(api):
    sent = {}
    values = st.sampled_from(["1", "22", "subsidiary", "item 5 for"])
    errors = st.tuples(
        st.sampled_from(WORDINGS), values, st.sampled_from(["shop", "crm"]), st.sampled_from([None, "ROW"])
    )

    @settings(max_examples=40)
    @given(st.lists(errors, min_size=1, max_size=4), st.integers())
    def check(new, seed):
        events = [
            error(f"k{len(sent) + n}", message=wording.format(value), flow=flow, code=code)
            for n, (wording, value, flow, code) in enumerate(new)
        ]
        sent.update({event["record"]["id"]: event for event in events})
        api.send(*events)
        chance = random.Random(seed)
        titles = [cause["title"] for cause in api.get("/causes")["causes"]]
        for source in (chance.choice(events)["message"], chance.choice(titles)):
            text = source[chance.randrange(len(source)) :][: chance.randrange(1, 20)]
            wanted = {"q": text, **chance.choice([{}, {"flow": "shop"}, {"from": "2020-01-01"}])}
            expected = [
                key
                for key, event in reversed(sent.items())
                if any(text.casefold() in (part or "").casefold() for part in (key, event["code"], event["message"]))
                and wanted.get("flow") in (None, event["flow"])
            ]
            page = api.get("/errors", limit=5, **wanted)
            assert (page["total"], [found["traceKey"] for found in page["errors"]]) == (len(expected), expected[:5])
            assert sum(cause["open"] for cause in api.get("/causes", **wanted)["causes"]) == len(expected)

    check()


def test_wording_keeps_what_every_error_of_the_cause_says(api):
    def wordings():
        with api.ctx.database.read() as conn:
            return [wording.split("\x1f") for wording in conn.scalars(select(causes.c.wording))]

    api.send(error(1, code="BAD", message="Invalid item 12 for the shop"))
    assert wordings() == [["bad", "invalid item ", " for the shop"]]
    api.send(error(2, code="BAD", message="Invalid item 13 for\nthe shop"))
    assert wordings() == [["bad", "invalid item ", "for", "the", "shop"]]


def test_search_follows_new_keys_and_deleted_flows(api):
    api.send(
        *(error(record={"id": f"old{n}", "name": f"new{n}"}, flow=flow) for n in range(9) for flow in ("shop", "crm"))
    )
    api.configure(export={"traceKeyTemplate": "name"})
    api.work()
    api.call("DELETE", "/flows/crm")
    assert (api.open_keys(q="new3"), api.open_keys(q="old3")) == (["new3"], [])


def test_search_follows_a_restore(api):
    api.send(*(error(f"old{n}") for n in range(9)))
    file = io.BytesIO()
    backups.back_up(api.ctx.config, file)
    api.send(*(error(f"new{n}") for n in range(9)))
    backups.restore(api.ctx.config, file, replace=True)
    assert (api.open_keys(q="old3"), api.open_keys(q="new3")) == (["old3"], [])
    api.send(*(error(f"newer{n}") for n in range(9)))
    assert (api.open_keys(q="old3"), api.open_keys(q="wer3")) == (["old3"], ["newer3"])


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_search_works_without_the_extension_and_takes_it_up_later(api):
    for command, indexed in (("DROP", False), ("CREATE", True)):
        with api.ctx.database.write() as conn:
            conn.exec_driver_sql(f"{command} EXTENSION pg_trgm")
        api.send(*(error(f"{command}{n}") for n in range(9)))
        assert api.open_keys(q="drop3") == ["DROP3"]
        with api.ctx.database.read() as conn:
            assert (search_index.candidates(conn, "drop3", None) is not None) == indexed
