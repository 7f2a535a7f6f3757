"""A load generator that takes little of the machine: requests are bytes made beforehand, sent over plain sockets.

`http.client` would spend about as long on a small request as a fast server does, and on the same cores.
"""

import socket
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec

from benchmarks.processes import Failed

THREADS = 4
TIMEOUT_SECONDS = 600


class Reply(NamedTuple):
    status: int
    body: bytes

    def json(self):
        return msgspec.json.decode(self.body)


class Server(NamedTuple):
    """A port on loopback, and the headers that every request to it carries."""

    port: int
    headers: dict

    def request(self, method, target, body=b"", kind="application/json"):
        body = body if isinstance(body, bytes) else msgspec.json.encode(body)
        headers = {"Host": f"127.0.0.1:{self.port}", **self.headers}
        if method != "GET":
            headers |= {"Content-Type": kind, "Content-Length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode() + body

    def connect(self):
        return closing(Connection(self.port))

    def ask(self, *request):
        with self.connect() as connection:
            return connection.ask(self.request(*request))


class Connection:
    """Kept alive for as long as the server allows."""

    def __init__(self, port):
        self._port, self._socket = port, None

    def ask(self, request, accept=range(200, 300)):
        if self._socket is None:
            self._socket = socket.create_connection(("127.0.0.1", self._port), TIMEOUT_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._file = self._socket.makefile("rb")
        self._socket.sendall(request)
        reply = self._read()
        if reply.status not in accept:
            asked = request[: request.index(b" HTTP/")].decode()
            raise Failed(f"{asked} gave {reply.status}: {reply.body[:200]!r}")
        return reply

    def _read(self):
        if not (first := self._file.readline()):
            raise Failed(f"The server on port {self._port} hung up")
        headers = {}
        while line := self._file.readline().strip():
            name, _, value = line.lower().partition(b":")
            headers[name] = value.strip()
        status = int(first[9:12])
        if b"content-length" in headers or status == 204:
            body = self._file.read(int(headers.get(b"content-length", 0)))
        elif b"transfer-encoding" in headers:
            body = b"".join(self._chunks())
        else:
            body = self._file.read()
        if headers.get(b"connection") == b"close":
            self.close()
        return Reply(status, body)

    def _chunks(self):
        while size := int(self._file.readline(), 16):
            yield self._file.read(size + 2)[:-2]
        self._file.readline()

    def close(self):
        if held := self._socket:
            self._socket = None
            # This also wakes a thread that is waiting for a reply.
            with suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)
            self._file.close()
            held.close()


def send_lanes(server, lanes, stop=None):
    """Sends each lane's requests in order, on a thread and a connection of its own."""
    stop = stop or threading.Event()
    connections = [Connection(server.port) for _ in lanes]

    def send(connection, lane):
        for request in lane:
            if stop.is_set():
                return
            connection.ask(request)

    with ThreadPoolExecutor(len(lanes)) as pool:
        try:
            list(pool.map(send, connections, lanes))
        except BaseException:
            stop.set()
            raise
        finally:
            for connection in connections:
                connection.close()


def send_all(server, requests, stop=None):
    """Four threads take the requests in turn. They may come from a generator."""
    waiting, lock = iter(requests), threading.Lock()

    def take():
        with lock:
            return next(waiting, None)

    send_lanes(server, [iter(take, None) for _ in range(THREADS)], stop)


def parts(count, size):
    return [min(size, count - start) for start in range(0, count, size)]


def timed(action, *arguments):
    """Returns the seconds that it took, and its result."""
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def milliseconds(action, repeats, budget=1.0):
    """Times the action up to `repeats` times, and fewer once it has used the budget, in seconds."""
    samples = []
    while len(samples) < repeats and sum(samples) < budget * 1000:
        samples.append(timed(action)[0] * 1000)
    return samples


def median_read(server, target, repeats=15):
    """Returns the median in milliseconds, after one read that warms the caches, and that read's reply."""
    request = server.request("GET", target)
    with server.connect() as connection:
        reply = connection.ask(request)
        return statistics.median(milliseconds(lambda: connection.ask(request), repeats, budget=3)), reply
