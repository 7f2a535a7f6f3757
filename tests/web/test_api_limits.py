"""Each limit, against a real server whose memory is capped. A request that hangs runs into its time-out."""

import gzip
import json
import resource

import psutil
import pytest

from errmgr.domain.bodies import MAX_EVENTS, MAX_REQUEST_BYTES
from errmgr.domain.events import MAX_DEPTH, MAX_EVENT_BYTES
from tests.support.api import error
from tests.support.product import Product

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can cap another process")

MEMORY_BYTES = 1024 * 1024 * 1024
SECONDS = 60
ROOM = MAX_REQUEST_BYTES - 200


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("capped"))
    try:
        server = psutil.Process(product.serve().pid)
        for process in (server, *server.children(recursive=True)):
            process.rlimit(psutil.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        yield product
        product.send(error(1, flow="still alive"))
        assert "MemoryError" not in product.log
    finally:
        product.close()


def send(product, body, route="POST /events?wait=true"):
    method, path = route.split()
    return product.http.request(method, f"{product.url}/api/v1{path}", data=body, timeout=SECONDS)


def event(flow, record, size=None):
    """With a `size`, its message fills it to that many bytes."""
    start = b'{"flow":"%s","step":"import","record":%s,"message":"' % (flow.encode(), record)
    return start + b"x" * (size - len(start) - 2 if size else 1) + b'"}'


def repeated(unit, size):
    return b"[" + (unit + b",") * (size // (len(unit) + 1) - 2) + unit + b"]"


@pytest.mark.parametrize("pack", [bytes, lambda body: gzip.compress(body, 1)], ids=["plain", "gzip"])
def test_request_may_hold_32_mb_and_no_byte_more(capped, pack, request):
    flow = request.node.callspec.id
    body = b"".join(event(flow, b"{}", MAX_REQUEST_BYTES // 8 - 1) + b"\n" for _ in range(8))
    reply = send(capped, pack(body + b" "))
    assert (reply.status_code, "32 MB" in reply.json()["message"]) == (413, True)
    assert (len(body), send(capped, pack(body)).status_code, capped.total(flow=flow)) == (MAX_REQUEST_BYTES, 200, 8)


def test_gzip_that_holds_more_than_the_memory_is_refused(capped):
    reply = send(capped, gzip.compress(b" " * 2**24) * 512)
    assert (reply.status_code, "32 MB" in reply.json()["message"]) == (413, True)


def test_request_may_hold_50000_events_and_no_more(capped):
    events = [error(key, flow="many") for key in range(MAX_EVENTS + 1)]
    reply = send(capped, json.dumps(events))
    assert (reply.status_code, "50,000" in reply.json()["message"]) == (413, True)
    assert (send(capped, json.dumps(events[1:])).status_code, capped.total(flow="many")) == (200, MAX_EVENTS)


def test_event_may_have_5_mb_and_is_stored_whole(capped):
    largest = event("large", b"{}", MAX_EVENT_BYTES)
    [refused] = send(capped, largest + b"\n" + event("large", b"{}", MAX_EVENT_BYTES + 1)).json()["rejected"]
    assert (refused["index"], "5 MB" in refused["reason"]) == (1, True)
    [found] = capped.api("GET", "/errors", flow="large")["errors"]
    assert capped.api("GET", f"/errors/{found['id']}")["message"] == json.loads(largest)["message"]


def test_event_may_have_100_levels_and_is_stored_whole(capped):
    deepest, too_deep = (b"[" * levels + b"]" * levels for levels in (MAX_DEPTH - 1, MAX_DEPTH))
    [refused] = send(capped, event("deep", deepest) + b"\n" + event("deep", too_deep)).json()["rejected"]
    assert (refused["index"], "100 levels" in refused["reason"]) == (1, True)
    [found] = capped.api("GET", "/errors", flow="deep")["errors"]
    assert capped.api("GET", f"/errors/{found['id']}")["record"] == json.loads(deepest)


def test_template_may_have_4096_characters_and_no_more(capped):
    longest = "{{id}}" * 682 + "-end"
    reply = send(capped, json.dumps({"export": {"traceKeyTemplate": longest + "!"}}), "PUT /flows/long")
    assert (reply.status_code, "4,096" in reply.json()["message"]) == (422, True)
    capped.api("PUT", "/flows/long", {"export": {"traceKeyTemplate": longest}})
    capped.send(error(7, flow="long"))
    assert capped.total(flow="long", traceKey="7" * 682 + "-end") == 1


def test_32_mb_of_tiny_values_in_events_that_keep_the_limits_are_applied(capped):
    body = b"\n".join([event("tiny", repeated(b"{}", ROOM // 7 - 100))] * 7)
    assert (send(capped, body).status_code, capped.total(flow="tiny")) == (200, 7)


CRAMMED = {
    "tiny events": lambda: repeated(b"{}", ROOM),
    "tiny lines": lambda: b"0\n" * (ROOM // 2),
    "tiny values": lambda: event("crammed", repeated(b"[]", ROOM)),
    "tiny values in an array": lambda: b"[%s]" % event("crammed", repeated(b"[[]]", ROOM)),
    "tiny values and a NaN": lambda: event("crammed", repeated(b"{}", ROOM)[:-1] + b",NaN]"),
    "deep brackets": lambda: b"[" * (ROOM // 2) + b"]" * (ROOM // 2),
    "open brackets": lambda: b"[" * ROOM,
    "deep objects": lambda: b'{"a":' * (ROOM // 5),
    "one number": lambda: b"9" * ROOM,
}


@pytest.mark.parametrize("route", ["POST /events", "POST /trace-keys/preview"])
@pytest.mark.parametrize("kind", CRAMMED)
def test_32_mb_of_tiny_values_or_of_brackets_are_refused(capped, kind, route):
    reply = send(capped, CRAMMED[kind](), route)
    assert (reply.status_code in (400, 413, 422), 0 < len(reply.json()["message"]) < 1000) == (True, True), reply.text
