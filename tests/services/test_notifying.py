import dataclasses
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from sqlalchemy import event, func, select
from sqlalchemy.engine import Engine

from errmgr.domain.times import DAY, HOUR, iso
from errmgr.services import notifying
from errmgr.services.context import Context
from errmgr.services.notifications import looking, sending
from errmgr.store.notifications import outbox
from errmgr.store.tables import actions, notifications
from tests.support.api import START, error, success
from tests.support.inboxes import hook_server, mail_server
from tests.support.servers import eventually

CHANNELS = "/notifications/channels"


def finish_sending():
    for thread in threading.enumerate():
        if thread.name == "errmgr-notify":
            thread.join()


class Watcher:
    """The flow `shop`, with a webhook."""

    def __init__(self, api, hook):
        self.api, self.hook = api, hook
        api.configure()
        self.channel = api.post(CHANNELS, {"name": "Hook", "url": hook.url})["id"]

    def watch(self, *topics, **timing):
        rules = [{"channelId": self.channel, "topics": topics}]
        self.api.call("PUT", "/notifications/flows/shop", {"rules": rules, **timing})

    def wait(self, *steps):
        for seconds in steps:
            self.api.ctx.clock.advance(seconds)
            self.api.work()
            finish_sending()

    def news(self):
        """The headlines of what is sent once things have been quiet."""
        self.wait(31, 61)
        self.last, self.hook.taken[:] = list(self.hook.taken), []
        return [message["title"].removeprefix("errmgr, shop: ") for message in self.last]

    def linked_keys(self):
        link = urlsplit(re.search(r"http\S+", self.last[0]["message"])[0])
        assert (link.netloc, link.path) == ("localhost", "/errors")
        return self.api.open_keys(**dict(parse_qsl(link.query)))

    def statuses(self):
        return [(m["status"], m["attempts"]) for m in self.api.get("/notifications/messages/shop")]


@pytest.fixture
def shop(api):
    with hook_server() as hook:
        yield Watcher(api, hook)
    finish_sending()


def test_a_flood_makes_one_message_with_a_link_and_no_record_data(api, shop, monkeypatch):
    monkeypatch.setattr(looking, "MOST_EVENTS", 70)
    api.send(error("old", at=0, message="Earlier"))
    shop.watch("newFailure", "newCause", "spike")
    for part in range(6):
        api.send(*(error(f"KEY-{part}-{n}", message="Wombat is unknown", code="SECRET") for n in range(100)))
        api.send(error(part, flow="other"))
        shop.wait(20)
    assert shop.news() == ["600 new failures, 1 new cause, a spike"]
    assert not re.search("KEY|Wombat|SECRET", str(shop.last))
    assert len(shop.linked_keys()) == 600
    assert shop.news() == []


@pytest.mark.parametrize("most_events", [1, 1000])
def test_only_records_that_began_to_fail_and_still_do_are_news(api, shop, monkeypatch, most_events):
    monkeypatch.setattr(looking, "MOST_EVENTS", most_events)
    api.send(error("again", at=1), error("relapse", at=1), error("by hand", at=1), success("relapse", at=2))
    api.post("/errors/resolve", {"filter": {"traceKey": "by hand"}})
    shop.watch("newFailure")
    api.send(error("again", at=3))
    assert shop.news() == []
    api.send(error("twice", at=10), error("twice", at=11))
    assert shop.news() == ["1 new failure"]
    api.send(
        error("again", at=20), error("relapse", at=21), error("by hand", at=22), error(at=23), error("blip", at=24)
    )
    shop.wait(5)
    api.send(success("blip", at=25), error("relapse", at=26))
    assert shop.news() == ["3 new failures"]
    assert shop.linked_keys() == [None, "by hand", "relapse"]


def test_news_that_never_lets_up_is_told_every_five_minutes(api, shop):
    shop.watch("newFailure")
    for key in range(16):
        api.send(error(key + 1))
        shop.wait(45)
    assert len(shop.hook.taken) == 2
    assert sum(int(title.split()[0]) for title in shop.news()) == 16


def test_a_cause_is_told_when_it_is_new_and_when_it_clears(api, shop):
    api.send(error(1, code="OLD"))
    shop.watch("newCause", "causeCleared")
    api.send(error(2, code="OLD"), error(3, code="NEW"))
    assert shop.news() == ["1 new cause"]
    assert shop.last[0]["message"].endswith(f"/causes/{api.errors(code='NEW')[0]['causeId']}")
    api.send(success(1))
    assert shop.news() == []
    api.send(success(2))
    undoable = api.post("/errors/resolve", {"filter": {"code": "NEW"}})
    assert shop.news() == ["2 causes cleared"]
    api.post(f"/actions/{undoable['actionId']}/undo")
    assert shop.news() == []
    api.send(success(3))
    assert shop.news() == ["1 cause cleared"]


def test_a_muted_cause_is_quiet(api, shop):
    shop.watch("newFailure", "newCause", "spike", "causeCleared")
    api.send(error("first"))
    shop.wait(31)
    api.post(f"/causes/{api.errors()[0]['causeId']}/mute", {"until": iso(api.ctx.clock() + DAY)})
    api.send(*(error(key) for key in range(1, 100)))
    assert shop.news() == []


def test_a_spike_is_told_once_and_a_nightly_load_is_none(api, shop):
    api.send(*(error(key, at=-86_400 * day) for key in range(1, 61) for day in range(3)))
    shop.watch("spike")
    api.send(*(error(key) for key in range(1, 61)))
    assert shop.news() == []
    api.send(*(error(key) for key in range(1, 201)))
    assert shop.news() == ["a spike"]
    assert "260 errors since 2027-01-02 00:00 UTC. The usual peak is 60." in shop.last[0]["message"]
    api.send(*(error(key) for key in range(1, 201)))
    assert shop.news() == []


def test_silence_is_told_once_and_again_only_after_the_flow_has_spoken(api, shop):
    shop.watch("silence", expectedEveryMinutes=60)
    shop.wait(3000)
    api.post("/runs/complete", {"flow": "shop", "step": "import", "runId": "r", "startedAt": START})
    shop.wait(3000)
    assert shop.news() == []
    api.send(success(1, flow="other"))
    shop.wait(600)
    assert shop.news() == ["silent"]
    shop.wait(90_000)
    assert shop.news() == []
    api.send(success(1, at=0))
    assert shop.news() == []
    shop.wait(3600)
    assert shop.news() == ["silent"]


def test_a_flow_whose_events_wait_in_the_inbox_is_not_silent(api, shop):
    shop.watch("silence", expectedEveryMinutes=1, quietSeconds=0)
    api.post("/events", [success(1)])
    api.ctx.clock.advance(600)
    notifying.advance(api.ctx)
    assert shop.statuses() == []


def test_the_digest_comes_once_a_day_however_many_workers_look(api, shop):
    shop.watch("digest", digestAt="09:00", timeZone="Europe/Oslo")
    api.send(error(1), error(2), error(3, step="export"), success(1))
    shop.wait(7.9 * 3600)
    assert shop.hook.taken == []
    workers = [Context.open(api.ctx.config) for _ in range(4)]
    for worker in workers:
        worker.clock = api.ctx.clock
    with ThreadPoolExecutor(4) as pool:
        for jump in (HOUR, HOUR, 5 * DAY):
            api.ctx.clock.now += jump
            list(pool.map(notifying.advance, workers))
            list(pool.map(sending.drain, workers, [shop.channel] * 4))
            finish_sending()
    for worker in workers:
        worker.database.close()
    assert shop.news() == ["daily digest (2 open, 0 retrying)"] * 2
    told = "2 open (1 in export, 1 in import), 0 retrying. In the last day: 3 errors occurred, 1 resolved."
    assert shop.last[0]["message"] == f"{told}\n\nhttp://localhost/flow?flow=shop"


def test_an_assignee_is_mailed_once_at_their_own_address(api, shop):
    kim = api.post("/users", {"name": "Kim", "role": "viewer"})["user"]["id"]
    with mail_server() as mailbox:
        mail = api.post(CHANNELS, {"name": "Mail", "url": mailbox.url, "personal": True})["id"]
        assert api.request("PUT", f"/notifications/users/{kim}", {"channelId": shop.channel}).status_code == 422
        api.call("PUT", f"/notifications/users/{kim}", {"channelId": mail, "email": "kim@example.com"})
        api.send(*(error(key) for key in range(1, 5)))
        for key, assignee in enumerate(("Kim", "Kim", "Lee", "Kim"), 1):
            last = api.post("/errors/assign", {"filter": {"traceKey": key}, "assignee": assignee})
            shop.wait(10)
        api.post(f"/actions/{last['actionId']}/undo")
        shop.wait(61, 61)
    [(recipients, sent)] = mailbox.taken
    assert (recipients, sent["Subject"]) == (["kim@example.com"], "errmgr: 2 errors assigned to Kim")
    assert "http://localhost/errors?assignee=Kim&status=unresolved" in sent.get_content()


def test_a_failed_message_backs_off_and_shows_why(api, shop, caplog):
    shop.watch("newFailure")
    shop.hook.status = 503
    api.send(error(1))
    assert shop.news() == []
    shop.wait(4)
    assert shop.statuses() == [("waiting", 1)]
    shop.wait(2, 9)
    assert shop.statuses() == [("waiting", 2)]
    assert api.get(CHANNELS)[0]["lastResult"]["problem"] == "The destination answered with HTTP status 503."
    shop.hook.status = 200
    assert shop.news() == ["1 new failure"]
    assert api.get(CHANNELS)[0]["lastResult"]["sent"]
    shop.hook.status = 500
    api.send(error(2))
    shop.wait(5, 61, 3 * 86_400, 86_400)
    assert shop.statuses() == [("failed", 2), ("sent", 3)]
    assert "s3cret" not in caplog.text


def test_a_hanging_destination_holds_up_neither_ingest_nor_another(api, shop):
    with hook_server() as other:
        second = api.post(CHANNELS, {"name": "Other", "url": other.url})["id"]
        rules = [{"channelId": channel, "topics": ["newFailure"]} for channel in (shop.channel, second)]
        api.call("PUT", "/notifications/flows/shop", {"rules": rules, "quietSeconds": 0})
        shop.hook.gate.clear()
        for key in (1, 2):
            api.ctx.clock.advance(3)
            api.send(error(key))
            eventually(lambda key=key: api.ctx.clock.advance(0.5) or api.work() or len(other.taken) == key)
        assert (api.open_keys(), shop.hook.taken) == (["1", "2"], [])
    shop.hook.gate.set()
    assert shop.news() == ["1 new failure"] * 2


def test_a_message_whose_worker_died_is_sent_when_the_lease_ends(api, shop):
    now = api.ctx.clock()
    with api.ctx.database.write() as conn:
        outbox.add(conn, [outbox.Letter(shop.channel, None, None, "Hello", "There")], now)
        assert outbox.lease(conn, shop.channel, now, now + sending.LEASE)
    shop.wait(59)
    assert shop.hook.taken == []
    assert shop.news() == ["Hello"]


def test_a_fault_here_does_not_reach_ingest_and_loses_no_news(api, shop, monkeypatch):
    shop.watch("newFailure", quietSeconds=0)
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "add", lambda *_: 1 / 0)
        api.send(error(1))
        shop.wait(5)
    assert (api.open_keys(), shop.statuses()) == (["1"], [])
    assert shop.news() == ["1 new failure"]


def test_with_nothing_to_do_it_hardly_touches_the_database(ctx):
    statements = []

    def note(conn, cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert not any(notifying.advance(ctx) for _ in range(1000))
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert [statement.split()[0] for statement in statements if statement != "BEGIN"] == ["SELECT"] * 2


def test_urls_are_for_admins_and_stay_out_of_the_activity_log(api, shop):
    shop.watch("newFailure")
    api.call("PUT", f"{CHANNELS}/{shop.channel}", {"name": "Hook", "url": f"{shop.hook.url}2"})
    operator = api.post("/tokens", {"name": "operator", "role": "operator"})["secret"]
    assert api.request("GET", CHANNELS, token=operator).status_code == 403
    assert api.request("POST", f"{CHANNELS}/{shop.channel}/test", token=operator).status_code == 403
    assert "s3cret" not in api.request("GET", "/notifications/flows/shop", token=operator).text
    with api.ctx.database.read() as conn:
        logged = conn.execute(select(actions.c.kind, actions.c.detail)).all()
    assert {"add_channel", "change_channel", "notifications"} <= {kind for kind, _ in logged}
    assert "s3cret" not in str(logged)
    api.ctx.config = dataclasses.replace(api.ctx.config, public_url="https://errors.example.com")
    assert api.post(f"{CHANNELS}/{shop.channel}/test")["sent"]
    assert shop.hook.taken[0]["message"].endswith("https://errors.example.com/")


def test_bad_rules_are_refused_by_field_and_deleting_the_flow_removes_the_rest(api, shop):
    rule = {"channelId": shop.channel, "topics": ["silence"]}
    for field, body in [
        ("expectedEveryMinutes", {"rules": [rule]}),
        ("rules[0].topics[0]", {"rules": [rule | {"topics": ["gossip"]}]}),
        ("rules.channelId", {"rules": [{"channelId": 2**62, "topics": []}]}),
        ("rules", {"rules": [rule, rule], "expectedEveryMinutes": 5}),
        ("quietSeconds", {"quietSeconds": -1}),
        ("digestAt", {"digestAt": "25:00"}),
        *(("timeZone", {"timeZone": zone}) for zone in ("Mars/Base", "", "Europe", "a\0", "\ud800", "x" * 999)),
    ]:
        assert api.request("PUT", "/notifications/flows/shop", body).json["message"].startswith(f"{field}: ")
    shop.watch("newFailure", "causeCleared")
    api.send(error(1))
    assert shop.news() == ["1 new failure"]
    api.call("DELETE", "/flows/shop")
    api.send(error(2))
    assert shop.news() == []
    with api.ctx.database.read() as conn:
        for table in ("watched_flows", "notification_rules", "standing_causes", "outbox"):
            assert conn.scalar(select(func.count()).select_from(getattr(notifications, table))) == 0


def test_a_waiting_message_survives_a_kill_and_is_sent_once(make_product):
    product = make_product()
    server = product.serve()
    with hook_server() as hook:
        hook.status = 503
        channel = product.api("POST", CHANNELS, {"name": "Hook", "url": hook.url})["id"]
        product.api("PUT", "/flows/shop", {})
        rules = [{"channelId": channel, "topics": ["newFailure"]}]
        product.api("PUT", "/notifications/flows/shop", {"rules": rules, "quietSeconds": 0})
        product.send(*(error(key) for key in range(1, 1001)))
        eventually(lambda: any(sent["problem"] for sent in product.api("GET", "/notifications/messages/shop")))
        server.kill()
        server.wait()
        hook.status = 200
        product.serve()
        eventually(lambda: product.api("GET", "/notifications/messages/shop")[0]["status"] == "sent")
    assert [message["title"] for message in hook.taken] == ["errmgr, shop: 1,000 new failures"]
    assert f"{product.url}/errors?flow=shop&step=import" in hook.taken[0]["message"]
    assert "s3cret" not in product.log
