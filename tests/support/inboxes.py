"""Real destinations for notifications, on loopback."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import free_port


class Hook(ThreadingHTTPServer):
    """Answers with `status`, and not before `gate` is open. `taken` has the JSON of each POST that it took."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cret?token=s3cret"
        self.status, self.paths, self.taken = 200, [], []
        self.gate = threading.Event()
        self.gate.set()

    def handle_error(self, request, client_address):
        """The sender may have given up or been killed."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.paths.append(self.path)
        self.server.gate.wait()
        if status == 200:
            self.server.taken.append(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def hook_server():
    with Hook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.gate.set()
        server.shutdown()


class Mailbox:
    def __init__(self, port):
        self.url = f"mailto://127.0.0.1:{port}?from=errmgr@example.com&to=team@example.com&cc=boss@example.com"
        self.answer, self.taken = "250 OK", []

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.taken.append((sorted(envelope.rcpt_tos), mail))
        return self.answer


@contextmanager
def mail_server():
    port = free_port()
    controller = Controller(Mailbox(port), hostname="127.0.0.1", port=port, server_hostname="localhost")
    controller.start()
    try:
        yield controller.handler
    finally:
        controller.stop()
