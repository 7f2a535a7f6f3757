from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.settings import ExportSettings, StepSettings
from errmgr.domain.templates import Overrun, patterns
from errmgr.domain.trace_keys import KeyRule

# Some are equal in Python or alike in JSON, and still give different keys.
skus = st.sampled_from([1, True, "1.50", Decimal("1.50"), "a"])


@settings(max_examples=40)
@given(st.lists(skus, min_size=2, max_size=4), st.lists(st.tuples(st.integers(0, 3), st.integers(0, 119)), max_size=12))
def test_a_childs_place_among_many_is_the_same_whatever_came_before(firsts, events):
    step = StepSettings(one_to_many=True, path_to_many="lines", trace_key_template="{{sku}}")
    rule = KeyRule(ExportSettings(), step)
    for which, index in events:
        first = firsts[which % len(firsts)]
        lines = [{"sku": sku} for sku in [first, *[1, "1.50", "a"] * 40]]
        keys = [step.template().render(line) for line in lines]
        place = keys[:index].count(keys[index])
        assert rule.identify({"id": "A", "lines": lines}, index).child == f"key:{place}:{keys[index]}"


@pytest.mark.parametrize("count", [10, 70])
def test_a_sibling_that_once_ran_out_of_time_is_never_taken_for_another(monkeypatch, count):
    step = StepSettings(one_to_many=True, path_to_many="lines", trace_key_template='{{regexMatch sku "[0-9]+"}}')
    rule, matches = KeyRule(ExportSettings(), step), patterns._matches
    record = {"id": "A", "lines": [*({"sku": f"S{n}"} for n in range(count)), {"sku": "T5"}]}

    def slow_on_one(run, pattern, text):
        if text == "S5":
            raise Overrun("it takes too long")
        return matches(run, pattern, text)

    with monkeypatch.context() as patch:
        patch.setattr(patterns, "_matches", slow_on_one)
        assert rule.identify(record, count).child == f"key:at{count}:5"
    assert [rule.identify(record, index).child for index in (5, count)] == ["key:0:5", "key:1:5"]
