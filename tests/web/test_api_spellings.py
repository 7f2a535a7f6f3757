import pytest

from tests.support.api import error


def test_null_in_an_optional_field_means_that_it_is_absent(api):
    step = {"oneToMany": None, "retry": {"pull": True, "webhook": None, "timeoutSeconds": None}}
    assert api.configure(steps={"import": step}) == api.configure(steps={"import": {"retry": {"pull": True}}})
    assert api.post("/trace-keys/preview", {"record": {"id": 1}, "step": {"oneToMany": None}})["traceKey"] == "1"


def test_null_in_a_filter_still_narrows_an_action(api):
    api.send(error(1), error(2, code="X"))
    api.post("/errors/tag", {"filter": {"code": None}, "add": ["plain"], "remove": None})
    assert api.open_keys(tag="plain") == ["1"]


def test_null_in_a_required_field_is_refused(api):
    reply = api.request("POST", "/runs/complete", {"flow": None, "step": "import", "runId": "r", "startedAt": 0})
    assert (reply.status_code, reply.json["message"].partition(":")[0]) == (422, "flow")


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("2026-12-30T24:00:00Z", ["2026-12-31T00:00:00Z"]),
        ("2026-12-30T24:00+01:00", ["2026-12-30T23:00:00Z"]),
        ("2016-12-31T23:59:60.5Z", ["2016-12-31T23:59:59.999999Z"]),
        ("2026-12-30T24:30:00Z", []),
        ("2026-12-30T10:60:00Z", []),
    ],
)
def test_the_end_of_a_day_and_a_leap_second_are_times(api, sent, stored):
    api.send(error(1, occurredAt=sent), error(2, type="ignored"))
    assert [found["occurredAt"] for found in api.errors()] == stored
