import pytest

from errmgr.services import tokens
from errmgr.store import samples
from tests.support.api import START, error, success
from tests.support.invariants import assert_tallies_match


def missing(key, at=None, **fields):
    return error(key, at, message=f"Item {key} was not found", **fields)


def timeout(key, at=None, **fields):
    return error(key, at, message="Read timed out", **fields)


def only_cause(api, **wanted):
    (cause,) = api.get("/causes", **wanted)["causes"]
    return cause


def test_causes_come_largest_first_and_count_only_the_matches(api):
    api.send(timeout(9, 1, runId="a"), *(missing(n, n, runId="ab"[n % 2]) for n in range(1, 6)), success(5, 60))
    listed = api.get("/causes")["causes"]
    assert [(c["title"], c["classification"], c["open"]) for c in listed] == [
        ("Item ‹…› was not found", "missing", 4),
        ("Read timed out", "intermittent", 1),
    ]
    assert (listed[0]["firstAt"], listed[0]["lastAt"]) == ("2027-01-01T00:00:01Z", "2027-01-01T00:00:05Z")
    for wanted in ({"runId": "b"}, {"q": "item 2"}, {"status": "all"}, {"status": "resolved"}, {"to": START + 3}):
        for cause in api.get("/causes", **wanted)["causes"]:
            matches = api.errors(causeId=cause["id"], **wanted)
            assert cause["count"] == len(matches) > 0
            assert cause["open"] == sum(found["status"] == "open" for found in matches)


@pytest.mark.parametrize("sort", ["largest", "newest"])
def test_pages_of_causes_add_up_to_the_whole_list(api, sort):
    api.send(*(error(f"{code}-{n}", code=f"E{code}") for code in range(7) for n in range(1 + code % 3)))
    paged, cursor = [], ""
    while cursor is not None:
        page = api.get("/causes", limit=2, cursor=cursor, sort=sort)
        paged += page["causes"]
        cursor = page["nextCursor"]
    assert paged == api.get("/causes", sort=sort)["causes"]
    assert len(paged) == 7


def test_bad_input_is_refused_by_name(api):
    api.send(error(1))
    path = f"/causes/{only_cause(api)['id']}"
    for field, reply in {
        "colour": api.request("GET", "/causes", colour="red"),
        "limit": api.request("GET", "/causes", limit=0),
        "cursor": api.request("GET", "/causes", cursor="x"),
        "sort": api.request("GET", "/causes", sort="x"),
        "period": api.request("GET", path, period="1y"),
        "until": api.request("POST", f"{path}/mute", {"until": "2020-01-01"}),
        "classification": api.request("PUT", f"{path}/classification", {"classification": "bad"}),
    }.items():
        assert reply.status_code in (400, 422)
        assert reply.json["message"].startswith(f"{field}:")
    assert api.request("POST", "/causes/99/resolve", {}).status_code == 404


def test_a_cause_is_assigned_tagged_and_resolved_as_it_was_seen(api):
    api.send(missing(1), missing(2), timeout(3))
    path = f"/causes/{only_cause(api, q='item')['id']}"
    seen = {"asOf": api.get(path)["asOf"]}
    api.send(missing(4))
    assert api.post(f"{path}/assign", seen | {"assignee": "ops"})["changed"] == 2
    assert api.post(f"{path}/tag", {"add": ["erp"]})["changed"] == 3
    assert (api.get(path)["assignees"], api.get(path)["tags"]) == ({"ops": 2}, {"erp": 3})
    assert api.post(f"{path}/resolve", seen)["changed"] == 2
    assert api.open_keys() == ["3", "4"]
    assert_tallies_match(api.ctx)


def test_an_admin_sets_the_class_of_present_and_future_errors(api):
    api.send(missing(1, classification="parse"))
    assert only_cause(api)["classification"] == "parse"
    path = f"/causes/{only_cause(api)['id']}/classification"
    operator = tokens.create_token(api.ctx, "operator", "op", "tests")[1]
    assert api.request("PUT", path, {"classification": "value"}, token=operator).status_code == 403
    api.call("PUT", path, {"classification": "value"})
    api.send(missing(2))
    assert api.open_keys(classification="value") == ["1", "2"]
    assert api.get("/actions")["actions"][0]["summary"] == "set the class of a cause to value"
    api.call("PUT", path, {"classification": None})
    assert api.open_keys(classification="missing") == ["2"]


def test_a_cause_names_the_field_that_sets_its_records_apart(api):
    airports = ["SJU", "BQN", "SJU", "STT", *(f"A{n}" for n in range(9))]
    events = []
    for n in range(1_300):
        record = {"id": n, "year": 2013, "origin": "JE"[n % 2], "dest": airports[n % 13]}
        events.append(error(message="FOREIGN KEY failed", record=record) if n % 13 < 4 else success(record=record))
    api.send(*events, *(success(step="other", record={"id": n, "dest": "SJU"}) for n in range(500)))
    cause = api.get(f"/causes/{only_cause(api)['id']}")
    (common,) = cause["commonFields"]
    assert (common["field"], common["share"], common["shareOfOthers"]) == ("dest", 1, 0)
    assert {value["value"] for value in common["values"]} == {"SJU", "BQN", "STT"}
    assert (cause["open"], cause["sample"]["errors"], cause["sample"]["others"]) == (400, 200, 200)


def test_the_failing_child_is_examined_and_not_its_siblings(api):
    api.configure(steps={"import": {"oneToMany": True, "pathToMany": "lines"}})
    for n in range(20):
        order = {"id": n, "lines": [{"sku": f"SKU-{100 + n}"}, {"sku": "SKU-7"}]}
        api.send(success(record=order, childIndex=0), error(record=order, childIndex=1, message="No item 'SKU-7'"))
    cause = api.get(f"/causes/{only_cause(api)['id']}")
    assert [(c["of"], c["field"], c["values"][0]["value"]) for c in cause["commonFields"]] == [
        ("child", "sku", "SKU-7")
    ]
    assert cause["maskedValues"][0]["values"] == [{"value": "SKU-7", "count": 20}]


@pytest.mark.parametrize("size", [20, 200], ids=["by trying ids", "through the index"])
def test_a_sample_is_spread_over_all_the_errors(api, size):
    api.send(*(missing(n) for n in range(2_000)))
    with api.ctx.database.read() as conn:
        ids = samples.of_cause(conn, only_cause(api)["id"], ["open"], size)
    assert len(ids) == size
    for quarter in range(4):
        assert 0.15 * size <= sum((found - 1) // 500 == quarter for found in ids) <= 0.35 * size


def test_large_records_make_the_sample_smaller(api):
    api.send(*(error(record={"id": n, "blob": "x" * 100_000}) for n in range(30)))
    assert api.get(f"/causes/{only_cause(api)['id']}")["sample"]["errors"] == 12
