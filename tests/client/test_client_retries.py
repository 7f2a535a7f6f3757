import json
import threading
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook
from werkzeug.serving import make_server
from werkzeug.test import Client as Browser

from tests.support.servers import eventually

SECRET = "whsec_" + "A" * 32


@pytest.fixture
def handler(flow):
    """Records 1 and 2 are open. A retry of 1 works, and one of 2 does not."""
    calls = []

    @flow.client.retry_handler(flow.name, "import")
    def load(retry):
        calls.append(retry)
        if retry.record.pop("id") == 2:
            raise ValueError("Still bad")

    for number in (1, 2):
        flow.step.error({"id": number}, "Old")
    assert flow.keys() == ["1", "2"]
    load.calls = calls
    return load


def retry_all(flow, **retry):
    flow.client.put_flow(flow.name, {"steps": {"import": {"retry": retry}}})
    assert flow.retry()["changed"] == 2


def assert_settled(flow):
    eventually(lambda: not flow.errors(status="retrying"))
    assert [(error["traceKey"], error["message"], error["code"]) for error in flow.errors()] == [
        ("2", "Still bad", "ValueError")
    ]
    assert flow.keys(status="resolved", resolvedReason="retried") == ["1"]


def deliver(app, delivery, secret=SECRET):
    body, now = json.dumps(delivery), datetime.now(UTC)
    signature = Webhook(secret).sign("r1", now, body)
    headers = {"webhook-id": "r1", "webhook-timestamp": int(now.timestamp()), "webhook-signature": signature}
    return Browser(app).post("/", data=body, headers=headers)


def delivery(flow, **fields):
    return {"retryId": "r1", "flow": flow.name, "step": "import", "record": {"id": 1}, **fields}


def test_pull_loop_settles_retries_and_stops_when_told(flow, handler):
    stop = threading.Event()
    loop = threading.Thread(target=handler.pull_forever, kwargs={"stop": stop, "interval": 0.05}, daemon=True)
    loop.start()
    retry_all(flow, pull=True)
    assert_settled(flow)
    stop.set()
    loop.join()
    assert sorted(call.trace_key for call in handler.calls) == ["1", "2"]


def test_webhook_settles_retries(flow, handler):
    app = handler.wsgi_app(flow.server.api("GET", "/webhook-secret")["secret"])
    with make_server("127.0.0.1", 0, app, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        retry_all(flow, webhook=f"http://127.0.0.1:{server.port}/retry")
        assert_settled(flow)
        server.shutdown()


def test_webhook_runs_nothing_without_a_good_signature_and_a_retry(flow, handler):
    app = handler.wsgi_app(SECRET)
    assert deliver(app, delivery(flow), secret="whsec_" + "B" * 32).status_code == 401
    assert Browser(app).post("/", json=delivery(flow)).status_code == 401
    assert Browser(app).get("/").status_code == 405
    assert deliver(app, ["no retry"]).status_code == 400
    assert deliver(app, delivery(flow, step="other")).json["code"] == "WRONG_HANDLER"
    assert handler.calls == []


def test_webhook_needs_a_secret(handler, monkeypatch):
    monkeypatch.delenv("ERRMGR_WEBHOOK_SECRET", raising=False)
    with pytest.raises(ValueError, match="ERRMGR_WEBHOOK_SECRET"):
        handler.wsgi_app()


def test_repeated_delivery_gets_the_same_outcome_without_a_second_call(flow, handler):
    app = handler.wsgi_app(SECRET)
    assert [deliver(app, delivery(flow)).json for _ in range(2)] == [{"type": "success"}] * 2
    assert len(handler.calls) == 1


def test_handler_whose_body_never_ran_is_no_success(flow):
    @flow.client.retry_handler(flow.name)
    def lazy(retry):
        yield

    assert deliver(lazy.wsgi_app(SECRET), delivery(flow)).json["type"] == "error"
