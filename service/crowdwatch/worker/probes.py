"""`/healthz` and `/readyz` for a worker that runs alone."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve_probes(host: str, port: int, checks: Mapping[str, Callable[[], bool]]) -> Iterator[int]:
    """Answers each path of `checks` with 200 or 503, and no data. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            status = HTTPStatus.NOT_FOUND
            if check := checks.get(self.path):
                status = HTTPStatus.OK if check() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
