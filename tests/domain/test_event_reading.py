import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import astuple

from errmgr.domain import events, jsontext
from errmgr.domain.problems import InvalidInput

TEXTS = st.text('a "\\[]{}é\0', max_size=5) | st.sampled_from(["success", " Error", "2027-01-04", "‹U+0000›", "\ud800"])
SCALARS = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([2**70, 1.5]) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3))
FIELDS = st.dictionaries(st.sampled_from(sorted({*events.FIELDS, "other"})), SCALARS | VALUES, max_size=3)
SOUND = {"flow": "shop", "step": "import", "message": "It failed", "record": {"id": [1.5e3, "a\nb"]}, "other": "x"}


def outcome(read, raw):
    try:
        return read(raw)
    except InvalidInput as problem:
        return str(problem)


def thoroughly(raw):
    """Parses all of it, and puts every field through its reader."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsontext, "is_shallow", lambda *_: False)
        patch.setattr(events, "_are_plain", lambda _: False)
        return events.check_event(raw)


def assert_read_alike(raw):
    expected = outcome(thoroughly, raw)
    if isinstance(expected, str):
        refusals = [outcome(read, raw) for read in (events.check_event, events.checked_flow)]
        assert all(isinstance(refusal, str) and ":" in refusal for refusal in refusals)
    else:
        assert events.checked_flow(raw) == expected.flow
        assert astuple(events.check_event(raw)) == astuple(events.parse_event(raw)) == astuple(expected)


@given(FIELDS, st.booleans())
@example({"code": 0, "source": "", "runId": False}, True)
@example({"code": 0, "timeTaken": 5, "type": None}, True)
def test_short_cuts_read_any_fields_as_the_long_way_does(fields, escaped):
    assert_read_alike(json.dumps(SOUND | fields, ensure_ascii=escaped).encode(errors="surrogatepass"))


@pytest.mark.parametrize("damage", [b"", b"\xff", b"\xc3", b"\0", b"\n", b"\\", b'"', b",", b"0", b".", b"\\u12", b"}"])
def test_short_cuts_refuse_the_same_damaged_json(damage):
    raw = json.dumps(SOUND).encode()
    for place in range(len(raw)):
        assert_read_alike(raw[:place] + damage + raw[place:])
        assert_read_alike(raw[:place] + damage + raw[place + 1 :])


def depth(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES, st.integers(0, 4))
def test_depth_is_told_without_parsing_whatever_the_texts_hold(value, levels):
    assert jsontext.is_shallow(json.dumps(value).encode(), levels) == (depth(value) <= levels)
