import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.data_sets import Store, resolve
from errmgr.domain.problems import InvalidInput
from errmgr.domain.record_differences import compare

STORES = [
    Store("input", "2027", "Plan", name="Sheet"),
    Store("target", "2027", "Plan", name="Kim's ledger"),
    Store("input", "A", "Mixed", name="One"),
    Store("input", "B", "Mixed", name="Two"),
    Store("input", name="Bare"),
]


@pytest.mark.parametrize(
    "expression",
    [
        "'2027'",
        " @Object[Sheet].DataSet ",
        "'@Object[Plan].DataSet'",
        '@object["Sheet"].dataset',
        "'@Object[Kim''s ledger].DataSet'",
    ],
)
def test_expression_gives_its_data_set(expression):
    assert resolve(expression, STORES) == "2027"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("Budget 2027", "neither"),
        ('"Budget"', "neither"),
        ("'a' || 'b'", "neither"),
        ("'@Object[Sheet].Data'", "neither"),
        ("'@Object[Sheet].DataSet", "neither"),
        ("''", "empty"),
        ("@Object[sheet].DataSet", "not a registered"),
        ("@Object[Mixed].DataSet", "several data sets"),
        ("@Object[Bare].DataSet", "no data set"),
    ],
)
def test_doubtful_expression_is_refused_with_the_cause(expression, cause):
    with pytest.raises(InvalidInput, match=cause):
        resolve(expression, STORES)


@given(st.text(st.sampled_from("a' ;-\"\n"), min_size=1).filter(str.strip))
def test_literal_gives_back_what_was_quoted(name):
    assert resolve("'" + name.replace("'", "''") + "'", []) == name


values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("a"), inner),
    max_leaves=4,
)


@given(values, values)
def test_records_have_differences_exactly_when_they_differ(one, other):
    assert bool(compare(one, other).fields) == (repr(one) != repr(other))


def test_differences_are_capped_and_nan_equals_itself():
    assert compare({"a": float("nan")}, {"a": float("nan")}).fields == []
    found = compare([], list(range(300)))
    assert (len(found.fields), found.more, found.fields[1].path) == (200, True, "[1]")
