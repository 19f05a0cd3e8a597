"""A webhook receiver on loopback."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.processes import wait_for


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    status: object
    """What it was answered with."""
    time_s: float

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`status` is a number, "silent" or "endless", or a function from the body to one of these."""

    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 204
        self.reply_headers = {}
        self.requests = []
        self.closing = threading.Event()

    @property
    def events(self):
        """The bodies that were accepted, in order."""
        return [r.json for r in list(self.requests) if r.status in (200, 204, "endless") and r.body]

    @property
    def types(self):
        return [event["type"] for event in self.events]

    def wait_for(self, type, timeout_s=60, **fields):
        """The first accepted event of this type whose data has these fields."""

        def found():
            events = (e for e in self.events if e["type"] == type)
            return next((e for e in events if fields.items() <= e["data"].items()), None)

        return wait_for(found, timeout_s, f"{type} {fields}")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status = receiver.status(body) if callable(receiver.status) else receiver.status
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.requests.append(Request(self.path, headers, body, status, time.monotonic()))
        if status == "silent":
            receiver.closing.wait()
            return
        with contextlib.suppress(OSError):
            self.send_response(200 if status == "endless" else status)
            for name, value in receiver.reply_headers.items():
                self.send_header(name, value)
            self.end_headers()
            while status == "endless" and not receiver.closing.wait(0.01):
                self.wfile.write(b"more" * 1000)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def receiving(port=0):
    with Receiver(port) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver
