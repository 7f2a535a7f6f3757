import threading

import pytest
from sqlalchemy import Engine, event

from tests.support.api import START, error, success


def test_an_empty_store_has_an_overview(api):
    overview = api.get("/overview")
    assert (overview["flows"], overview["oldestOpen"], overview["autoResolvedShare"]) == ([], None, None)
    assert api.request("GET", "/overview/shop").status_code == 404


def test_flows_are_ranked_by_open_errors_and_rejects(api):
    invalid = {"flow": "rejected", "step": "import"}
    api.send(success(1, flow="clean"), error(1, flow="one"), *(error(n, flow="three") for n in range(3)))
    api.send(invalid, invalid, success(1, flow="clean"))
    overview = api.get("/overview")
    assert [flow["name"] for flow in overview["flows"]] == ["three", "rejected", "one", "clean"]
    assert (overview["open"], overview["rejects"]) == (4, 2)
    assert [cause["flow"] for cause in overview["newestCauses"]] == ["three", "one"]
    assert api.get("/overview/rejected")["rejects"] == 2


def test_the_oldest_open_error_and_the_share_that_resolved_itself(api):
    api.send(*(error(n, n) for n in range(1, 6)), success(1, 10), error(2, 11), error(9, 0, flow="other"))
    api.post("/errors/resolve", {"filter": {"traceKey": "3"}})
    assert api.get("/overview")["oldestOpen"]["occurredAt"] == "2027-01-01T00:00:00Z"
    shop = api.get("/overview/shop")
    assert shop["oldestOpen"]["occurredAt"] == "2027-01-01T00:00:04Z"
    assert (shop["open"], shop["resolved"], shop["autoResolvedShare"]) == (3, 3, 2 / 3)


@pytest.mark.parametrize("period", ["24h", "7d", "30d"])
def test_each_bar_equals_the_list_behind_it(api, period):
    api.send(*(error(n % 30, 86_400 - n * 5 * 3_600) for n in range(40)), error(1, flow="other"))
    api.ctx.clock.advance(7 * 3_600)
    api.send(success(1), success(2))
    trend = api.get("/overview/shop", period=period)["trend"]
    assert trend["new"] > 0
    assert trend["resolved"] == 12
    for span in [trend, *trend["parts"]]:
        new = api.errors(flow="shop", status="all", **{"from": span["from"], "to": span["to"]})
        resolved = api.errors(flow="shop", status="resolved", resolvedFrom=span["from"], resolvedTo=span["to"])
        assert (span["new"], span["resolved"]) == (len(new), len(resolved))


def test_steps_come_in_the_order_of_the_settings_and_then_as_first_seen(api):
    api.send(*(error(1, step=step) for step in "zcba"))
    api.configure(steps={"a": {}, "b": {}})
    assert [step["name"] for step in api.get("/overview/shop")["flow"]["steps"]] == ["a", "b", "z", "c"]


def test_runs_come_newest_first_with_their_counts_by_step(api):
    for run in range(5):
        at = {"runId": f"r{run}", "occurredAt": START + run}
        api.send(error(1, type="exported", step="export", **at), error(1, **at), success(2, **at))
        api.send(error(3, type="ignored", **at), error(4, flow="other", **at))
    shop = api.get("/overview/shop", runs=3)
    assert ([run["name"] for run in shop["runs"]], shop["moreRuns"]) == (["r4", "r3", "r2"], True)
    newest = shop["runs"][0]
    assert [newest[kind] for kind in ("exported", "errors", "successes", "ignored")] == [1, 1, 1, 1]
    assert [(step["name"], step["errors"]) for step in newest["steps"]] == [("export", 0), ("import", 1)]
    assert api.get("/overview/shop", runs=5)["moreRuns"] is False


def test_more_flows_and_causes_need_no_more_queries(api):
    def queries():
        statements, own_thread = [], threading.current_thread()

        def note(*arguments):
            if threading.current_thread() is own_thread:
                statements.append(arguments[2])

        event.listen(Engine, "before_cursor_execute", note)
        for path in ("/overview", "/overview/shop", "/causes", "/actions", "/timeline"):
            api.ctx.recent.clear()  # Or the token would be read again whenever a second has passed.
            api.get(path, **({"traceKey": "1"} if path == "/timeline" else {}))
        event.remove(Engine, "before_cursor_execute", note)
        return len(statements)

    api.send(error(1, runId="r"))
    queries()
    few = queries()
    api.send(*(error(1, flow=flow, step=f"s{n}", runId=f"r{n}") for n in range(20) for flow in ("shop", f"f{n}")))
    api.post("/errors/tag", {"filter": {}, "add": ["x"]})
    assert queries() == few
