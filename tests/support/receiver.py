"""A webhook receiver on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver:
    """`answer` takes a delivery, and returns a status and a body, and headers if it likes."""

    def __init__(self):
        self.calls = []
        self.answer = lambda delivery: (200, {"type": "success"})
        self.url = None

    @property
    def deliveries(self):
        return [json.loads(body) for _, body in self.calls]


@contextmanager
def receiving():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if len(body) < int(self.headers["Content-Length"]):
                return  # The sender was killed half-way.
            receiver.calls.append((dict(self.headers), body))
            status, content, *headers = receiver.answer(json.loads(body))
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # errmgr hangs up on a reply that is too long.
        receiver.url = f"http://127.0.0.1:{server.server_port}/retry"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield receiver
        server.shutdown()
