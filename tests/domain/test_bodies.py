import json

from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.bodies import split_events
from errmgr.domain.problems import InvalidInput
from errmgr.domain.text import visible

tricky_text = st.text(st.sampled_from('[]{},"\\\n a\0\ud800'), max_size=6)
values = st.recursive(
    st.none() | st.integers() | tricky_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tricky_text, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(values, max_size=5), st.sampled_from([None, 2]))
def test_array_is_cut_into_its_items(items, indent):
    assert [json.loads(raw) for raw in split_events(json.dumps(items, indent=indent).encode())] == items


@given(st.lists(st.dictionaries(tricky_text, values, max_size=3), min_size=1, max_size=5))
def test_ndjson_is_cut_into_its_lines(items):
    assert [json.loads(raw) for raw in split_events("\n".join(map(json.dumps, items)).encode())] == items


@given(tricky_text | st.text())
def test_any_body_is_cut_or_refused(text):
    body = text.encode(errors="surrogatepass")
    try:
        assert all(raw in body for raw in split_events(body))
    except InvalidInput as problem:
        assert problem.field == "request"


@given(st.sets(st.lists(st.sampled_from(["\0", "\ud800", "‹", "U+0000›", "U+2039›", "a"]), max_size=4).map("".join)))
def test_texts_that_differ_still_differ_once_visible(texts):
    shown = {visible(text).encode() for text in texts}
    assert len(shown) == len(texts)
    assert not any(b"\0" in text for text in shown)
