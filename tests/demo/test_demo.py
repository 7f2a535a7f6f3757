from collections import Counter

from errmgr.demo import start_demo
from errmgr.demo.pipeline import FLOW
from errmgr.services import flows, tokens
from tests.support.servers import eventually, free_port


def errors(product, **wanted):
    return product.api("GET", "/errors", flow=FLOW, limit=1000, **wanted)["errors"]


def demo_tokens(product):
    return [token["hint"] for token in product.api("GET", "/tokens") if token["name"] == "demo"]


def restart(product):
    product.processes[-1].terminate()
    assert product.processes[-1].wait() == 0
    product.serve("--demo")


def mend_and_retry(product, text, mend):
    error = product.api("GET", f"/errors/{errors(product, q=text)[0]['id']}")
    mend(error["record"])
    product.api("PUT", f"/errors/{error['id']}/record", error["record"])
    product.api("POST", "/errors/retry", {"ids": [error["id"]]})
    return eventually(lambda: product.api("GET", f"/errors/{error['id']}")["resolvedReason"])


def test_demo_shows_auto_resolve_takes_retries_after_a_restart_and_stays_deleted(make_product):
    product = make_product()
    product.serve("--demo")
    eventually(lambda: "press Retry" in product.log)
    product.send({"flow": FLOW, "step": "export-orders", "type": "ignored"})
    standing, resolved = errors(product), errors(product, status="resolved")
    assert len({error["causeId"] for error in standing}) >= 5
    assert {error["runId"] for error in standing} == {"run-2"}
    assert Counter(error["resolvedReason"] for error in resolved)["superseded"] == len(standing)
    assert [error["resolvedReason"] for error in resolved if error["traceKey"] == "1001 - SKU-7"] == ["succeeded"]
    assert mend_and_retry(product, "quantity > 0", lambda order: order["lines"][-1].update(quantity=1)) == "retried"

    count = len(errors(product, status="all"))
    restart(product)
    assert mend_and_retry(product, "orders.email", lambda order: order.update(email="x@example.com")) == "retried"
    assert len(errors(product, status="all")) == count
    assert len(demo_tokens(product)) == 1

    product.api("DELETE", f"/flows/{FLOW}")
    eventually(lambda: not demo_tokens(product))
    assert product.api("GET", "/flows")["flows"] == []
    assert "Traceback" not in product.log and "WARNING" not in product.log


def test_deleted_demo_does_not_come_back(ctx, monkeypatch):
    monkeypatch.setattr("errmgr.client.Client.flush", lambda _: True)
    url, said = f"http://127.0.0.1:{free_port()}", []
    monkeypatch.setattr("errmgr.demo.runner.SECONDS_BETWEEN_RUNS", 0)
    start_demo(ctx, url, lambda line: said.append(flows.delete_flow(ctx, FLOW, "tests"))).join()
    start_demo(ctx, url, said.append).join()
    assert len(said) == 1
    assert tokens.list_tokens(ctx) == []
