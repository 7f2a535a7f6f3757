import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.key_health import Sighting, changing_keys, shared_keys, unstable_fields
from errmgr.domain.key_settings import matrix_row, same_keys, with_keys_of
from errmgr.domain.key_suggestions import suggest
from errmgr.domain.record_fields import expression, is_volatile
from errmgr.domain.settings import ExportSettings, StepSettings, parse_settings
from errmgr.domain.templates import compile_template
from errmgr.domain.trace_keys import KeyRule


def seen(*runs):
    return [Sighting(0, record, f"run {number}") for number, records in enumerate(runs) for record in records]


def keyed(sightings, template):
    rule = KeyRule(ExportSettings(trace_key_template=template), StepSettings())
    return [(sighting, rule.identify(sighting.value)) for sighting in sightings]


def suggested(sightings):
    found = suggest(sightings, unstable_fields(sightings))
    return found and found.fields


def test_own_identifier_is_preferred_and_trusted():
    orders = [{"email": f"u{n}@example.com", "order_id": 1000 + n, "total": n} for n in range(30)]
    found = suggest(seen(orders, orders))
    assert (found.template, found.confidence) == ("{{record.order_id}}", "high")


def test_composite_is_suggested_where_no_one_field_will_do():
    stock = [{"sku": f"S{n // 3}", "warehouse": "ABC"[n % 3], "quantity": n, "synced_at": n} for n in range(30)]
    assert suggested(seen(stock)) == ["sku", "warehouse"]


def test_measures_that_happen_to_be_unique_are_never_suggested():
    assert suggested(seen([{"dep_delay": n, "arr_delay": n, "air_time": n, "x": n + 0.5} for n in range(30)])) is None


def test_number_that_several_issuers_use_gets_its_issuer():
    flights = [
        {"dep_delay": n, "carrier": "UA" if n % 20 else "AA", "flight": n % 7, "time_hour": f"2013-01-{1 + n // 7:02}"}
        for n in range(70)
    ]
    assert suggested(seen(flights)) == ["carrier", "flight", "time_hour"]


def test_value_that_changes_between_runs_is_found_whatever_its_name():
    runs = [[{"id": f"{run}-{n}", "sku": f"S{n}", "colour": "red"} for n in range(10)] for run in range(3)]
    sightings = seen(*runs)
    unstable = unstable_fields(sightings)
    assert unstable == {("id",)}
    assert len(changing_keys(keyed(sightings, "id"), unstable)) == 10
    assert changing_keys(keyed(sightings, "sku"), unstable) == shared_keys(keyed(sightings, "sku"), unstable) == []
    assert suggested(sightings) == ["sku"]


def test_new_records_in_each_run_are_not_taken_for_changing_keys():
    runs = [[{"id": run * 100 + n, "country": "DE", "paid": n % 2 == 0} for n in range(10)] for run in range(3)]
    assert unstable_fields(seen(*runs)) == set()
    assert changing_keys(keyed(seen(*runs), "id")) == []


def test_corrected_record_does_not_share_its_key_but_another_record_does():
    order = {"ref": "A", "city": "Bonn", "street": "Ring", "zip": "", "updated_at": 1}
    assert shared_keys(keyed(seen([order], [order | {"zip": "53111", "updated_at": 2}]), "ref")) == []
    [shared] = shared_keys(keyed(seen([order, order | {"city": "Ulm"}]), "ref"))
    assert (shared.trace_key, shared.records, shared.differ_in) == ("A", 2, ["city"])


@pytest.mark.parametrize("name", ["synced_at", "_fivetran_synced", "LastModifiedDate", "updatedAt", "batch_id"])
def test_names_of_the_sync_are_volatile(name):
    assert is_volatile((name,))
    assert not is_volatile(("order_date",))


@given(st.lists(st.text(min_size=1, max_size=8) | st.sampled_from(["this", "length", "a.b"]), min_size=1, max_size=3))
def test_expression_of_a_field_prints_that_field(path):
    record = "found"
    for name in reversed(path):
        record = {name: record}
    text = expression(tuple(path))
    assert text is None or compile_template(text).render(record) == "found"


values = st.integers(0, 6) | st.sampled_from(["A", "B", "A-1", "1-A", " A", None, 1.5])
names = ["order_id", "sku", "Store Code", "warehouse", "amount", "synced_at"]


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(names, values)), max_size=8), st.integers())
def test_suggestion_gives_each_record_of_a_run_its_own_key(records, seed):
    random.Random(seed).shuffle(records)
    found = suggest(seen(records))
    if found:
        assert not {"amount", "synced_at"} & set(found.fields)
        pairs = keyed(seen(records), found.template)
        assert None not in [identity.trace_key for _, identity in pairs]
        assert shared_keys(pairs) == []


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(names, values)), max_size=8))
def test_same_records_in_every_run_have_no_changing_keys(records):
    sightings = seen(records, records)
    assert unstable_fields(sightings) == set()
    assert changing_keys(keyed(sightings, "order_id")) == []


def test_matrix_rows():
    steps = [StepSettings(), StepSettings(True), StepSettings(True, "lines", "sku")]
    assert [matrix_row(ExportSettings(trace_key_template="id"), step) for step in steps] == [1, 2, 3]
    assert [matrix_row(ExportSettings(trace_key_template=" "), step) for step in steps] == [0, 5, 4]


def test_key_settings_move_without_the_others():
    source = parse_settings({"export": {"traceKeyTemplate": "id"}, "steps": {"a": {"oneToMany": True}}})
    other = parse_settings({"kind": "integrationApp", "itemEvents": True, "steps": {"b": {"oneToMany": True}}})
    moved = with_keys_of(other, source)
    moved.check()
    assert (same_keys(moved, source), same_keys(moved, other), moved.item_events) == (True, False, True)


def test_recurring_number_gets_its_date_though_the_sample_is_of_one_day():
    flights = [{"year": 2013, "month": 1, "day": 1, "flight": n, "tailnum": f"N{n}", "minute": n} for n in range(30)]
    assert suggested(seen(flights)) == ["year", "month", "day", "flight"]


def test_vendors_number_gets_its_vendor_though_no_two_have_met():
    bills = [{"vendor": "Acme" if n else "Bolt", "bill_no": 100 + n % 5, "line_no": n // 5} for n in range(25)]
    assert suggested(seen(bills)) == ["vendor", "bill_no", "line_no"]
