"""An HTTP MJPEG camera on loopback, whose crowd and whose faults a test controls."""

import contextlib
import functools
import itertools
import socketserver
import threading
import time

import cv2
import numpy as np

from crowdwatch.vision.simulator import SimulatedCamera

CROWD = 15
"""Far above what a model finds in the empty hall, and far below what it finds in the full one."""


@functools.cache
def pictures(crowded):
    """A few small frames that differ by a sensor's noise, so that they never pass as frozen."""
    middle = SimulatedCamera().frame(40 if crowded else 0)[130:400, 300:660]
    small = cv2.resize(middle, (160, 120), interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(0).normal(0, 3, (7, *small.shape))
    return list(np.clip(small + noise, 0, 255).astype(np.uint8))


@functools.cache
def _parts(crowded):
    jpegs = [cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes() for rgb in pictures(crowded)]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    return [head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs]


def definition(id, url, **rule):
    rule = {"metric": "count", "warning": CROWD, "hold_s": 0.5, "clear_s": 1} | rule
    return {"id": id, "url": url, "zones": [{"id": "all", "rules": [rule]}]}


class Hall(socketserver.ThreadingTCPServer):
    """`fault` is None, "closed" (it hangs up), "stalled" (it stays silent) or "missing" (404)."""

    daemon_threads = True

    def __init__(self, id):
        super().__init__(("127.0.0.1", 0), _Viewer)
        self.id = id
        self.url = f"http://127.0.0.1:{self.server_address[1]}/video"
        self.fault = None
        self.connections = 0
        self.closing = threading.Event()
        self.scenes = [(time.time(), False)]
        """Since when the hall was crowded or empty."""

    @property
    def crowded(self):
        return self.scenes[-1][1]

    def show(self, *, crowded):
        if crowded != self.crowded:
            self.scenes.append((time.time(), crowded))

    def was(self, crowded, since_s, until_s):
        """Whether it was so at some moment of that time."""
        scenes = list(self.scenes)
        ends_s = [start_s for start_s, _ in scenes[1:]] + [np.inf]
        return any(
            shown == crowded and start_s <= until_s and end_s >= since_s
            for (start_s, shown), end_s in zip(scenes, ends_s, strict=True)
        )

    def definition(self, **rule):
        return definition(self.id, self.url, **rule)


class _Viewer(socketserver.BaseRequestHandler):
    def handle(self):
        hall, connection = self.server, self.request
        hall.connections += 1
        with contextlib.suppress(OSError):
            connection.recv(65536)
            if hall.fault == "missing":
                connection.sendall(b"HTTP/1.1 404 Not Found\r\n\r\n")
                return
            kind = b"Content-Type: multipart/x-mixed-replace; boundary=frame"
            connection.sendall(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n" % kind)
            for index in itertools.count():
                if hall.fault is None:
                    parts = _parts(hall.crowded)
                    connection.sendall(parts[index % len(parts)])
                if hall.fault in ("closed", "missing") or hall.closing.wait(0.25):
                    return


@contextlib.contextmanager
def filming(id):
    _parts(True), _parts(False)
    with Hall(id) as hall:
        threading.Thread(target=hall.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield hall
        finally:
            hall.closing.set()
            hall.shutdown()
