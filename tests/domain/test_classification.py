import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.causes import CLASSIFICATIONS, cause_title, classify


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        (None, "NOT NULL constraint failed: flights.dep_time", "missing"),
        (None, "FOREIGN KEY constraint failed", "missing"),
        (None, "CHECK constraint failed: qty > 0", "value"),
        (None, "UNIQUE constraint failed: orders.id", "duplicate"),
        (None, "database is locked", "intermittent"),
        (None, "Request failed with status code 429", "rate_limit"),
        (None, "Request failed with status code 413", "too_large"),
        (None, "Token has expired", "connection"),
        ("JSONDecodeError", "", "parse"),
        ("503", "", "intermittent"),
        (None, "SQLSTATE=23505", "duplicate"),
        (None, "", None),
        ("E42", "Something happened", None),
    ],
)
def test_a_cause_is_classified_by_its_code_and_title(code, message, expected):
    assert classify(code, cause_title(message)) == expected


def test_the_wording_outranks_the_http_status():
    assert classify("403", "Rate limit exceeded") == "rate_limit"
    assert classify("500", "Customer already exists") == "duplicate"


@pytest.mark.parametrize(
    "message",
    ['null value in column "timeout"', "NOT NULL constraint failed: jobs.rate_limit", "Order 429 not found"],
)
def test_names_and_ids_do_not_decide_the_class(message):
    assert classify(None, cause_title(message)) == "missing"


@given(st.none() | st.text(), st.text())
def test_any_text_gets_a_known_class_or_none(code, title):
    assert classify(code, title) in (*CLASSIFICATIONS, None)
