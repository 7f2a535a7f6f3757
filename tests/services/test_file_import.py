import json

import pytest

from errmgr.services import importing, preparing, tokens
from tests.support.api import error, success

REJECTED = "order_id,error\n1,Bad price\n1,No such item\n,Unknown\n,Unknown\n"


def upload(api, text, **options):
    return api.post("/imports", data=text, **{"flow": "shop", "step": "import"} | options)


def counts(result):
    return result["added"], result["repeats"], result["bad"]


def test_every_row_stays_open_and_a_second_import_adds_nothing(api, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_ROWS", 3)
    assert counts(upload(api, REJECTED)) == (4, 0, 0)
    assert counts(upload(api, REJECTED)) == (0, 4, 0)
    assert api.open_keys() == ["1", "1", None, None]


def test_a_row_that_fails_again_in_another_file_is_not_taken_for_a_repeat(api):
    upload(api, "order_id,error\n1,Bad price\n")
    api.send(success(record={"order_id": "1"}))
    assert counts(upload(api, "order_id,error\n1,Bad price\n2,Bad price\n")) == (2, 0, 0)
    assert api.open_keys() == ["1", "2"]


def test_a_log_that_has_grown_adds_only_its_new_rows(api):
    log = "occurredAt,message\n2027-01-01 10:00,Down\n"
    upload(api, log)
    assert counts(upload(api, log + "2027-01-01 11:00,Down\n")) == (1, 1, 0)


def test_a_complete_run_clears_what_it_did_not_report(api):
    upload(api, REJECTED + "2,Fixed by tonight\n", run="mon")
    tonight = upload(api, REJECTED, run="tue", complete="true")
    assert (counts(tonight), tonight["cleared"]) == ((4, 0, 0), 3)
    assert [found["runId"] for found in api.errors()] == ["tue"] * 4
    assert upload(api, REJECTED, run="mon", complete="true")["cleared"] == 0
    assert upload(api, "order_id,error\n", run="wed", complete="true")["cleared"] == 4


def test_rows_with_ids_of_their_own_belong_to_the_new_run_and_are_not_cleared_by_it(api):
    text = "errorId,traceKey,message\ne1,7,Still failing\n"
    upload(api, text, run="mon")
    upload(api, text, run="tue", complete="true")
    assert [(found["traceKey"], found["runId"]) for found in api.errors()] == [("7", "tue")]


@pytest.mark.parametrize(
    "text", ["id,error\n1,a\n2,b,c\n", '[{"error": "a"}, {"err', '{"errors": [{"message": "a"}], "nextPageURL": "/2"}']
)
def test_a_file_that_was_not_read_whole_clears_nothing(api, text):
    api.send(error("old"))
    result = upload(api, text, run="tue", complete="true")
    assert (result["added"], result["cleared"], bool(result["notComplete"])) == (1, None, True)
    assert "old" in api.open_keys()


def test_a_bad_row_is_kept_among_the_rejects_once(api):
    for _ in range(2):
        result = upload(api, "id,occurredAt,error\n1,soon,a\n2,,b\n", name="night.csv")
        assert [row["line"] for row in result["badRows"]] == [2]
    (reject,) = api.get("/rejects", flow="shop")["rejects"]
    assert reject["reason"].endswith("(night.csv, line 2)")


def test_a_row_that_cannot_be_applied_counts_as_bad(api, monkeypatch):
    monkeypatch.setattr(preparing, "cause_title", lambda message, *_: {"a": "a"}[message])
    result = upload(api, "error\na\nb\n", run="tue", complete="true")
    assert (counts(result), result["badRows"][0]["line"], result["cleared"]) == ((1, 0, 1), 3, None)


def test_an_unclear_date_on_the_last_line_stops_everything(api, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_ROWS", 1)
    reply = api.request("POST", "/imports", data="time,message\n2027-01-01,a\n01/02/2026,b", flow="f", step="s")
    assert (reply.status_code, api.errors()) == (422, [])
    assert reply.json["message"].startswith("dateOrder: line 3 has '01/02/2026'")


def test_events_in_a_file_get_the_keys_that_they_get_over_http(api):
    for flow in ("sent", "read"):
        api.configure(flow, steps={"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}})
    events = [error(record={"id": 144.0, "lines": [{"sku": "A"}]}, childIndex=0), error(traceKey=" 007"), error("a\0")]
    api.send(*(event | {"flow": "sent"} for event in events))
    api.post("/imports", data="\n".join(json.dumps(event | {"flow": "read"}) for event in events))
    assert api.open_keys(flow="read") == api.open_keys(flow="sent") == ["007", "144 - A", "a‹U+0000›"]


def test_errors_that_celigo_lists_as_resolved_come_in_resolved(api):
    row = {"errorId": "1", "_flowJobId": "j", "message": "m", "traceKey": "7", "resolvedAt": "2026-12-01T00:00:00Z"}
    assert upload(api, json.dumps({"resolved": [row]}))["resolved"] == 1
    assert (api.open_keys(), api.open_keys(status="resolved")) == ([], ["7"])


def test_importing_takes_the_right_to_send(api):
    viewer = tokens.create_token(api.ctx, "viewer", "viewer", "tests")[1]
    assert api.request("POST", "/imports", data=REJECTED, token=viewer).status_code == 403


def test_a_token_that_only_sends_cannot_resolve_or_label_through_a_file(api):
    sender = tokens.create_token(api.ctx, "ingest", "sender", "tests")[1]
    upload(api, "errorId,_flowJobId,traceKey,message,resolvedAt\n1,j,7,m,2026-12-01\n", token=sender)
    assert api.open_keys() == ["7"]


def test_a_file_of_events_leaves_the_errors_open_that_they_leave_over_http(api):
    events = [error(1), success(1), error(2), error(2, message="Newer"), error(id=7), error(id=7)]
    api.send(*(event | {"flow": "sent"} for event in events))
    api.post("/imports", data=json.dumps([event | {"flow": "read"} for event in events]))
    assert api.open_keys(flow="read") == api.open_keys(flow="sent") == ["2", None, None]
    assert api.get(f"/errors/{api.errors(flow='read')[0]['id']}")["otherFields"] == {"id": 7}


def test_a_success_further_down_a_log_resolves_its_error(api):
    upload(api, "type,traceKey,message\nerror,1,Down\nsuccess,1,\nsuccess,2,\nerror,2,Down\n")
    assert api.open_keys() == ["2"]
