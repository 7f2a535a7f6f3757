import re
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.notifications import rules, wording
from errmgr.domain.notifications.settings import Timing, checked_email
from errmgr.domain.problems import InvalidInput
from errmgr.domain.times import DAY, HOUR, MINUTE, SECOND, iso, parse_time

NOW = parse_time("now", "2027-01-10T03:30:00Z")
THIS_HOUR = NOW // HOUR


def test_a_batch_closes_after_quiet_or_at_its_longest():
    assert not rules.Batch(NOW - 4 * MINUTE, NOW - 59 * SECOND).is_due(60, NOW)
    assert rules.Batch(NOW - MINUTE, NOW - MINUTE).is_due(60, NOW)
    assert not rules.Batch(NOW - MINUTE, NOW - MINUTE).is_due(60, NOW, caught_up=False)
    assert rules.Batch(NOW - 5 * MINUTE, NOW).is_due(60, NOW, caught_up=False)


@pytest.mark.parametrize(
    ("history", "recent", "spike"),
    [
        ({}, 49, False),
        ({}, 50, True),
        ({24 * day: 1000 for day in range(1, 8)}, 1500, False),
        ({24 * day: 1000 for day in range(1, 8)}, 3000, True),
        ({24: 1000}, 1100, False),
        ({**dict.fromkeys(range(2, 160), 5), 30: 90_000}, 200, True),
        ({140: 90_000}, 200, True),
    ],
)
def test_a_spike_is_measured_against_the_peak_of_a_middling_day(history, recent, spike):
    usual = rules.usual_peak({THIS_HOUR - ago: count for ago, count in history.items()}, NOW)
    assert rules.is_spike(recent, usual) is spike


def test_the_digest_keeps_its_local_time_when_the_clocks_change():
    timing = Timing(digest_at="08:00", time_zone="Europe/Oslo")
    saturday = rules.next_digest_at(timing, parse_time("now", "2027-03-27T00:00:00Z"))
    assert [iso(saturday), iso(rules.next_digest_at(timing, saturday))] == [
        "2027-03-27T07:00:00Z",
        "2027-03-28T06:00:00Z",
    ]


@given(st.integers(0, 800 * DAY), st.timezone_keys(), st.times())
def test_the_next_digest_is_always_ahead_and_about_a_day_away_at_most(later, zone, at):
    assert (
        0
        < rules.next_digest_at(Timing(digest_at=f"{at:%H:%M}", time_zone=zone), NOW + later) - NOW - later
        <= 26 * HOUR
    )


def test_backoff_doubles_up_to_a_cap_and_ends():
    waits = [(rules.next_attempt_at(attempts, NOW, NOW) - NOW) // SECOND for attempts in (1, 2, 3, 10, 500)]
    assert waits == [5, 10, 20, 1800, 1800]
    assert rules.next_attempt_at(150, NOW - 3 * DAY, NOW) is None


@given(st.lists(st.sampled_from([*"<>@*_`~[]|\\&#;:/=?\r\n\u2028\u202e\0 a", "www.", "here"])).map("".join) | st.text())
def test_a_name_keeps_nothing_that_a_chat_or_mail_program_acts_on(name):
    shown = wording.inert(name)
    assert shown.isprintable()
    assert not re.search(r"[<>@*`~\[\]|\\]|://|=\?|www\.|&#?\w+;|:\w+:|\b_|_\b", shown)


@pytest.mark.parametrize("name", ["shop-to-erp", "load_order_lines", "R&D: import (EU) #2", "Bestellung überführen"])
def test_an_ordinary_name_is_shown_as_it_is(name):
    assert wording.inert(name) == name


@given(st.text(min_size=1))
def test_a_link_carries_any_name_exactly_and_has_no_markup(name):
    link = wording.link("https://example.com", "/errors", flow=name)
    assert parse_qs(urlsplit(link).query) == {"flow": [name]}
    assert re.fullmatch(r"[A-Za-z0-9:/?=%.-]+", link)


@pytest.mark.parametrize("address", ["", "kim", "a@example.com,b@example.com", "a@example.com\nBcc: b@example.com"])
def test_only_one_plain_address_is_taken(address):
    with pytest.raises(InvalidInput, match="email"):
        checked_email(address)
