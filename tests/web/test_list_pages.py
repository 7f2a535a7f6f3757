"""The list, the panel and the rejects, without a browser."""

import html
import json
import re

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import Engine, event

from errmgr_web.pages.json_view import json_html, json_text
from tests.support.api import error, success

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('<>&"\\é a'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("<>&a"), inner),
)


def text_of(markup):
    return html.unescape(re.sub("<.*?>", "", str(markup)))


@given(JSON)
def test_the_json_view_reads_as_the_value_itself(value):
    assert text_of(json_html(value)) == json_text(value) + "\n"


def test_the_marked_child_shows_however_large_the_record():
    record = {"before": list(range(50_000)), "lines": [{"n": n, "text": "x" * 500} for n in range(9_000)]}
    shown = json_html(record, ["lines", 8_000])
    assert text_of(re.search("(?s)<mark.*</mark>", shown)[0]).split() == [
        "{",
        '"n":',
        "8000,",
        '"text":',
        f'"{"x" * 500}"',
        "},",
    ]
    assert len(shown) < 1_000_000


def test_the_list_needs_no_more_queries_for_more_errors(api, visitor):
    admin, counts = visitor(), []

    def count(*_):
        counts[-1] += 1

    for size in (2, 120):
        api.send(*(error(n, flow=f"flow{n}", runId=f"run{n}") for n in range(size)))
        path = f"/errors/{api.errors()[0]['id']}"
        counts.append(0)
        event.listen(Engine, "before_cursor_execute", count)
        try:
            assert admin.get(path).status_code == 200
        finally:
            event.remove(Engine, "before_cursor_execute", count)
    assert counts[0] == counts[1] > 0


def test_odd_text_and_times_show_in_a_visible_form(api, visitor):
    record = {"id": "a\0b", "odd\ud800": float("nan")}
    api.send(error(message="x\0\udc00", record=record, occurredAt="0001-01-01T00:00:00Z", **{"other\ud800": "\0"}))
    admin, error_id = visitor(), api.errors()[0]["id"]
    page = text_of(admin.get(f"/errors/{error_id}").text)
    assert all(text in page for text in ("x‹U+0000›‹U+DC00›", '"odd‹U+D800›": NaN', "other‹U+D800›", "0001-01-01"))
    assert list(json.loads(admin.get(f"/events/{error_id}/record").text)) == list(record)
    assert admin.get("/search", q="a\0b").location == "/errors?status=all&traceKey=a%E2%80%B9U%2B0000%E2%80%BAb"


def test_an_error_has_one_page_and_other_events_their_own(api, visitor):
    api.send(error(1), success(1, batchId="b-7"))
    found, admin = api.errors(status="resolved")[0], visitor()
    assert admin.get(f"/events/{found['id']}").location == f"/errors/{found['id']}"
    assert "b-7" in admin.get(f"/events/{found['resolvedByEvent']}").text


def test_a_banner_shows_while_workers_are_behind(api, visitor):
    admin = visitor()
    api.post("/events", [error(1)])
    assert "behind." not in admin.get("/errors").text
    api.ctx.clock.advance(120)
    assert "Workers are 2 min behind." in admin.get("/errors").text
    api.work()
    assert "behind." not in admin.get("/errors").text


def test_an_empty_list_owns_up_to_its_rejects(api, visitor):
    api.send(success(1), error(2, message=None))
    admin = visitor()
    assert "1 rejected event" in admin.get("/errors", flow="shop").text
    assert "rejected event" not in admin.get("/errors", flow="other").text


def test_a_corrected_reject_keeps_its_place_in_time(api, visitor):
    api.send(error(2), success(1, childIndex="first"))
    api.send(error(1))
    admin = visitor()
    for body in ("", "{", json.dumps(success(1, childIndex=-1))):
        assert admin.post("/rejects/1", body=body).status_code == 422
    assert admin.post("/rejects/1", body=json.dumps(success(1), indent=2)).status_code == 303
    api.work()
    assert (api.open_keys(), api.get("/rejects")["total"]) == (["1", "2"], 0)


def test_discarding_all_spares_other_flows_and_later_rejects(api, visitor):
    api.send(error(1), error(message=None, flow="other"), error(message=None), error(message=None))
    visitor().post("/rejects/discard?flow=shop", upTo=2)
    assert [reject["id"] for reject in api.get("/rejects")["rejects"]] == [3, 1]
