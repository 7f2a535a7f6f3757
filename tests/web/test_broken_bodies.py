"""Bodies that come with no length, or that break off, through the real HTTP server."""

import gzip
import json
import socket
import time

from tests.support.api import error
from tests.support.servers import eventually

TABLE = b"id,message\n1,It failed\n2,It failed\n"
IMPORT = "/imports?flow=shop&step=import&run=second&complete=true"


def break_off(product, request, header, body):
    head = f"{request} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {product.token}\r\n{header}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", product.port), timeout=20) as sender:
        sender.sendall(head.encode() + body)
        time.sleep(0.2)
        sender.shutdown(socket.SHUT_WR)
        assert not sender.recv(100).startswith(b"HTTP/1.1 2")
    time.sleep(1)  # The server may still act on it.


def test_body_of_unknown_length_is_taken_whole_or_refused(product):
    def post(path, parts):
        return product.http.post(f"{product.url}/api/v1{path}", iter(parts), timeout=60)

    line = json.dumps(error(message="x" * 2**20)).encode() + b"\n"
    assert post("/events", [line] * 3).json()["accepted"] == 3
    assert post("/events", [line] * 33).status_code == 413
    # Gzip too can be cut, between its members.
    assert [post(IMPORT, [file]).status_code for file in (TABLE, gzip.compress(TABLE))] == [411, 411]
    assert post("/rejects/1/resend", []).status_code == 411
    assert product.http.post(f"{product.url}/sign-in", iter([b"name=a"]), timeout=60).status_code == 411
    assert eventually(lambda: product.total() == 3)
    assert post("/errors/resolve", [b'{"filter"', b": {}}"]).json()["changed"] == 3


def test_body_that_breaks_off_changes_nothing(product):
    product.api("PUT", "/flows/shop", {"autoResolve": False})
    product.send(error(3, at=0), error(4, at=0))
    chunked = "Transfer-Encoding: chunked"
    break_off(product, "POST /api/v1/events", "Content-Length: 999", json.dumps(error(1)).encode() + b"\n")
    break_off(product, f"POST /api/v1{IMPORT}", chunked, b"%x\r\n%s\r\n" % (len(TABLE), TABLE))
    break_off(product, "POST /api/v1/causes/1/resolve", chunked, b"")
    break_off(product, "PUT /api/v1/flows/shop", chunked, b"")
    product.send(error(5))
    assert (product.total(), product.total(status="all")) == (3, 3)
    assert product.api("GET", "/flows/shop")["autoResolve"] is False
