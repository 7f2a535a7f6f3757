import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.causes import MASK, cause_title, masked_values
from errmgr.domain.causes.titles import LONGEST_TITLE

FRAGMENTS = [
    *"'\"`\\()[]{}:=,./@-_#\n 0“”订é²\ud800\0",
    "Customer ",
    "value ",
    "column ",
    "status ",
    "404",
    "http://",
    "0x",
    ")=(",
]
messages = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=25).map("".join)
records = st.recursive(
    st.none() | st.integers() | st.floats() | messages,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(messages, inner, max_size=3),
    max_leaves=6,
)


def shown(message, record=None, child=None):
    return cause_title(message, record, child).replace(MASK, "*")


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("", ""),
        ("Invalid key WID-1001 for subsidiary 3.", "Invalid key * for subsidiary *."),
        ("Mail to ada@example.com bounced on Mon, 04 Jan 2027 10:00:00 GMT", "Mail to * bounced on *"),
        ("connect ECONNREFUSED db.example.com:5432", "connect ECONNREFUSED *"),
        ("Handle 'O'Brien' already in use", "Handle * already in use"),
        ("Data too long for column 'address1' at row 7", "Data too long for column 'address1' at row *"),
        ("address2 is too long", "address2 is too long"),
        ("Address Line 2 is too long at line 2", "Address Line 2 is too long at line *"),
        ("Columns not found: ['Ship Via', 'Net Weight']", "Columns not found: ['Ship Via', 'Net Weight']"),
        ("Email address none is invalid", "Email address * is invalid"),
        ("Email address format is invalid", "Email address format is invalid"),
        ("Request req_heongePzwrfzYQ failed", "Request * failed"),
        ("Invalid value 'x' for 'quantity'", "Invalid value * for 'quantity'"),
        ("HTTP 404 for order 404", "HTTP 404 for order *"),
        ("PUT /orders/17 -> 503", "PUT /orders/* -> 503"),
        ("117: no such order", "*: no such order"),
        ("ORA-01400 in order SO-01400", "ORA-01400 in order *"),
        ('{"code":"VALUE_IS_NOT_IN_LIST","id":"x"}', '{"code":"VALUE_IS_NOT_IN_LIST","id":*}'),
        ("订单1001不存在", "订单*不存在"),
    ],
)
def test_values_are_masked_and_names_stay(message, title):
    assert shown(message) == title


@pytest.mark.parametrize(
    "message",
    [
        "NOT NULL constraint failed: flights.dep_time",
        "FOREIGN KEY constraint failed",
        "CHECK constraint failed: qty > 0",
        "CHECK constraint failed: air_time BETWEEN 20 AND 600",
        "CHECK constraint failed: origin IN ('EWR', 'JFK')",
        "UNIQUE constraint failed: flights.carrier, flights.flight",
    ],
)
def test_sqlite_messages_are_their_own_titles(message):
    assert shown(message, {"dep_time": None, "qty": 0, "origin": "EWR", "status": "failed", "state": "IN"}) == message


def test_a_list_of_any_length_is_one_mask():
    assert {shown(f"Items {items} are gone") for items in ("1", "1, 2", "A-1, 'b' and 3")} == {"Items * are gone"}


def test_a_complaint_repeated_for_each_line_is_shown_once():
    assert shown("Line 1: no bin. Line 22: no bin. Line 3: no bin.") == shown("Line 9: no bin.")


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("No route via {} today", ["Berlin", "new haven", "12 Main Street", "São Paulo", "Acme Inc.", "R2"]),
        ("Cannot ship in status {}", ["failed", "shipped", "open", "backorder"]),
        ("Shipping to country {} is off", ["IN", "DE", "NO", "India"]),
        ("Nothing handles type '{}'", ["gizmo", "voucher"]),
        ("客户{}不存在", ["张三", "李四"]),
    ],
)
def test_values_of_the_record_or_the_child_are_masked(template, values):
    for value in values:
        message = template.format(value)
        title = shown(message, {"deep": [{"field": value}]})
        assert title.replace("'", "") == template.format("*").replace("'", "")
        assert shown(message, None, {"field": value}) == title


@pytest.mark.parametrize(
    ("message", "record"),
    [
        ("Update failed for order 7", {"status": "failed"}),
        ("Order 7 could not be shipped", {"status": "shipped"}),
        ("Value is not IN the list", {"country": "IN"}),
        ("HTTP 404 Not Found", {"qty": 404, "code": "404", "reason": "Not Found"}),
        ("tailnum looks odd", {"sort": "tailnum", "tailnum": None}),
        ("Required field Email is empty", {"contact_by": "Email"}),
        ("Required fields are missing: [Email]", {"contact_by": "Email"}),
        ("Berliner Weisse ran out", {"city": "Berlin"}),
        ("Gizmo sync: the order is not valid", {"last_error": "Gizmo sync: the order is not valid"}),
    ],
)
def test_wording_that_happens_to_equal_a_record_value_stays(message, record):
    assert shown(message, record) == shown(message)


def test_a_record_that_json_cannot_write_is_still_searched():
    assert shown("No route via Berlin", {"a": "\ud800", "b": 10**400, "city": "Berlin"}) == "No route via *"


def test_masked_values_are_what_the_masks_replaced():
    values = masked_values("Handle 'blue mug' of 17 is held via Berlin", {"city": "Berlin"})
    assert values == ["blue mug", "17", "Berlin"]


@pytest.mark.parametrize("frames", [30, 5000])
def test_long_tracebacks_are_told_apart_by_their_ends(frames):
    def title(line, end):
        stack = "".join(f"  at step_{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}(line {line})\n" for n in range(frames))
        return cause_title(f"Traceback\n{stack}{end}")

    assert title(1, "KeyError: 'sku'") == title(12345, "KeyError: 'sku'") != title(1, "KeyError: 'qty'")
    assert len(title(1, "KeyError: 'sku'")) <= LONGEST_TITLE


def test_long_messages_are_told_apart_by_their_middles():
    padding = " ".join(f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(100))
    assert cause_title(f"{padding} disk full {padding}") != cause_title(f"{padding} no access {padding}")


@pytest.mark.parametrize("unit", ["a", "1 ", " 'a", '\\"', "a.", "a@", ")=(", "Invalid id: ", "Customer A ", '{"a":'])
def test_a_megabyte_of_repeats_gives_a_short_title(unit):
    assert len(cause_title(unit * (1_000_000 // len(unit)), {"a": unit * 3})) <= LONGEST_TITLE


@given(messages, records)
def test_any_message_has_a_bounded_title_and_values_that_it_holds(message, record):
    assert len(cause_title(message, record)) <= LONGEST_TITLE
    assert re.search(".*".join(map(re.escape, masked_values(message, record))), message, re.DOTALL)


@given(st.integers(100, 599), st.integers(100, 599))
def test_a_title_keeps_its_own_digits_whatever_came_before(earlier, status):
    cause_title(f"HTTP {earlier} from column line1")
    assert cause_title(f"HTTP {status} from column line2") == f"HTTP {status} from column line2"


@given(
    st.integers(0)
    | st.uuids()
    | st.dates()
    | st.ip_addresses(v=4)
    | st.from_regex(r"[A-Z]{2,4}-[0-9]{1,6}", fullmatch=True)
)
def test_one_slot_gives_one_title_whatever_kind_of_value_it_holds(value):
    assert shown(f"Could not post order {value} today") == "Could not post order * today"
