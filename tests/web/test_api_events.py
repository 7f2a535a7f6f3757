import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.bodies import MAX_EVENTS, MAX_REQUEST_BYTES
from errmgr.domain.events import FIELDS
from errmgr.services import applying, preparing
from tests.support.api import error, success

KEY_CASES = json.loads((Path(__file__).parents[1] / "cases/trace_keys.json").read_text())
ONE, TWO = (json.dumps(error(key)).encode() for key in (1, 2))


def whole(api):
    return api.get(f"/errors/{api.errors(status='all')[0]['id']}")


def nested(levels):
    return b'{"flow": "shop", "step": "import", "message": "", "record": ' + b"[" * levels + b"]" * levels + b"}"


def test_every_trace_key_case_holds_on_ingest_and_in_the_preview(api):
    for number, case in enumerate(KEY_CASES):
        api.configure(f"f{number}", export=case["export"], steps={"import": case["step"]})
        api.send(error(flow=f"f{number}", **case["event"]))
        [found] = api.errors(flow=f"f{number}")
        assert found["traceKey"] == case["traceKey"], case["name"]
        if "traceKey" not in case["event"]:
            preview = api.post("/trace-keys/preview", {"export": case["export"], "step": case["step"], **case["event"]})
            assert preview == {"traceKey": case["traceKey"], "explanation": found["traceKeyExplanation"]}


@pytest.mark.parametrize(
    ("flow", "cause"),
    [
        ({"kind": "integrationApp", "export": {"traceKeyTemplate": "id"}}, "export.traceKeyTemplate: an integration"),
        ({"steps": {"s": {"traceKeyTemplate": "sku"}}}, "steps.s.traceKeyTemplate: names a child"),
        ({"export": {"traceKeyTemplate": "{{id}"}}, "column"),
        ({"export": {"traceKeyTemplate": "x" * 4097}}, "4,096"),
        ({"export": {"tracekeytemplate": "id"}}, "export.tracekeytemplate: is not a known field"),
        ({"export": {"application": "\ud800"}}, "lone surrogate"),
        ({"steps": {"s": {"oneToMany": "yes"}}}, "steps.s.oneToMany: expected bool"),
        ({"autoResolve": "no"}, "autoResolve: expected bool"),
    ],
)
def test_bad_settings_are_refused_and_change_nothing(api, flow, cause):
    reply = api.request("PUT", "/flows/shop", flow)
    assert (reply.status_code, api.request("GET", "/flows/shop").status_code) == (422, 404)
    assert cause in reply.json["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"[" + ONE + b",\n" + TWO + b"]",
        ONE + b"\n" + TWO,
        b"\xef\xbb\xbf" + ONE + b"\r\n\r\n" + TWO + b"\r\n",
        gzip.compress(ONE + b"\n" + TWO, mtime=0),
    ],
)
def test_array_ndjson_and_gzip_give_the_same_errors(api, body):
    reply = api.request("POST", "/events", data=body)
    api.work()
    assert (reply.status_code, reply.json["accepted"], api.open_keys()) == (202, 2, ["1", "2"])


BAD_EVENTS = {
    "flow: is required": error(flow=None),
    "step: is empty": error(step=" "),
    "flow: has 201 characters": error(flow="x" * 201),
    "message: is required": error(message=None),
    "type: 'warning' is not one of": error(type="warning"),
    "record: must be an object or an array": error(record="text"),
    "childIndex: must be a whole number": error(childIndex=-1),
    "occurredAt: 'yesterday'": error(occurredAt="yesterday"),
    "classification: 'odd'": error(classification="odd"),
    "traceKey: must be text or a number": error(traceKey={"a": 1}),
    "event: must be an object": 5,
    "event: is not valid JSON": b'{"flow": nope}',
    "event: is not UTF-8": b'{"flow": "caf\xe9"}',
    "the limit is 5 MB": error(message="x" * 5 * 1024 * 1024),
    "limit of 100 levels": nested(100),
    "nested deeper": nested(200_000),
}


@pytest.mark.parametrize("layout", [b"[%b,%b,%b]", b"%b\n%b\n%b"])
def test_bad_event_is_kept_as_a_reject_and_spoils_no_other(api, layout):
    for number, (cause, bad) in enumerate(BAD_EVENTS.items(), 1):
        receipt = api.post(
            "/events", data=layout % (ONE, bad if isinstance(bad, bytes) else json.dumps(bad).encode(), TWO)
        )
        [rejected] = receipt["rejected"]
        assert (receipt["accepted"], rejected["index"]) == (2, 1)
        assert cause in rejected["reason"]
        kept = api.get("/rejects")
        assert (kept["total"], kept["rejects"][0]["reason"]) == (number, rejected["reason"])
    api.work()
    assert api.open_keys() == ["1", "2"]


def test_flow_with_only_rejects_does_not_look_clean(api):
    reply = api.request("POST", "/events", error(message=None))
    assert (reply.status_code, reply.json["accepted"], len(reply.json["rejected"])) == (422, 0, 1)
    [flow] = api.get("/flows")["flows"]
    assert (flow["name"], flow["rejects"], flow["steps"][0]["rejects"]) == ("shop", 1, 1)


@pytest.mark.parametrize("body", [b"", b"hello", b"[" + ONE + b",\n" + TWO, b'{\n"flow": "shop",\n', b"\x1f\x8bno"])
def test_body_that_cannot_be_read_is_refused_whole(api, body):
    reply = api.request("POST", "/events", data=body)
    api.work()
    assert (reply.status_code in (400, 422), reply.json["message"][:8], api.errors()) == (True, "request:", [])


def test_requests_past_a_limit_are_refused_by_its_name(api):
    too_long = b" " * (MAX_REQUEST_BYTES + 1)
    for body, limit in (
        (too_long, "32 MB"),
        (gzip.compress(too_long * 2, 1), "32 MB"),
        (b"{}\n" * (MAX_EVENTS + 1), "50,000"),
        (b"[" + b"{}," * MAX_EVENTS + b"{}]", "50,000"),
        (b"[" + b"0," * 10_000_000 + b"0]", "50,000"),
    ):
        reply = api.request("POST", "/events", data=body)
        assert (reply.status_code, limit in reply.json["message"]) == (413, True)


def test_requests_at_the_limits_are_stored_whole(api):
    api.post("/events", data=nested(99))
    api.send(*(success(key) for key in range(MAX_EVENTS - 1)), error(1, message="é" * 500_000 + "x" * 500_000 + "end"))
    assert len(api.errors()) == 2
    assert len(api.errors(q="XEND")[0]["message"]) == 1_000_003


def test_nul_and_lone_surrogates_become_visible_and_keep_keys_apart(api):
    keys = ["a\0", "a\ud800", "a\udc00", "a‹U+0000›", "a\\u0000", "a"]
    odd = dict.fromkeys(("flow", "step", "message", "code", "source", "runId", "eventId", "attemptId"), "x\0\ud800")
    api.send(*(error(key, **odd | {"attemptId": None}) for key in keys), error("b", **odd))
    assert len(set(api.open_keys())) == len(keys) + 1
    assert {whole(api)[name] for name in odd} == {"x‹U+0000›‹U+D800›"}
    assert api.open_keys(traceKey="a‹U+0000›") == api.open_keys(traceKey="a\0") == ["a‹U+0000›"]


@pytest.mark.parametrize("digits", [str(2**63 + 1), "9" * 40, "7" * 5_000], ids=len)
def test_integers_of_any_size_stay_exact(api, digits):
    record = f'{{"id": {digits}, "price": 0.1234567890123456789012, "nan": NaN}}'
    api.post("/events", data=f'{{"flow": "shop", "step": "import", "message": "", "record": {record}}}')
    api.work()
    [found] = api.errors(traceKey=digits)
    text = api.request("GET", f"/errors/{found['id']}").text
    assert f'"record":{{"id":{digits},"price":0.1234567890123456789012,"nan":null}}' in text


def test_keys_that_differ_only_after_128_characters_stay_apart(api):
    head = "k" * 128
    api.send(error(head + "1"), error(head + "2"), success(head))
    assert api.open_keys() == api.open_keys(traceKey=head) == [head, head]
    api.send(success(head + "1"))
    assert (api.open_keys(traceKey=head + "1"), api.open_keys(traceKey=head + "2")) == ([], [head])


def test_number_and_its_text_are_one_key(api):
    api.send(error(144), error("144"), error(144.0), error(traceKey=144), error("0144"))
    assert api.open_keys() == ["0144", "144"]


@pytest.mark.parametrize(
    "time", ["2027-01-01T10:00:00", "2027-01-01 10:00:00z", "2027-01-01T12:00:00+02:00", 1798797600, "1798797600.0"]
)
def test_times_are_read_as_utc(api, time):
    api.send(error(1, occurredAt=time))
    assert whole(api)["occurredAt"] == "2027-01-01T10:00:00Z"


@pytest.mark.parametrize("time", ["2027-01-02T00:06:00Z", 1798797600000, 1e300])
def test_time_far_ahead_counts_as_the_time_of_receipt(api, time):
    api.send(success(1, occurredAt=time), error(1))
    assert api.open_keys() == ["1"]


def test_other_fields_and_long_details_are_kept(api):
    long = "".join(map(str, range(20_000)))
    details = dict.fromkeys(("runId", "code", "source", "eventId", "batchId", "traceId", "exportDataURI"), long)
    api.send(error(long, tenant={"id": 7}, timeTaken=12.5, **details))
    found = whole(api)
    assert (found["otherFields"], found["timeTaken"], found["fullTraceKey"]) == ({"tenant": {"id": 7}}, 12.5, long)
    assert {name: found[name] for name in details} == details


@pytest.mark.parametrize(("module", "stage"), [(preparing, "cause_title"), (applying, "store_arrivals")])
def test_event_that_cannot_be_applied_becomes_a_reject_and_holds_up_no_other(api, monkeypatch, module, stage):
    real = getattr(module, stage)

    def faulty(*arguments):
        result = real(*arguments)
        if "poison" in repr(arguments):
            raise ValueError("A fault in errmgr")
        return result

    monkeypatch.setattr(module, stage, faulty)
    api.send(error(1), error(2), error(3, message="poison"), success(1), error(4))
    [reject] = api.get("/rejects")["rejects"]
    assert (api.open_keys(), "A fault in errmgr" in reject["reason"]) == (["2", "4"], True)
    monkeypatch.undo()
    api.post(f"/rejects/{reject['id']}/resend")
    api.work()
    assert api.open_keys() == ["2", "3", "4"]


any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800%_'\"\\"), max_size=6)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text | st.just("id"), inner, max_size=3),
    max_leaves=5,
)


def test_any_event_is_refused_with_a_reason_or_can_be_read_back(api):
    @settings(max_examples=150)
    @given(st.dictionaries(st.sampled_from(sorted(FIELDS)) | any_text, any_json, max_size=3))
    def check(fields):
        reply = api.request("POST", "/events", error(1) | fields)
        assert reply.status_code in (202, 422)
        api.work()
        if reply.status_code == 202 and not fields.keys() & {"type", "occurredAt"}:
            assert json.loads(json.dumps(whole(api), allow_nan=False))["status"] == "open"

    check()
    assert not [reject for reject in api.get("/rejects")["rejects"] if "could not be applied" in reject["reason"]]


@pytest.mark.parametrize(
    "options",
    [
        {"data": ONE},
        {"data": b'{"flow": "shop"}'},
        {"data": b""},
        {"data": ONE, "token": "unknown"},
        {"data": ONE, "headers": {"Content-Encoding": "br"}},
        {"data": ONE, "headers": {"Content-Encoding": "gzip"}},
    ],
)
def test_reply_is_the_same_with_a_query_string_which_takes_it_through_flask(api, options):
    plain, routed = (api.request("POST", "/events", **options, **query) for query in ({}, {"wait": "false"}))
    assert (plain.status_code, dict(plain.headers)) == (routed.status_code, dict(routed.headers))
    assert plain.json | {"ingestId": 0} == routed.json | {"ingestId": 0}
