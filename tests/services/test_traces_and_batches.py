from errmgr.services.tracing import batches
from tests.support.api import error, success
from tests.support.exports import exported

LINES = {"oneToMany": True, "pathToMany": "lines", "retry": {"pull": True}}


def trace(api, **wanted):
    [found] = api.errors(**wanted)
    return api.get(f"/errors/{found['id']}/trace")


def changes(version):
    return [(field["path"], field["before"], field["after"]) for field in version["differences"]["fields"]]


def test_trace_shows_what_changed_and_retry_sends_the_newer_export_as_it_came(api):
    api.configure(steps={"import": {"retry": {"pull": True}}})
    api.send(exported(1, 0, {"qty": 1}), success(None, 1, traceKey="1"))
    api.send(exported(1, 2, {"qty": -1, "coupon": "X"}), error(None, 3, traceKey="1"))
    found, path = trace(api), f"/errors/{api.errors()[0]['id']}/retry-export"
    assert changes(found["lastGood"]) == [("qty", 1, -1), ("coupon", None, "X")]
    assert found["newerExport"] is None
    assert "no export that is newer" in api.request("POST", path, {}).json["message"]

    api.send(exported(1, 4, {"qty": 2}))
    stale = trace(api)["newerExport"]["eventId"]
    for at in (5, 6):
        api.send(exported(1, at, {"qty": 10**30, "note": "\ud800"}))
    found = trace(api)
    assert (found["earlierRawItems"], [each["merged"]["status"] for each in found["compositions"]][-2:]) == (
        1,
        ["ARCHIVED", "ERROR"],
    )
    assert "not the record's newest" in api.request("POST", path, {"exportId": stale}).json["message"]
    assert api.post(path, {"exportId": found["newerExport"]["eventId"]})["changed"] == 1
    [retry] = api.post("/retries/lease", {"flow": "shop"})["retries"]
    assert retry["record"] == {"id": 1, "qty": 10**30, "note": "\ud800"}


def test_newer_export_is_not_sent_where_it_could_be_about_something_else(api):
    api.configure(steps={"import": LINES})
    a, b = {"sku": "A", "qty": 0}, {"sku": "B", "qty": 1}
    versions = {
        1: ([a, b], [a | {"qty": 2}]),
        2: ([a, b], [b, a]),
        3: ([{"qty": 0}, {"qty": 1}], [{"qty": 2}, {"qty": 1}]),
        4: ([{"qty": 0}, {"qty": 1}], [{"qty": 1}]),
    }
    for key, (failed, newer) in versions.items():
        api.send(error(None, 1, record={"id": key, "lines": failed}, childIndex=0), exported(key, 2, {"lines": newer}))
    obstacles = [trace(api, traceKey=key)["newerExport"]["obstacle"] for key in versions]
    assert [obstacle is None for obstacle in obstacles] == [True, False, True, False]

    api.send(exported(7, 5, {"number": 8}, flow="rekeyed"))
    api.configure("rekeyed", export={"traceKeyTemplate": "number"})
    api.send(error(None, 1, flow="rekeyed", record={"id": 6, "number": 7}))
    assert trace(api, flow="rekeyed")["newerExport"] is None


def test_batch_shows_how_each_record_fared_at_each_step(api, monkeypatch):
    api.send(*(exported(key, runId="night/1") for key in (1, 2, 3)), exported(4, runId="other"))
    api.send(success(1), error(2), error(3), error(4), error(1, step="bill", type="ignored"))
    api.send(success(3))
    monkeypatch.setattr(batches, "PAGE_SIZE", 2)
    first = api.get("/batches/night%2F1")
    second = api.get("/batches/night%2F1", cursor=first["nextCursor"])
    assert [tuple(step.values()) for step in first["steps"]] == [
        ("export", 3, 0, 0, 0, 0, 0),
        ("import", 0, 2, 0, 1, 0, 1),
        ("bill", 0, 0, 1, 0, 0, 0),
    ]
    fared = [{s: o["outcome"] for s, o in r["outcomes"].items()} for r in first["records"] + second["records"]]
    assert fared == [
        {"export": "exported", "import": "succeeded", "bill": "ignored"},
        {"export": "exported", "import": "open"},
        {"export": "exported", "import": "succeeded"},
    ]
    assert [record["traceKey"] for record in first["failing"]] == ["2"]
    listed = api.get("/batches", flow="shop")["batches"]
    assert sorted((each["batchId"], each["exported"], each["errors"]) for each in listed) == [
        ("night/1", 3, 2),
        ("other", 1, 1),
    ]
    assert api.request("GET", "/batches/other", flow="none").status_code == 404
