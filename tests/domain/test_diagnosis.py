import random

from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.diagnosis import Specimen, common_fields, masked_slots


def leading(own, others, title="It failed", masked=()):
    found = common_fields(title, masked, [Specimen(r) for r in own], [Specimen(r) for r in others])
    return [(common.field, [value.value or value.kind for value in common.values]) for common in found]


def test_of_fields_that_go_together_the_one_in_the_message_leads():
    own = [{"year": 2013, "arr_time": None, "dep_time": None}] * 20
    others = [{"year": 2013, "arr_time": n, "dep_time": n} for n in range(20)]
    assert leading(own, others, "NOT NULL failed: flights.dep_time") == [("dep_time", ["null"]), ("arr_time", ["null"])]


def test_a_field_that_only_the_failing_records_lack_is_found():
    others = [{"id": n, "address": {"zip": n}} for n in range(20)]
    assert leading([{"id": n, "address": {"city": n}} for n in range(20)], others)[0] == ("address.zip", ["absent"])


def test_an_item_that_every_failing_record_holds_is_found():
    own = [{"lines": [{"sku": n}, {"sku": "SKU-7"}]} for n in range(20)]
    assert leading(own, [{"lines": [{"sku": n}]} for n in range(20)]) == [("lines[*].sku", ["SKU-7"])]


def test_without_other_records_a_date_does_not_lead():
    assert leading([{"year": 2013, "warehouse": "W2", "id": n} for n in range(20)], [])[0] == ("warehouse", ["W2"])


def test_records_drawn_alike_seldom_seem_to_differ():
    draw = random.Random(1)

    def records(count):
        return [{f"f{kinds}": draw.randrange(kinds) for kinds in (1, 2, 3, 5, 12, 31)} for _ in range(count)]

    assert sum(bool(leading(records(size), records(200))) for size in (5, 20, 200) * 20) <= 3


def test_masked_values_are_counted_by_place_unless_their_number_varies():
    order, item = masked_slots("Order ‹…› has no item ‹…›", [["1", "A"], ["2", "A"], ["3", "B"]])
    assert (order.distinct, item.after, [(v.value, v.count) for v in item.values]) == (
        3,
        "has no item",
        [("A", 2), ("B", 1)],
    )
    (pooled,) = masked_slots("No item ‹…›", [["A", "B"], ["A", "C", "D"]])
    assert (pooled.position, pooled.values[0].count) == (None, 2)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "a", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
SPECIMENS = st.lists(st.builds(Specimen, JSON, JSON, st.none()), max_size=12)


@given(SPECIMENS, SPECIMENS)
def test_whatever_is_reported_is_commoner_in_the_cause_than_elsewhere(own, others):
    for common in common_fields("", [], own, others):
        assert (common.share_of_others or 0) < common.share <= 1
