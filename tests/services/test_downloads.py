import codecs
import csv
import io
import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.store import exports
from tests.support.api import START, error, success

LINES = {"steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}}}
KEPT = ("fullTraceKey", "occurredAt", "message", "code", "source", "classification", "runId", "status", "assignee")
KEPT += ("tags", "record", "child", "childIndex", "timeTaken", "origin", "batchId", "otherFields", "exportDataURI")


def table(api, path="/reports/flow-events.csv", **query):
    reply = api.request("GET", path, **query)
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.data.decode(), newline="")))


def whole_errors(api, flow):
    ids = sorted(found["id"] for found in api.errors(flow=flow, status="all"))
    return [{name: found[name] for name in KEPT} for found in (api.get(f"/errors/{id_}") for id_ in ids)]


def test_the_report_has_every_type_of_event_with_its_fields(api):
    api.send(
        error(1, 0, type="exported", runId="r1", batchId="b1"),
        error(1, 1, message="=1+1", code=400, timeTaken=12.5, runId="r1", origin={"originId": "budget"}),
        success(1, 2, timeTaken=3),
        error(2, 3, type="ignored", source="filter"),
    )
    rows = table(api, flow="shop")
    assert list(rows[0])[:5] == ["traceKey", "time", "type", "timeTaken", "runId"]
    assert [list(row.values())[:5] for row in rows] == [
        ["1", "2027-01-01T00:00:00Z", "exported", "", "r1"],
        ["1", "2027-01-01T00:00:01Z", "error", "12.5", "r1"],
        ["1", "2027-01-01T00:00:02Z", "success", "3", ""],
        ["2", "2027-01-01T00:00:03Z", "ignored", "", ""],
    ]
    failed = [rows[1][name] for name in ("message", "code", "resolvedReason", "originId")]
    assert (failed, rows[3]["source"]) == (["'=1+1", "400", "succeeded", "budget"], "filter")


def test_filters_narrow_the_report_across_parts_and_windows(api, monkeypatch):
    monkeypatch.setattr(exports, "PART_ROWS", 2)
    monkeypatch.setattr(exports, "_WINDOW", 3)
    api.send(*(error(n, n, runId=f"r{n % 2}", step="ab"[n // 5]) for n in range(10)), success(99, flow="other"))

    def keys(**query):
        return "".join(row["traceKey"] for row in table(api, **query))

    assert keys(flow="shop") == "0123456789"
    assert keys(flow="shop", step="b", runId="r1") == "579"
    assert keys(**{"from": START + 2, "to": START + 5}) == "234"
    assert (keys(traceKey="7"), keys(type="success"), keys(runId="")) == ("7", "99", "99")
    assert keys(flow="unknown") == keys(runId="unknown") == ""


def test_a_retrys_outcome_is_reported_as_a_success_with_its_retry_id(api):
    api.configure(steps={"import": {"retry": {"pull": True}}})
    api.send(error(1))
    api.post("/errors/retry", {"filter": {}})
    (retry,) = api.post("/retries/lease", {"flow": "shop"})["retries"]
    api.send(success(retryId=retry["retryId"]))
    assert [(row["traceKey"], row["retryId"]) for row in table(api, type="success")] == [("1", retry["retryId"])]


def test_bad_parameters_are_refused_before_the_first_byte(api):
    for path in ("/reports/flow-events.csv", "/errors.csv", "/errors.ndjson"):
        for query in ({"from": "soon"}, {"flwo": "shop"}, {"type": "eror"}, {"bom": "maybe"}):
            reply = api.request("GET", path, **query)
            assert (reply.status_code, reply.json["message"].partition(":")[0]) == (422, *query)


@pytest.mark.parametrize("path", ["/errors.csv", "/reports/flow-events.csv"])
def test_a_program_gets_the_mark_that_excel_needs_only_if_it_asks(api, path):
    assert api.request("GET", path).data.startswith(b"traceKey,")
    assert api.request("GET", path, bom="true").data.startswith(codecs.BOM_UTF8 + b"traceKey,")


def test_a_download_follows_the_filter_and_has_uncut_keys(api, monkeypatch):
    monkeypatch.setattr(exports, "PART_BYTES", 1)
    api.configure(**LINES)
    record = {"lines": [{"sku": "A"}, {"sku": "B"}]}
    api.send(*(error(traceKey="k" * 200, record=record, childIndex=n, code="X") for n in (0, 1)), error(2))
    rows = table(api, "/errors.csv", code="X")
    assert [(row["traceKey"], row["recordKey"], row["childKey"]) for row in rows] == [
        ("k" * 128, "k" * 200, child) for child in "AB"
    ]


def test_ndjson_has_a_line_for_each_error_even_where_the_record_was_indented(api):
    api.post("/events", data='{"flow": "f", "step": "s", "message": "a\\nb", "record": {\n"price": 1.10\n}}')
    api.work()
    (line,) = api.request("GET", "/errors.ndjson").data.splitlines()
    assert (json.loads(line)["message"], b'"price": 1.10' in line) == ("a\nb", True)


@pytest.mark.parametrize("path", ["/errors.csv", "/errors.ndjson"])
def test_a_download_comes_back_unchanged_and_adds_nothing_to_its_own_flow(api, path):
    for flow in ("shop", "copy"):
        api.configure(flow, **LINES)
    record = {"id": "007", "big": 10**30, "lines": [{"sku": "-A"}, {"sku": "-A"}]}
    api.send(
        *(error(record=record, childIndex=n, attemptId="t", runId="r1", batchId="b", timeTaken=1.5) for n in (0, 1)),
        error(record={"lines": [{"sku": "S"}]}, child={"sku": "S"}, origin={"originId": "x"}, note={"a": [1]}),
        error(traceKey="k" * 200, message="", code="@x", source="app", exportDataURI="https://example.com/1"),
        *(error(5, 10, message=message) for message in ("older", "newer")),
    )
    api.post("/errors/tag", {"filter": {"runId": "r1"}, "add": ["a, b", "c"]})
    api.post("/errors/assign", {"filter": {"traceKey": "5"}, "assignee": "kim"})
    api.post("/errors/resolve", {"filter": {"code": "@x"}})
    data = api.request("GET", path, status="all").data

    assert api.post("/imports", data=data)["repeats"] == 6
    assert api.post("/imports", data=data, flow="copy")["added"] == 6
    assert whole_errors(api, "copy") == whole_errors(api, "shop")
    api.post("/imports", data=data, flow="no settings")
    assert api.open_keys(flow="no settings") == ["007 - -A", "007 - -A", "5", None]


TEXT = st.lists(st.sampled_from([*"'=-@ \t\r\n\",;a0é\0\ud800", "‹U+0000›"]), max_size=5).map("".join)
_flows = count()


@settings(max_examples=8)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=4))
def test_any_text_survives_a_download_and_an_import(api, rows):
    flow = f"flow{next(_flows)}"
    api.send(*(error(flow=flow, traceKey=a, message=b, code=c, record={a: b}, note=c) for a, b, c in rows))
    for path in ("/errors.csv", "/errors.ndjson"):
        api.post("/imports", data=api.request("GET", path, flow=flow, status="all").data, flow=flow + path)
        assert whole_errors(api, flow + path) == whole_errors(api, flow)


def test_a_report_can_be_imported_with_its_successes(api):
    api.send(error(1, 1), success(1, 2), error(2, 3))
    assert api.post("/imports", data=api.request("GET", "/reports/flow-events.csv").data, flow="copy")["added"] == 3
    assert [found["resolvedReason"] for found in api.errors(flow="copy", status="all")] == [None, "succeeded"]
