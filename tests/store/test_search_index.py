import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.store import matches, search_index
from tests.support.api import error

LETTERS = 'abAß" %*-é'


@pytest.fixture(autouse=True)
def index_early(monkeypatch):
    monkeypatch.setattr(search_index, "LEAST_NEW", 5)
    monkeypatch.setattr(search_index, "_PART", 7)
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
        assert (search_index.candidates(conn, "abc") is not None) == api.ctx.database.is_sqlite


def test_search_follows_new_keys_and_deleted_flows(api):
    api.send(
        *(error(record={"id": f"old{n}", "name": f"new{n}"}, flow=flow) for n in range(9) for flow in ("shop", "crm"))
    )
    api.configure(export={"traceKeyTemplate": "name"})
    api.work()
    api.call("DELETE", "/flows/crm")
    assert (api.open_keys(q="new3"), api.open_keys(q="old3")) == (["new3"], [])
