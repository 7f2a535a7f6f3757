import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.filters import FILTER_NAMES
from errmgr.services import bulk, tokens, undo
from errmgr.store import matches
from errmgr_web.api.errors import FILTER
from errmgr_web.api.routing import ROUTES
from tests.support.api import START, error, success
from tests.support.invariants import assert_tallies_match


@pytest.fixture(autouse=True)
def small_parts(api, monkeypatch):
    monkeypatch.setattr(bulk, "PART", 3)
    monkeypatch.setattr(undo, "PART", 3)
    yield
    assert_tallies_match(api.ctx)


def resolve(api, **selection):
    return api.post("/errors/resolve", selection)


def undo_action(api, action):
    return api.post(f"/actions/{action['actionId']}/undo")


def test_search_takes_any_letter_case_and_no_wildcards(api):
    api.send(
        error(1, message="100% wrong"), error("a_b"), error("axb"), error(2, code="ÉCHEC"), error(3, message="a\\")
    )
    found = {text: api.open_keys(q=text) for text in ("%", "_", "A_B", "échec", "\\", "' OR 1=1 --")}
    assert found == {"%": ["1"], "_": ["a_b"], "A_B": ["a_b"], "échec": ["2"], "\\": ["3"], "' OR 1=1 --": []}


def test_record_key_finds_its_children_and_nothing_that_only_starts_alike(api):
    api.configure(steps={"import": {"oneToMany": True, "pathToMany": "lines"}})
    long = "k" * 126
    records = [{"id": key, "lines": [{"id": 7}]} for key in (1, 10, long)]
    api.send(*(error(record=record, childIndex=0) for record in records), error(1), error("1 - 8"))
    assert api.open_keys(traceKey="1") == ["1", "1 - 7"]
    assert api.open_keys(traceKey="1 - 7") == ["1 - 7"]
    assert [api.open_keys(traceKey=key) for key in (long, long + " -", long + " - 7")] == [[long + " -"]] * 3


CHOICES = {
    "flow": ["shop", "crm"],
    "step": ["import", "export"],
    "runId": ["r1", "r2", None],
    "code": ["A", "B", None],
    "source": ["app", None],
    "classification": ["value", "parse"],
    "batchId": ["b1", None],
    "traceKey": ["k1", "k2", "k3", "k4", "k5", None],
}
filters = st.fixed_dictionaries(
    {"status": st.sampled_from(["open", "resolved", "all"])},
    optional={
        **{name: st.sampled_from([value or "" for value in values]) for name, values in CHOICES.items()},
        **dict.fromkeys(("from", "to"), st.integers(START, START + 40)),
        "q": st.sampled_from(["K1", "failed", "nothing"]),
        "tag": st.sampled_from(["vip", "v", ""]),
    },
).flatmap(lambda wanted: st.sets(st.sampled_from(sorted(wanted)), max_size=3).map(lambda k: {n: wanted[n] for n in k}))


def naively_matches(found, wanted):
    second = int(found["occurredAt"][17:19]) + START
    special = {
        "status": lambda status: status in ("all", found["status"]),
        "from": lambda start: second >= start,
        "to": lambda end: second < end,
        "q": lambda text: text.lower() in f"{found['traceKey']} {found['message']}".lower(),
        "tag": lambda tag: tag in found["tags"] if tag else not found["tags"],
    }
    return all(
        special[name](value) if name in special else (found[name] or "") == value
        for name, value in {"status": "open", **wanted}.items()
    )


@pytest.mark.parametrize(("few", "few_cohorts"), [(5_000, 8), (1, 0), (1, 1_000)])
def test_pages_and_totals_equal_a_plain_reading_of_the_filter_by_every_query_plan(api, monkeypatch, few, few_cohorts):
    monkeypatch.setattr(matches, "_FEW", few)
    monkeypatch.setattr(matches, "_FEW_COHORTS", few_cohorts)
    chance = random.Random(1)
    api.send(*(error(at=chance.randrange(40), **{n: chance.choice(v) for n, v in CHOICES.items()}) for _ in range(60)))
    api.post("/errors/tag", {"ids": list(range(0, 60, 4)), "add": ["vip"]})
    everything = api.errors(status="all")
    assert everything == sorted(everything, key=lambda found: (found["occurredAt"], found["id"]), reverse=True)

    @settings(max_examples=40)
    @given(filters)
    def check(wanted):
        expected = [found["id"] for found in everything if naively_matches(found, wanted)]
        listed, cursor = [], {}
        while True:
            page = api.get("/errors", limit=13, **wanted, **cursor)
            listed += [found["id"] for found in page["errors"]]
            assert page["total"] == len(expected)
            if not page["nextCursor"]:
                break
            cursor = {"cursor": page["nextCursor"]}
        assert listed == expected

    check()


@pytest.mark.parametrize(
    "query",
    [
        {"flw": "shop"},
        {"status": "opened"},
        {"limit": 1001},
        {"limit": 0},
        {"cursor": "x"},
        {"from": "now"},
        {"flow": ""},
    ],
)
def test_bad_query_is_refused_by_name(api, query):
    reply = api.request("GET", "/errors", **query)
    assert (reply.status_code, reply.json["message"].split(":")[0]) == (422, *query)


def test_no_filter_value_breaks_a_list(api):
    values = st.text(max_size=4) | st.integers().map(str) | st.sampled_from(["\0", "1e999", "9" * 5_000, "0001-01-01"])

    @settings(max_examples=100)
    @given(st.dictionaries(st.sampled_from([*FILTER_NAMES, "limit", "cursor"]), values, max_size=2))
    def check(query):
        assert api.request("GET", "/errors", **query).status_code in (200, 422)

    api.send(error(1))
    check()
    assert set(FILTER_NAMES) <= set(FILTER)


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"ids": [1], "filter": {}},
        {"filter": {"flw": "x"}},
        {"filters": {}},
        {"filter": {}, "asOf": "999"},
        {"ids": ["x"]},
    ],
)
def test_unclear_selection_is_refused_and_resolves_nothing(api, selection):
    api.send(error(1))
    assert (api.request("POST", "/errors/resolve", selection).status_code, api.open_keys()) == (422, ["1"])


def test_empty_ids_and_a_null_key_never_mean_everything(api):
    api.send(error(1), error())
    assert resolve(api, ids=[])["changed"] == 0
    assert resolve(api, filter={"traceKey": None})["changed"] == 1
    assert api.open_keys() == ["1"]


def test_resolve_by_ids_records_who_and_counts_the_skipped(api):
    api.send(error(1), error(2), success(2))
    outcome = resolve(api, ids=[found["id"] for found in api.errors(status="all")] + [999])
    [found] = api.errors(status="resolved", resolvedReason="manual")
    assert (outcome["changed"], outcome["skipped"]) == (1, 2)
    assert (found["resolvedBy"], found["resolvedAt"][:10], found["resolvedByAction"]) == (
        "tests",
        "2027-01-02",
        outcome["actionId"],
    )


def test_resolve_by_filter_spares_the_excepted_and_what_the_list_could_not_have_shown(api):
    api.send(*(error(key, at=50) for key in range(10)))
    earlier = resolve(api, filter={"traceKey": "0"})
    page = api.get("/errors", limit=1)
    undo_action(api, earlier)
    api.send(error("late", at=1), error(1))
    outcome = resolve(api, **{"filter": {"flow": "shop"}, "asOf": page["asOf"], "except": [page["errors"][0]["id"]]})
    assert (outcome["changed"], api.open_keys()) == (7, ["0", "1", "9", "late"])


def test_as_of_spares_errors_that_were_tagged_into_the_list_later(api):
    api.send(error(1), error(2))
    api.post("/errors/tag", {"filter": {"traceKey": "1"}, "add": ["noise"]})
    mark = api.get("/errors", tag="noise")["asOf"]
    api.post("/errors/tag", {"filter": {}, "add": ["noise"]})
    resolve(api, filter={"tag": "noise"}, asOf=mark)
    assert api.open_keys() == ["2"]


def test_undo_reopens_all_but_what_the_table_has_caught_up_with(api):
    api.send(*(error(key) for key in range(6)), error())
    action = resolve(api, filter={})
    api.send(success(0), error(1), success(2, at=1))
    assert undo_action(api, action) == {"changed": 5, "skipped": 2}
    assert api.open_keys() == ["1", "2", "3", "4", "5", None]
    resolve(api, filter={})
    assert (undo_action(api, action)["changed"], api.errors()) == (0, [])


def test_labels_follow_the_record_and_so_does_their_undo(api):
    api.send(error(1), error(2))
    api.post("/errors/tag", {"filter": {}, "add": ["old"]})
    tagging = api.post("/errors/tag", {"filter": {"traceKey": "1"}, "add": ["vip"], "remove": ["old"]})
    assigning = api.post("/errors/assign", {"filter": {}, "assignee": "ops"})
    api.send(error(1, message="Another cause"), error(1), success(2))
    assert [(found["assignee"], found["tags"]) for found in api.errors()] == [("ops", ["vip"])]
    undo_action(api, tagging)
    undo_action(api, assigning)
    assert [(found["assignee"], found["tags"]) for found in api.errors()] == [(None, ["old"])]


def test_complete_run_clears_only_earlier_errors_of_other_runs_at_its_step(api):
    api.send(error(1, at=1, runId="old"), error(at=1, runId="old"), error(2, at=1, runId="old"), error(3, at=1))
    api.send(error(2, at=11, runId="new"), error(4, at=9, runId="new"), error(5, at=10, runId="parallel"))
    api.send(error(6, at=1, runId="old", step="other"))
    run = {"flow": "shop", "step": "import", "runId": "new", "startedAt": START + 10}
    action = api.post("/runs/complete", run, token=tokens.create_token(api.ctx, "ingest", None, "tests")[1])
    assert api.open_keys(status="resolved", resolvedReason="cleared") == ["1", "3", None]
    assert undo_action(api, action)["changed"] == 3
    assert api.request("POST", "/runs/complete", run | {"startedAt": "2030-01-01"}).status_code == 422


def test_complete_run_spares_an_error_that_it_reported_again_under_the_same_event_id(api):
    api.send(error(1, at=1, runId="old", eventId="row-1"), error(2, at=1, runId="old", eventId="row-2"))
    api.send(error(1, at=11, runId="new", eventId="row-1"))
    api.post("/runs/complete", {"flow": "shop", "step": "import", "runId": "new", "startedAt": START + 10})
    assert api.open_keys() == ["1"]


def test_deleting_a_flow_leaves_the_others(api):
    api.send(error(1, eventId="e"), error(2, flow="crm"), error(message=None))
    api.call("DELETE", "/flows/shop")
    assert ([flow["name"] for flow in api.get("/flows")["flows"]], api.open_keys()) == (["crm"], ["2"])
    api.send(error(1, eventId="e"))
    assert api.open_keys() == ["1", "2"]


def test_every_route_checks_the_role_before_anything_else(api):
    secrets = {role: tokens.create_token(api.ctx, role, None, "tests")[1] for role in ("ingest", "viewer", "operator")}
    open_to = {role: set() for role in secrets}
    for route in ROUTES:
        path = re.sub(r"<\w+:\w+>", "987654", route.path)
        assert api.request(route.method, path, token="unknown").status_code == 401
        for role, secret in secrets.items():
            if api.request(route.method, path, token=secret).status_code != 403:
                open_to[role].add((route.method, route.path))
    assert {path for _, path in open_to["ingest"]} == {
        "/events",
        "/imports",
        "/runs/complete",
        "/retries/lease",
        "/stores",
        "/stores/<name:name>",
    }
    assert {method for method, path in open_to["ingest"] if path.startswith("/stores")} == {"GET"}
    assert all(method == "GET" or path.startswith("/trace-keys/") for method, path in open_to["viewer"])
    assert not [path for _, path in open_to["operator"] if re.match("/(users|tokens|webhook|events$)", path)]
    assert ("PUT", "/flows/<name:flow>") not in open_to["operator"]
    assert ("POST", "/errors/resolve") in open_to["operator"]
    described = api.client.get("/api/v1/openapi.json").json["paths"]
    routed = [rule for rule in api.app.url_map.iter_rules() if rule.rule.startswith("/api/v1")]
    assert sum(map(len, described.values())) == len(ROUTES) == len(routed) - 1
