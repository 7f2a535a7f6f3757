import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks.webhooks import Webhook

from errmgr.services.bulk import Selection
from errmgr.services.retries.starting import retry as start_retry
from tests.support.api import error, success
from tests.support.invariants import assert_tallies_match
from tests.support.receiver import receiving
from tests.support.servers import eventually, free_port

FAILS = 200, {"type": "error", "message": "Still wrong", "code": "AGAIN"}


@pytest.fixture(autouse=True)
def tallies_stay_right(api):
    yield
    assert_tallies_match(api.ctx)


@pytest.fixture
def receiver(api):
    with receiving() as found:
        set_retry(api, webhook=found.url)
        yield found


@pytest.fixture
def pull(api):
    set_retry(api, pull=True)
    return lambda **options: api.post("/retries/lease", {"flow": "shop", **options})["retries"]


def set_retry(api, step=None, **retry):
    api.configure(steps={"import": {**(step or {}), "retry": {"ratePerSecond": 0, **retry}}})


def retry(api, **wanted):
    return api.post("/errors/retry", {"filter": wanted})


def until(api, check):
    return eventually(lambda: api.work() or check())


def settled(api):
    until(api, lambda: not api.errors(status="retrying"))


def counts(api, action):
    return {state: count for state, count in api.get(f"/retries/{action['actionId']}")["counts"].items() if count}


def test_signed_webhook_that_succeeds_resolves_the_error_as_retried(api, receiver):
    record = {"id": 2**70, "note": "a\0\ud800"}
    api.send(error(record=record))
    [before] = api.errors()
    assert retry(api)["changed"] == 1
    settled(api)
    [(headers, body)] = receiver.calls
    delivery = Webhook(api.get("/webhook-secret")["secret"]).verify(body, headers)
    assert delivery == {
        **{"retryId": headers["webhook-id"], "errorId": before["id"], "flow": "shop", "step": "import"},
        **{"traceKey": str(2**70), "record": record, "childIndex": None, "child": None},
    }
    [after] = api.errors(status="all")
    assert (after["resolvedReason"], after["resolvedBy"]) == ("retried", "tests")


@pytest.mark.parametrize("record", [{"id": 1}, {"note": "no key"}])
def test_failed_retry_leaves_exactly_one_open_error_with_the_new_message(api, receiver, record):
    receiver.answer = lambda _: FAILS
    api.send(error(record=record, runId="r1"))
    api.post("/errors/tag", {"filter": {}, "add": ["vip"]})
    for _ in range(2):
        retry(api)
        settled(api)
    [found] = api.errors()
    assert (found["message"], found["code"], found["failures"]) == ("Still wrong", "AGAIN", 3)
    assert (found["tags"], found["runId"]) == (["vip"], "r1")
    assert api.get(f"/errors/{found['id']}")["record"] == record


@pytest.mark.parametrize(
    "answer", [(500, b""), (404, {"type": "success"}), (302, b"", {"Location": "/elsewhere"}), (200, b" " * 2_000_000)]
)
def test_failed_delivery_leaves_the_error_open(api, receiver, answer):
    receiver.answer = lambda _: answer
    api.send(error(1))
    action = retry(api)
    settled(api)
    assert ([found["message"] for found in api.errors()], len(receiver.calls)) == (["It failed"], 1)
    assert counts(api, action) == {"undelivered": 1}


def test_dead_endpoint_leaves_the_error_open_and_says_why(api):
    set_retry(api, webhook=f"http://127.0.0.1:{free_port()}/hook?key=hush")
    api.send(error(1))
    action = retry(api)
    settled(api)
    [outcome] = api.get(f"/retries/{action['actionId']}/outcomes")["retries"]
    assert "refused" in outcome["detail"]
    assert "hush" not in outcome["detail"]
    assert api.open_keys() == ["1"]


@pytest.mark.parametrize("answer", [(202, {"type": "success"}), (200, b"ok"), (200, {"success": True}), (204, b"")])
def test_unclear_reply_is_no_success_and_times_out(api, receiver, answer):
    receiver.answer = lambda _: answer
    api.send(error(1))
    action = retry(api)
    until(api, lambda: counts(api, action) == {"awaiting": 1})
    api.ctx.clock.advance(901)
    api.work()
    assert (api.open_keys(), counts(api, action)) == (["1"], {"timed_out": 1})
    api.send(success(retryId=receiver.deliveries[0]["retryId"]))
    assert api.errors(status="all")[0]["resolvedReason"] == "retried"


def test_429_defers_the_step_and_keeps_the_retry_id(api, receiver):
    receiver.answer = lambda _: (429, b"", {"Retry-After": "7"})
    api.send(error(1))
    action = retry(api)
    until(api, lambda: receiver.calls and counts(api, action) == {"queued": 1})
    receiver.answer = lambda _: (200, {"type": "success"})
    api.ctx.clock.advance(6)
    threading.Event().wait(0.7)
    assert len(receiver.calls) == 1
    api.ctx.clock.advance(2)
    settled(api)
    assert receiver.deliveries[0] == receiver.deliveries[1]
    assert counts(api, action) == {"succeeded": 1}


def test_slow_endpoint_holds_up_neither_ingest_nor_other_steps(api, receiver):
    release = threading.Event()
    receiver.answer = lambda delivery: (delivery["step"] == "slow" and release.wait(30), (200, {"type": "success"}))[1]
    hook = {"retry": {"webhook": receiver.url, "concurrency": 2, "ratePerSecond": 0}}
    api.configure(steps={"slow": hook, "import": hook})
    api.send(*(error(key, step="slow") for key in range(5)), error(9))
    retry(api)
    until(api, lambda: api.open_keys(status="resolved") == ["9"] and len(receiver.calls) == 3)
    api.send(error(10))
    assert (api.open_keys(), len(receiver.calls)) == (["10"], 3)
    release.set()
    settled(api)


def test_batch_pauses_when_the_first_few_dozen_fail_and_goes_on_when_resumed(api, pull):
    api.send(*(error(key) for key in range(100)))
    action = retry(api)
    api.send(*(error(retryId=found["retryId"]) for found in pull(limit=30)))
    path = f"/retries/{action['actionId']}"
    assert (api.get(path)["state"], counts(api, action), pull()) == ("paused", {"failed": 30, "held": 70}, [])
    assert len(api.errors()) == 100
    api.send(success(99))
    api.post(f"{path}/resume")
    api.send(*(error(retryId=found["retryId"]) for found in pull(limit=40)))
    assert counts(api, action) == {"failed": 70, "queued": 29, "skipped": 1}
    assert api.post(f"{path}/cancel")["counts"]["cancelled"] == 29
    assert api.open_keys() == sorted(map(str, range(99)))


def test_pull_is_paced(api, pull):
    set_retry(api, pull=True, ratePerSecond=5)
    api.send(*(error(key) for key in range(30)))
    retry(api)
    assert (len(pull()), len(pull())) == (10, 0)
    api.ctx.clock.advance(1)
    assert len(pull()) == 5


def test_retries_that_nobody_pulls_do_not_stay_hidden(api, pull):
    api.send(error(1))
    action = retry(api)
    api.ctx.clock.advance(901)
    api.work()
    assert api.open_keys() == ["1"]
    assert "pulled" in api.get(f"/retries/{action['actionId']}")["pauseReason"]


@pytest.mark.parametrize("outcome", [success, error])
def test_outcome_leaves_a_newer_error_open(api, pull, outcome):
    api.send(error(1))
    action = retry(api)
    [delivery] = pull()
    api.send(error(1, message="Newer"), outcome(1, retryId=delivery["retryId"]))
    assert [found["message"] for found in api.errors()] == ["Newer"]
    assert counts(api, action) == {"succeeded" if outcome is success else "failed": 1}


@pytest.mark.parametrize("outcome", [success, error])
def test_outcome_leaves_the_other_errors_of_its_attempt_open(api, pull, outcome):
    api.send(error(1, attemptId="a", message="First"), error(1, attemptId="a", message="Second"))
    retry(api, q="first")
    api.send(outcome(1, retryId=pull()[0]["retryId"]))
    api.send(error(1, at=1, message="Late and older"))
    assert [found["message"] for found in api.errors()] == ["It failed"] * (outcome is error) + ["Second"]


def test_success_of_one_child_is_not_the_outcome_of_the_whole_record(api, pull):
    api.send(error(1))
    action = retry(api)
    retry_id = pull()[0]["retryId"]
    api.send(success(1, childIndex=0, retryId=retry_id), success(1, step="later", retryId=retry_id))
    assert counts(api, action) == {"awaiting": 1}
    api.send(error(1, childIndex=1, retryId=retry_id))
    assert (counts(api, action), api.open_keys()) == ({"failed": 1}, ["1", "1"])


def test_failure_after_a_success_of_the_same_retry_is_seen(api, pull):
    api.send(error(1))
    retry(api)
    retry_id = pull()[0]["retryId"]
    api.send(success(retryId=retry_id), error(retryId=retry_id, message="Rolled back"), success(retryId=retry_id))
    assert [(found["traceKey"], found["message"]) for found in api.errors()] == [("1", "Rolled back")]


def test_many_presses_start_one_retry(api, pull):
    api.send(error(1))
    selection = Selection(ids=[api.errors()[0]["id"]])
    with ThreadPoolExecutor(6) as people:
        outcomes = list(people.map(lambda _: start_retry(api.ctx, selection, "tests"), range(6)))
    assert (sum(outcome.changed for outcome in outcomes), len(pull())) == (1, 1)


def test_error_that_is_resolved_before_its_turn_is_not_sent(api, pull):
    api.send(error(1), error(2), error(3))
    retry(api)
    api.send(success(1))
    action = api.post("/errors/resolve", {"filter": {"status": "retrying", "traceKey": "2"}})
    api.post(f"/actions/{action['actionId']}/undo")
    assert [found["traceKey"] for found in pull()] == ["3"]
    assert api.open_keys() == ["2"]


def test_errors_that_cannot_be_retried_are_skipped_with_the_reason(api):
    api.configure(steps={"import": {"retry": {"pull": True}}, "task": {"retry": {"celeryTask": "again"}}})
    api.send(error(1), success(1), error(), error(2, step="bare"), error(3, step="task"))
    outcome = api.post("/errors/retry", {"ids": [found["id"] for found in api.errors(status="all")] + [999]})
    assert (outcome["changed"], outcome["skipped"], list(outcome["skippedReasons"].values())) == (0, 5, [1] * 5)


def test_edit_that_changes_the_key_strands_nothing(api, pull):
    api.send(error(record={"id": 1, "qty": 0}))
    edit = api.call("PUT", f"/errors/{api.errors()[0]['id']}/record", data='{"id": 2, "qty": 1.10}')
    assert edit["traceKeyIfReported"] == "2"
    retry(api)
    [delivery] = pull()
    api.send(error(record=delivery["record"], retryId=delivery["retryId"]))
    [found] = api.errors()
    assert (found["traceKey"], api.get(f"/errors/{found['id']}")["record"]) == ("1", {"id": 1, "qty": 0})
    retry(api)
    [delivery] = pull()
    assert delivery["record"] == {"id": 2, "qty": 1.1}
    api.send(success(record=delivery["record"], retryId=delivery["retryId"]))
    assert api.errors(status="unresolved") == []


@pytest.mark.parametrize(("text", "cause"), [("{", "not valid JSON"), ("5", "an object"), ('{"lines": []}', "lines.0")])
def test_bad_edit_is_refused_with_its_cause(api, text, cause):
    set_retry(api, {"oneToMany": True, "pathToMany": "lines"}, pull=True)
    api.send(error(record={"id": 1, "lines": [{"sku": "A"}]}, childIndex=0))
    assert cause in api.request("PUT", f"/errors/{api.errors()[0]['id']}/record", data=text).json["message"]


def test_automatic_retry_is_off_by_default(api, pull):
    api.send(error(1, classification="intermittent"))
    api.ctx.clock.advance(600)
    api.work()
    assert (api.errors()[0]["nextRetryAt"], pull()) == (None, [])


@pytest.mark.parametrize("as_outcome", [True, False])
def test_automatic_retry_backs_off_and_ends_after_four_tries(api, pull, as_outcome):
    set_retry(api, pull=True, automatic=True)
    api.send(error(1, message="503 Service Unavailable"), error(2, classification="value"))
    tries = []
    while api.errors(traceKey="1")[0]["nextRetryAt"]:
        waited = 0
        while not (due := pull()):
            waited += 25 * 4 ** len(tries)
            api.ctx.clock.advance(25 * 4 ** len(tries))
            api.work()
        tries.append(waited)
        api.send(error(1, message="503 Service Unavailable", retryId=due[0]["retryId"] if as_outcome else None))
    assert len(tries) == 4
    assert all(waited >= 30 * 4**number for number, waited in enumerate(tries))
    assert api.open_keys() == ["1", "2"]


def test_deleting_a_flow_ends_its_retries(api, pull):
    api.send(error(1), error(2))
    retry(api)
    [delivery] = pull(limit=1)
    api.call("DELETE", "/flows/shop")
    api.send(error(1, retryId=delivery["retryId"]))
    assert (pull(), api.open_keys(), api.get("/retries")["batches"]) == ([], ["1"], [])


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("order", "left"),
    [
        ("success failure", ["Again"]),
        ("failure success", []),
        ("success earlier_failure", []),
        ("success newer failure", ["Newer"]),
        ("own_success newer failure", ["Newer"]),
        ("failure newer", ["Newer"]),
    ],
)
def test_failed_retry_shows_unless_something_later_or_newer_has_overtaken_it(api, pull, order, left, together):
    api.send(error(1, at=0, childIndex=0))
    retry(api)
    retry_id = pull()[0]["retryId"]
    named = {
        "success": success(1),
        "own_success": success(retryId=retry_id),
        "newer": error(1, childIndex=0, message="Newer"),
        "failure": error(retryId=retry_id, message="Again"),
        "earlier_failure": error(at=1, retryId=retry_id, message="Again"),
    }
    events = [named[name] for name in order.split()]
    for batch in [events] if together else [[event] for event in events]:
        api.send(*batch)
    assert [found["message"] for found in api.errors(status="unresolved")] == left


@pytest.mark.parametrize("first_attempt", [None, "first"])
def test_success_of_the_retrys_own_attempt_does_not_hide_its_failure(api, pull, first_attempt):
    api.send(error(1, childIndex=0, attemptId=first_attempt))
    retry(api)
    api.send(error(1, childIndex=0, attemptId="second", retryId=pull()[0]["retryId"], message="Again"))
    api.send(success(1, attemptId="second"))
    assert [found["message"] for found in api.errors()] == ["Again"]


@pytest.mark.parametrize(("outcome", "left"), [(success, ["Sibling"]), (error, ["It failed", "Sibling"])])
def test_childs_outcome_settles_it_after_a_sibling_has_failed_the_retry(api, pull, outcome, left):
    api.send(error(1, childIndex=0, message="First"))
    retry(api)
    retry_id = pull()[0]["retryId"]
    api.send(error(1, childIndex=1, retryId=retry_id, message="Sibling"), outcome(1, childIndex=0, retryId=retry_id))
    assert [found["message"] for found in api.errors()] == left
