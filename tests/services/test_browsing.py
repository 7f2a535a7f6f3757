"""Paging, counts by filter, saved views and notes."""

from errmgr.domain.filters import Filter
from errmgr.services import browsing, facets, views
from tests.support.api import error, success


def keys(listing):
    return [int(found.trace_key) for found in listing.errors]


def test_paging_back_retraces_the_pages_even_among_equal_times(api):
    api.send(*(error(n, at=n // 70) for n in range(1, 161)))
    pages = [browsing.browse(api.ctx, Filter())]
    while pages[-1].older:
        pages.append(browsing.browse(api.ctx, Filter(), after=pages[-1].older))
    assert [key for page in pages for key in keys(page)] == list(range(160, 0, -1))
    assert [browsing.browse(api.ctx, Filter(), before=page.newer) for page in pages[1:]] == pages[:-1]


def test_a_page_whose_errors_are_all_resolved_gives_way_to_the_first(api):
    api.send(*(error(n, at=n) for n in range(1, 52)))
    older = browsing.browse(api.ctx, Filter()).older
    api.send(success(1, at=100))
    listing = browsing.browse(api.ctx, Filter(), after=older)
    assert (len(listing.errors), listing.newer, listing.counts["resolved"]) == (50, None, 1)


def test_news_counts_only_newer_errors_that_match(api):
    api.send(error(1, message="timeout"))
    wanted = Filter(flow="shop", q="timeout")
    as_of = browsing.browse(api.ctx, wanted).as_of
    api.send(error(2, at=0, message="Timeout"), error(3), error(4, message="timeout", flow="other"))
    api.send(error(5, message="timeout"), success(5))
    news = browsing.news(api.ctx, wanted, as_of)
    assert (news.new, news.counts["open"], news.counts["resolved"]) == (1, 2, 1)


def test_each_count_is_what_choosing_its_value_finds(api):
    api.send(
        *(
            error(
                n % 20 + 1,
                flow=f"flow{n % 2}",
                step=f"step{n % 4}",
                code=[None, "A", "B"][n % 3],
                source=[None, "erp"][n % 5 == 0],
                runId=[None, "r1", "r2"][n // 10],
                message=["Connection refused", "odd"][n % 7 == 0],
            )
            for n in range(30)
        )
    )
    ids = [found["id"] for found in api.errors()]
    api.post("/errors/tag", {"ids": ids[:8], "add": ["a"]})
    api.post("/errors/tag", {"ids": ids[4:12], "add": ["b"]})
    api.post("/errors/assign", {"ids": ids[::3], "assignee": "kim"})
    for wanted in ({"status": "all"}, {"status": "all", "flow": "flow0", "q": "refused"}):
        for by in facets.NAMES:
            found = {v["value"]: v["count"] for v in api.get("/errors/facets", by=by, **wanted)["values"]}
            assert found == {value: api.get("/errors", **wanted | {by: value})["total"] for value in found} != {}
            assert list(found.values()) == sorted(found.values(), reverse=True)
            if by not in ("tag", "resolvedReason"):
                others = {name: value for name, value in wanted.items() if name != by} | {"status": "all"}
                assert sum(found.values()) == api.get("/errors", **others)["total"]
    assert "by: 'message'" in api.request("GET", "/errors/facets", by="message").json["message"]


def test_counts_from_a_sample_say_so(api, monkeypatch):
    monkeypatch.setattr(facets, "RUN_SAMPLE", 2)
    api.send(*(error(n, runId="r") for n in (1, 2, 3)))
    found = api.get("/errors/facets", by="runId")
    assert (found["values"][0]["count"], found["exact"], found["more"]) == (2, False, True)


def test_views_belong_to_one_user_and_keep_empty_values(api):
    ada, bo = (api.post("/users", {"name": name, "role": "viewer"})["user"]["id"] for name in ("Ada", "Bo"))
    api.post(f"/users/{ada}/views", {"name": "Mine", "filter": {"flow": "old"}})
    view = api.post(f"/users/{ada}/views", {"name": "Mine", "filter": {"assignee": "", "q": "a&b=c %"}})
    assert view["filter"] == {"assignee": "", "q": "a&b=c %"}
    assert api.request("DELETE", f"/users/{bo}/views/{view['id']}").status_code == 404
    assert (api.get(f"/users/{ada}/views"), api.get(f"/users/{bo}/views")) == ([view], [])
    assert api.request("POST", f"/users/{ada}/views", {"name": "Odd", "filter": {"flwo": "x"}}).status_code == 422
    api.call("DELETE", f"/users/{ada}")
    assert views.list_views(api.ctx, ada) == []


def note(api, text, **wanted):
    return api.post("/errors/note", {"filter": wanted, "text": text})["actionId"]


def notes(api, **wanted):
    return [[n["text"] for n in api.get(f"/errors/{found['id']}/notes")] for found in api.errors(**wanted)]


def test_notes_follow_the_record_until_it_gets_through(api):
    api.send(error(1, at=1))
    note(api, "first")
    api.send(error(1, at=2), error(1, at=2, step="other"), error(2, at=0))
    undone = note(api, "wrong", step="import", traceKey="1")
    api.post(f"/actions/{undone}/undo")
    note(api, "on both", step="import", traceKey="1", status="all")
    api.send(error(1, at=3))
    assert notes(api) == [["on both", "first"], [], []]
    api.send(success(1, at=4), error(1, at=5))
    assert notes(api) == [[], [], []]


def test_notes_stay_off_siblings_and_errors_without_a_key(api):
    api.configure(steps={"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "sku"}})
    record = {"id": 1, "lines": [{"sku": "A"}, {"sku": "A"}]}
    api.send(error(at=1), error(at=2, record=record, childIndex=0))
    note(api, "seen")
    api.send(error(at=3), error(at=4, record=record, childIndex=1), error(at=5, record=record, childIndex=0))
    assert notes(api) == [["seen"], [], [], ["seen"]]
