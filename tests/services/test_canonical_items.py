import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from errmgr.services import applying, intake
from errmgr.services.tracing import items as item_reads
from errmgr.store.tables import tracing as tables
from tests.support.api import error, success
from tests.support.exports import exported, items, live


def ids(item):
    return item["batchId"], item["traceId"]


def test_group_composes_and_then_merges_with_the_live_item(api):
    api.configure(itemEvents=True)
    api.send(exported(1, fields={"a": 1, "n": {"x": 1}}, runId="r1"))
    [first] = items(api)
    assert (first["batchId"], first["status"], uuid.UUID(first["traceId"]).version) == ("r1", "PENDING", 7)
    assert api.get("/item-events", flow="shop") == {"events": [], "nextCursor": None}

    api.send(
        exported(1, fields={"b": 1, "n": {"y": 1}}, batchId="b2", traceId="t2"),
        exported(2),
        exported(1, fields={"b": 2}, batchId="b3", traceId="t3"),
    )
    older, composed, merged = items(api, traceKey="1")
    assert older == first | {"status": "ARCHIVED"}
    assert (composed["status"], composed["record"]) == ("ARCHIVED", {"id": 1, "b": 2, "n": {"y": 1}})
    assert (merged["status"], merged["record"]) == ("PENDING", {"id": 1, "a": 1, "b": 2, "n": {"y": 1}})
    assert ids(composed) == ids(merged) == ("b3", "t3")
    assert merged["rawSources"] == older["rawSources"] + composed["rawSources"]
    assert merged["mergedFrom"] == [older["id"], composed["id"]]
    assert items(api, batchId="r1") == items(api, uuid=first["uuid"].upper()) == [older]
    assert items(api, traceId="t3", flow="shop") == [composed, merged]
    assert items(api, flow="other") == []

    feed = api.get("/item-events", flow="shop")
    assert {event["type"] for event in feed["events"]} == {"ArchivedCanonicalItemEvent"}
    assert list(map(ids, feed["events"])) == [("b2", "t2"), ("b3", "t3"), ids(first), ("b3", "t3")]
    assert [event["uuid"] for event in feed["events"][2:]] == [first["uuid"], composed["uuid"]]
    assert api.get("/item-events", flow="shop", cursor=feed["nextCursor"])["events"] == []
    assert "cursor" in api.request("GET", "/items", cursor="x").json["message"]


def test_status_follows_the_record_and_keeps_the_uuid(api):
    api.send(exported(1, 0), exported(2, 0))
    states = [live(api, traceKey="1")]
    api.send(success(1, 1, step="tax"), error(1, 2, childIndex=0), error(2, 2, flow="other"))
    states.append(live(api, traceKey="1"))
    action = api.post("/errors/resolve", {"filter": {"flow": "shop"}})["actionId"]
    states.append(live(api, traceKey="1"))
    api.post(f"/actions/{action}/undo")
    states.append(live(api, traceKey="1"))
    assert [item["status"] for item in states] == ["PENDING", "ERROR", "SUCCESS", "ERROR"]
    assert len({item["uuid"] for item in states}) == 1
    assert live(api, traceKey="2")["status"] == "PENDING"


def test_error_with_neither_id_takes_those_of_its_item(api):
    api.configure(steps={"import": {"retry": {"pull": True}}})
    api.send(*(exported(key, batchId="b1", traceId=f"t{key}") for key in (1, 2, 3)), error(1), error(9))
    api.send(error(2), exported(2, batchId="b2"), error(3, batchId="own"))
    found = {each["traceKey"]: ids(each) for each in api.errors()}
    assert found == {"1": ("b1", "t1"), "2": ("b1", "t2"), "3": ("own", None), "9": (None, None)}

    api.post("/errors/retry", {"filter": {"traceKey": "2"}})
    [retry] = api.post("/retries/lease", {"flow": "shop"})["retries"]
    api.send(error(retryId=retry["retryId"], message="Again"))
    assert [(each["message"], *ids(each)) for each in api.errors(traceKey="2")] == [("Again", "b1", "t2")]


def test_only_new_keyed_exports_make_items_and_deleting_the_flow_removes_them(api, ctx):
    long = "k" * 5000
    api.send(error(1), success(2), exported(record={"name": "no key"}))
    assert items(api) == []
    api.configure(itemEvents=True)
    for _ in range(2):
        api.send(
            exported(1, eventId="e1"), exported(traceKey=long + "a", batchId=long * 60, traceId=long, eventId="e2")
        )
    api.send(exported(traceKey=long + "b"), exported(1), exported(1, flow="other"))
    assert [len(items(api, traceKey=key)) for key in (long + "a", long[:128], "1")] == [1, 2, 4]
    assert items(api, traceId=long) == items(api, traceKey=long + "a")

    api.call("DELETE", "/flows/shop")
    with ctx.database.read() as conn:
        names = "items", "item_keys", "raw_items", "item_events", "batch_steps"
        assert [conn.scalar(select(func.count()).select_from(getattr(tables, name))) for name in names] == [
            1,
            1,
            1,
            0,
            0,
        ]


def test_each_item_is_logged_on_one_line(api, capfd):
    api.configure(itemLogging=True, export={"recordType": "Product"})
    api.send(exported(1, batchId="b1", traceId="t1"), success(1), exported(1, flow="quiet"))
    assert capfd.readouterr().err == (
        f"GLOBAL CanonicalProduct uuid={live(api, flow='shop')['uuid']} id=1 action=1 status=SUCCESS "
        "integrationKey='1' rawSources=[1] traceId=t1 batchId=b1\n"
    )
    api.send(exported(1))
    api.send(error(1))
    api.send(error(1))
    assert re.findall(r"status=(\w+)", capfd.readouterr().err) == ["ARCHIVED", "ARCHIVED", "SUCCESS", "ERROR"]
    api.send(exported(traceKey="a'\nGLOBAL", batchId="x y", traceId="\x1b[0m"))
    [line] = capfd.readouterr().err.splitlines()
    assert r"integrationKey='a\'\nGLOBAL'" in line
    assert line.endswith(r"traceId='\x1b[0m' batchId='x y'")


def test_event_that_cannot_be_stored_does_not_split_a_group(api, monkeypatch):
    real = applying.store_arrivals

    def faulty(conn, arrivals, now):
        lines = real(conn, arrivals, now)
        if any(b"poison" in arrival.body for arrival in arrivals):
            raise ValueError("A fault in errmgr")
        return lines

    monkeypatch.setattr(applying, "store_arrivals", faulty)
    api.send(exported(1, fields={"a": 1}), error(2), exported(1, fields={"poison": 1}), exported(1, fields={"b": 1}))
    assert [item["record"] for item in items(api)] == [{"id": 1, "a": 1, "b": 1}]
    assert (len(api.get("/rejects")["rejects"]), api.open_keys()) == (1, ["2"])


def test_pages_end_early_and_miss_nothing_where_a_key_has_many_sources(api, monkeypatch):
    for number in range(12):
        api.post("/events", exported(1, fields={f"field{number}": number}))
    api.work()
    whole = api.get("/items")["items"]
    monkeypatch.setattr(item_reads, "_PAGE_SOURCES", 15)
    pages = [api.get("/items")]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(api.get("/items", cursor=cursor))
    assert (len(whole), len(whole[0]["record"]), len(pages) > 3) == (23, 13, True)
    assert [item for page in pages for item in page["items"]] == whole


records = st.dictionaries(st.sampled_from("abc"), st.integers(0, 9), max_size=3) | st.just([1]) | st.none()
raws = st.tuples(st.sampled_from("xyz"), st.integers(0, 3), st.sampled_from(["b1", "b2"]), records)


def test_invariants_hold_with_several_senders_and_workers(api, ctx):
    seen_uuids = set()

    @settings(max_examples=15)
    @given(st.lists(st.lists(raws, min_size=1, max_size=5), min_size=1, max_size=6))
    def check(requests):
        flow = uuid.uuid4().hex
        api.configure(flow, itemEvents=True)

        def send(request):
            events = [exported(None, at, traceKey=k, flow=flow, batchId=b, record=r) for k, at, b, r in request]
            ingest_id = intake.accept(ctx, [json.dumps(event).encode() for event in events]).ingest_id
            while applying.apply_batch(ctx):
                pass
            return ingest_id, request

        with ThreadPoolExecutor(3) as pool:
            arrived = [request for _, request in sorted(pool.map(send, requests))]
        found, feed = items(api, flow=flow), api.get("/item-events", flow=flow)["events"]
        uuids = [item["uuid"] for item in found] + [event["uuid"] for event in feed if event["rawSource"]]
        assert len(set(uuids) - seen_uuids) == len(uuids)
        seen_uuids.update(uuids)
        archived = sorted(item["uuid"] for item in found if item["status"] == "ARCHIVED")
        assert sorted(event["uuid"] for event in feed if not event["rawSource"]) == archived

        sources, spanning = [], 0
        for key in {raw[0] for request in requests for raw in request}:
            groups = [group for request in arrived if (group := [raw for raw in request if raw[0] == key])]
            own = [item for item in found if item["traceKey"] == key]
            [item] = [item for item in own if item["status"] != "ARCHIVED"]
            in_time, expected = sorted((raw for group in groups for raw in group), key=lambda raw: raw[1]), None
            for *_, record in in_time:
                if record is not None:
                    expected = expected | record if isinstance(expected, dict) and isinstance(record, dict) else record
            assert (item["record"], item["batchId"], len(own)) == (expected, in_time[-1][2], 2 * len(groups) - 1)
            assert item["rawSources"] == [id_ for each in own if not each["mergedFrom"] for id_ in each["rawSources"]]
            sources += item["rawSources"]
            spanning += sum(len(group) for group in groups if len({raw[2] for raw in group}) > 1)
        assert len(set(sources)) == len(sources) == sum(map(len, requests))
        assert len(feed) == len(archived) + spanning

    check()
