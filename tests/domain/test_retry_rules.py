import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.problems import InvalidInput
from errmgr.domain.retries import after_sending, allowance, deferral
from errmgr.domain.settings import parse_settings
from errmgr.domain.times import HOUR, SECOND


def settings_with(**retry):
    return parse_settings({"steps": {"import": {"retry": retry}}})


# These addresses are only parsed. Nothing connects to them.
@pytest.mark.parametrize(
    "host", ["169.254.1.1", "169.254.1.1.", "2851995905", "0xa9.0xfe.1.1", "[fe80::1]", "[::ffff:169.254.1.1]"]
)
def test_link_local_webhook_is_refused_however_it_is_spelt(host):
    with pytest.raises(InvalidInput, match=r"steps\.import\.retry\.webhook: .* link-local"):
        settings_with(webhook=f"http://{host}/hook")


@pytest.mark.parametrize("url", ["http://127.0.0.1:9/x", "https://10.1.2.3", "http://[::1]/", "https://example.com"])
def test_loopback_and_private_webhooks_are_allowed(url):
    assert settings_with(webhook=url).step("import").retry.webhook == url


@pytest.mark.parametrize(
    "retry",
    [
        {},
        {"pull": True, "webhook": "http://example.com"},
        {"webhook": "file:///etc/hosts"},
        {"webhook": "http://example.com:port"},
        {"webhook": "http://example.com/a\r\nb"},
        {"pull": True, "queue": "q"},
        {"celeryTask": "t", "queue": "errmgr"},
        {"pull": True, "concurrency": 0},
    ],
)
def test_retry_setting_that_cannot_work_is_refused(retry):
    with pytest.raises(InvalidInput, match="retry"):
        settings_with(**retry)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Thu, 01 Jan 1970 00:01:00 GMT", 60), (None, 4), ("soon", 4), ("0", 1), ("9" * 30, HOUR // SECOND)],
)
def test_retry_after_is_read_as_seconds_or_a_date(header, seconds):
    assert deferral(header, 2, now=0) == seconds * SECOND


@given(st.floats(0.1, 500), st.lists(st.integers(0, 3 * SECOND), min_size=1, max_size=60))
def test_pace_never_passes_the_rate_and_one_burst(rate, gaps):
    start = now = 100 * HOUR
    next_at = sent = 0
    for gap in gaps:
        now += gap
        allowed, counted_from = allowance(rate, next_at, now, burst_seconds=1)
        next_at, sent = after_sending(rate, counted_from, allowed), sent + allowed
    assert 1 <= sent <= ((now - start) / SECOND + 1) * rate + 1.1
