import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain import default_key as package
from errmgr.domain.default_key import default_child_key, default_key
from errmgr.domain.keytext import key_text

CASES = Path(__file__).parents[1] / "cases"
SAMPLES = {name: json.loads((CASES / f"{name}.json").read_text()) for name in ("default_keys", "default_keys_more")}
ALL_SAMPLES = [case for cases in SAMPLES.values() for case in cases]
TRACING = ["SYS_TransGeneratorID", "SYS_OriginID", "SYS_OriginRowIdentity", "SYS_OriginColumnID", "SYS_DataSetID"]


def field_of(found):
    return found and found[0]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("hinted", "least_found"), [(True, 0.85), (False, 0.65)])
def test_sample_records_get_their_keys_and_few_wrong_ones(name, hinted, least_found):
    cases, found, wrong = SAMPLES[name], 0, []
    for case in cases:
        hints = (case["system"], case["entity"]) if hinted else ()
        field = field_of(default_key(case["record"], *hints))
        if field is not None and field in (case["key_field"], *case["also_unique"]):
            found += 1
        elif field is not None:
            wrong.append((case["system"], case["entity"], field))
    keyed = sum(case["key_field"] is not None for case in cases)
    print(f"{name}, hints {hinted}: found {found} of {keyed}, wrong {len(wrong)} of {len(cases)}")
    assert len(wrong) <= len(cases) / 50, wrong
    assert found >= least_found * keyed


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"order_id": 1001, "lines": [{"sku": "A"}]}, ("order_id", "1001")),
        ({"order_id": "SO-1001", "customer_id": 77, "order_line_item": [{"id": 5}]}, ("order_id", "SO-1001")),
        ({"order_id": 1, "note": "rush"}, ("order_id", "1")),
        ({"product_name": "Pillow", "product_code": 144, "category": 8, "inventory": 40}, ("product_code", "144")),
        ({"order_id": 1, "customer": "Vale", "total": 5, "erp_ref": "SO-9", "lines": []}, ("order_id", "1")),
        ({"order_id": 1, "netsuite_id": 88, "payment_ref": "P-4", "total": 5}, ("order_id", "1")),
        ({"order_id": 1, "customer_id": 7, "total": 5}, ("order_id", "1")),
        ({"invoice_no": "A-1", "amount": 3}, ("invoice_no", "A-1")),
        ({"employee_id": 4, "department_id": 2, "name": "x"}, ("employee_id", "4")),
        ({"event_id": 4, "object_id": 2, "payload": {}}, ("event_id", "4")),
        ({"customer_id": 7}, ("customer_id", "7")),
        ({"sku": "A", "price": 2}, ("sku", "A")),
        ({"sku": "A-1", "qty": 2}, ("sku", "A-1")),
        ({"customer_id": 7, "name": "Vale Paper"}, ("customer_id", "7")),
        ({"widget_id": 7, "widget_colour": "red", "customer_id": 3}, ("widget_id", "7")),
        ({"id": 0}, ("id", "0")),
        ({"id": 144.0}, ("id", "144")),
        ({"id": " 144 "}, ("id", "144")),
        ({"id": 9007199254740993}, ("id", "9007199254740993")),
        ({"PBRowIdentity": "r1", "id": 4, "SYS_OriginID": "Budget"}, ("PBRowIdentity", "r1")),
        ({"_id": {"$oid": "65f1c2a9"}}, ("_id", "65f1c2a9")),
        ({"_id": {"$binary": {"base64": "q80=", "subType": "04"}}}, ("_id", "q80=")),
        ({"id": {"N": "41"}, "name": {"S": "x"}}, ("id", "41")),
        ({"sys_id": {"display_value": "x", "value": "ab12"}}, ("sys_id", "ab12")),
        ({"order": {"id": 7, "customer_id": 3}}, ("order.id", "7")),
    ],
)
def test_a_record_gives_its_own_identifier(record, expected):
    assert default_key(record) == expected


@pytest.mark.parametrize(
    "record",
    [
        {"note": "walk-in", "total": 12.5, "status": "paid"},
        {"customer_id": 77, "warehouse_id": 3, "quantity": 5},
        {"order_id": 1001, "line_number": 2, "amount": 5},
        {"order_id": 1001, "order_line_item": 2, "amount": 5},
        {"order_id": 1001, "line_id": 2, "sku": "A"},
        {"order_id": 1001, "sku": "A", "qty": 1},
        {"order_id": 0, "lines": []},
        {"user_id": 1, "role_id": 2},
        {"record_id": 1001, "list_id": 2},
        {"order_id": 1001, "name": "gift_wrap", "value": "yes"},
        {"invoice_id": 1001, "payment_id": 2002, "amount_applied": 5},
        {"user_id": 1, "setting_key": "theme", "setting_value": "dark"},
        {"date_key": "2026-03-11", "name": "Wednesday"},
        {"_id": {"store": 1, "month": 2}, "total": 5},
        {"PK": "CUSTOMER#1", "SK": "ORDER#2"},
        {"paid": 1, "valid": 1, "name": "x"},
        {"$id": "1", "amount": 5},
        {},
        [{"id": 1}],
        "id",
        None,
    ],
)
def test_a_record_with_no_identifier_of_its_own_has_no_key(record):
    assert default_key(record) is None


@pytest.mark.parametrize("hint", [None, "flight", "flights", "nycflights13.flights"])
def test_a_flight_has_no_key(hint):
    [flight] = [case["record"] for case in ALL_SAMPLES if case["entity"] == "flights"]
    assert default_key(flight, "csv", hint) is None
    assert default_key({name: str(value) for name, value in flight.items()}, None, hint) is None


@pytest.mark.parametrize(
    "unfit",
    [
        None,
        "",
        " ",
        True,
        False,
        [],
        [1],
        {},
        1.5,
        -1,
        "N/A",
        "NULL",
        "-",
        "1.2E+15",
        "00000000-0000-0000-0000-000000000000",
    ],
)
def test_an_unfit_id_does_not_fall_to_another_field(unfit):
    assert default_key({"id": unfit, "order_number": 4417, "order_date": "2026-03-11"}) is None
    assert default_child_key({"id": unfit, "sku": "A", "qty": 1}) is None


@pytest.mark.parametrize("column", TRACING)
@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
def test_a_tracing_column_is_never_a_key(column, spell):
    record = {spell(column): "r1234", "name": "x"}
    for hint in (None, column, "origin", "data set", "generator"):
        assert default_key(record, None, hint) is None
        assert default_child_key(record, None, hint) is None


@pytest.mark.parametrize(
    "hint", ["sales order", "SalesOrders", "SALES_ORDERS", "salesorder", "dbo.sales-order", "orders.csv"]
)
def test_a_hint_counts_in_any_spelling(hint):
    record = {"order_id": 1001, "invoice_id": 77, "status": "open"}
    assert default_key(record, None, hint) == ("order_id", "1001")


@pytest.mark.parametrize("application", ["SAP Business One", "sap_business_one", "SAPBusinessOne", "sap b1"])
def test_a_system_counts_in_any_spelling(application):
    assert default_key({"CardCode": "C1", "GroupCode": 100}, application, "Customers") == ("CardCode", "C1")


@pytest.mark.parametrize(
    ("child", "path", "field"),
    [
        ({"id": 501, "sku": "A-1", "qty": 2}, "lines", "id"),
        ({"sku": "SKU-7", "qty": 2}, "lines", "sku"),
        ({"sku": "SKU-7", "qty": 2}, None, "sku"),
        ({"sku": "SKU-7"}, "things", "sku"),
        ({"order_id": 9, "sku": "A", "qty": 2}, "order_lines", "sku"),
        ({"order_id": 9, "line_id": 1, "sku": "A"}, "order.lines[*]", "line_id"),
        ({"order_id": 9, "line_no": 0, "sku": "A"}, "lines", "line_no"),
        ({"orderItemId": 91, "lineItemKey": "1", "sku": "A"}, "items", "orderItemId"),
        ({"order_line_id": 5, "shipment_line_id": 6}, "lines", "shipment_line_id"),
        ({"product_id": 4, "variant_id": 41, "quantity": 1}, "line_items", "variant_id"),
        ({"product_id": 4, "quantity": 1}, None, "product_id"),
        ({"product_id": 4, "sku": "A-M", "size": "M"}, "variants", "sku"),
        ({"customer_id": 7, "address_id": 3, "city": "Leeds"}, "addresses", "address_id"),
        ({"order_id": 9, "payment_id": 3}, "payments", "payment_id"),
        ({"customer_id": 7, "order_id": 9}, "orders", "order_id"),
        ({"order_id": 9, "tracking_number": "1Z41"}, "packages", "tracking_number"),
        ({"VBELN": "41", "POSNR": "000010", "MATNR": "7"}, "E1EDP01", "POSNR"),
        ({"colour": "red", "qty": 2}, "lines", None),
        ({"order_id": 9, "colour": "red", "qty": 2}, "order_lines", None),
        ({"order_id": 9, "colour": "red"}, None, None),
        ({"order_id": 9, "amount": 5}, "order.fees", None),
        ({"product_id": 4, "size": "M", "price": 5}, "variants", None),
        ({"product_id": 4, "url": "a.png"}, "images", None),
        ({"order_line_id": 5, "rate": 0.2}, "taxes", None),
        ({"customer_id": 7, "line1": "4 Mill Lane", "address_line": "x"}, "addresses", None),
        ({"name": "Ada Brill", "position": "Buyer"}, "contacts", None),
        ("L1", "lines", None),
    ],
)
def test_a_child_is_told_from_its_siblings_but_never_by_its_parent(child, path, field):
    assert field_of(default_child_key(child, None, path)) == field


@given(st.data(), st.booleans())
def test_the_order_of_fields_does_not_matter(data, hinted):
    case = data.draw(st.sampled_from(ALL_SAMPLES))
    shuffled = dict(data.draw(st.permutations(list(case["record"].items()))))
    hints = (case["system"], case["entity"]) if hinted else ()
    assert default_key(shuffled, *hints) == default_key(case["record"], *hints)
    assert default_child_key(shuffled, *hints) == default_child_key(case["record"], *hints)


names = st.text(max_size=12) | st.sampled_from(sorted({name for case in ALL_SAMPLES for name in case["record"]}))
hints = st.none() | names | st.sampled_from(sorted({case["entity"] for case in ALL_SAMPLES}))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
values = scalars | st.lists(scalars, max_size=1) | st.dictionaries(names, scalars, max_size=2)


@given(st.dictionaries(names, values, min_size=2), hints, hints)
def test_any_record_gives_none_or_trimmed_text_from_one_of_its_fields(record, application, hint):
    for choose in (default_key, default_child_key):
        found = choose(record, application, hint)
        assert found is None or (found[0] in record and found[1] == key_text(found[1]))


def test_a_wide_record_with_long_names_has_its_key():
    record = {f"thing{number}_id": number for number in range(10_000)} | {"x" * 1_000_000: 1, "order_id": 7}
    assert default_key(record, "y" * 100_000, "order") == ("order_id", "7")


def test_the_cache_stays_bounded(monkeypatch):
    monkeypatch.setattr(package, "_CACHE_BYTES", 10_000)
    for number in range(200):
        assert default_key({"id": number, f"{number}{'x' * 1000}": 1}) == ("id", str(number))
    assert len(package._choices) < 10
