from errmgr.services.tracing import origins
from tests.support.api import error
from tests.support.browser import Visitor
from tests.support.exports import exported

COLUMNS = {
    "SYS_TransGeneratorID": "spread",
    "sys_originid": "Sheet",
    "SYS_ORIGINROWIDENTITY": 7,
    "Sys_OriginColumnId": "Travel",
    "SYS_DataSetID": "Own",
}
ORIGIN = {
    "transGeneratorId": "spread",
    "originId": "Sheet",
    "originRowIdentity": "7",
    "originColumnId": "Travel",
    "dataSetId": "Own",
}


def cell(key, row, column=None, **fields):
    return error(key, origin={"originId": "Sheet", "originRowIdentity": row, "originColumnId": column}, **fields)


def data_sets(api):
    return {found["traceKey"]: (found["origin"] or {}).get("dataSetId") for found in api.errors()}


def test_origin_comes_from_the_event_then_the_record_then_the_flow(api):
    api.configure(export={"dataSet": "'Kim''s budget'"}, steps={"import": {"pathToMany": "rows"}})
    api.send(
        error(record={"id": 1, **COLUMNS}),
        error(record={"id": 2, **COLUMNS}, origin={"ORIGINID": "Sent", "SYS_DataSetID": "Sent too"}),
        error(record={"id": 3, "SYS_OriginID": {"not": "text"}, "SYS_DataSetID": ""}),
        error(record={"id": 4, "rows": [{}, COLUMNS]}, childIndex=1),
        error(record=COLUMNS),
    )
    assert {found["traceKey"]: found["origin"] for found in api.errors()} == {
        "1": ORIGIN,
        "2": ORIGIN | {"originId": "Sent", "dataSetId": "Sent too"},
        "3": {"dataSetId": "Kim's budget"},
        "4": ORIGIN,
        None: ORIGIN,
    }
    assert api.open_keys(**ORIGIN) == ["1", "4", None]
    assert api.open_keys(**{"origin.originId": "Sent"}) == ["2"]
    for unsafe in (
        {"origin": {}},
        {"origin": {"store": "x"}},
        {"origin.flow": "x"},
        {"originId": "a", "origin": ORIGIN},
    ):
        assert api.request("POST", "/errors/resolve", {"filter": unsafe}).status_code in (400, 422)
    assert api.post("/errors/resolve", {"filter": {"origin": ORIGIN}})["changed"] == 3


def test_data_set_is_that_of_the_store_when_the_event_was_accepted(api):
    def refusal(expression):
        return api.request("PUT", "/flows/shop", {"export": {"dataSet": expression}}).json["message"]

    def store(name, data_set):
        return api.call("PUT", f"/stores/{name}", {"kind": "input", "dataSet": data_set, "workflow": "Plan"})

    assert "export.dataSet: 'Plan' is not a registered store" in refusal("@Object[Plan].DataSet")
    store("Sheet", "2027")
    api.configure(export={"dataSet": "'@Object[Plan].DataSet'"})
    api.post("/events", error(1))
    store("Sheet", "2028")
    api.send(error(2))
    assert "takes its data set" in api.request("DELETE", "/stores/Sheet").json["message"]

    assert "several data sets" in store("Other", "2029")["warnings"][0]
    assert "several data sets" in refusal("@Object[Plan].DataSet")
    api.send(error(3))
    api.call("DELETE", "/stores/Other")
    api.send(error(4))
    assert data_sets(api) == {"1": "2027", "2": "2028", "3": None, "4": "2028"}
    assert api.get("/stores")["stores"] == [api.get("/stores/Sheet")]
    assert api.request("PUT", "/stores/a]b", {"kind": "input"}).status_code in (400, 422)


def test_errors_group_by_cell_also_behind_a_flood_of_others(api, monkeypatch):
    api.send(*(cell(n, 1, "Travel") for n in range(1, 4)), cell(4, 1), cell(5, "r" * 9000), cell(6, 1, flow="other"))
    api.send(*(error(n) for n in range(10, 30)))

    def grouped():
        found = api.get("/origins", flow="shop")
        return found["complete"], [
            (o["originRowIdentity"][0], o["originColumnId"], o["errors"]) for o in found["origins"]
        ]

    assert grouped() == (True, [("1", "Travel", 3), ("r", None, 1), ("1", None, 1)])
    monkeypatch.setattr(origins, "SAMPLE", 6)
    assert grouped() == (True, [("1", "Travel", 3), ("r", None, 1), ("1", None, 1)])
    monkeypatch.setattr(origins, "SAMPLE", 2)
    assert grouped() == (False, [("r", None, 1), ("1", None, 1)])


def test_action_on_an_origin_covers_only_what_the_page_could_show(api):
    api.send(cell(1, 1), cell(2, 1), cell(3, 1, "Travel"), cell(4, 1, flow="other"), error(5))
    shown = api.get("/origins", flow="shop")
    api.send(cell(6, 1))
    fields = {"filter": "flow=shop", "asOf": shown["asOf"]}
    operator = Visitor(api, "operator")
    for chosen in ("", api.errors(traceKey="5")[0]["id"], shown["origins"][0]["newestErrorId"]):
        operator.post("/origins/resolve", origins=chosen, **fields)
    assert api.open_keys() == ["3", "4", "5", "6"]


def test_search_takes_a_batch_a_trace_an_item_or_an_origin(api):
    api.send(
        exported(1, batchId="b1", traceId="t1"), exported(2, traceId="t2"), cell(1, "row-9", message="Sheet is shut")
    )
    item, viewer = api.get("/items")["items"][0]["uuid"], Visitor(api, "viewer")
    expected = {
        "b1": "/batches?batchId=b1",
        "t1": "/errors?status=all&traceId=t1",
        "t2": "/items?traceId=t2",
        item: f"/items?uuid={item}",
        "row-9": "/errors?originRowIdentity=row-9&status=all",
        "Sheet": "/errors?status=all&q=Sheet",
    }
    assert {text: viewer.get("/search", q=text).location for text in expected} == expected
    assert {viewer.get(address).status_code for address in expected.values()} == {200}
