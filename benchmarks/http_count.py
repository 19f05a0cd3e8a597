"""`POST /count` with eight clients, beside JPEG decoding and detection in a bare loop.

    python -m benchmarks.http_count [--rounds 5] [--pictures 96] [IMAGE]

Both sides use every core, one picture to a core. The clients share those cores with the server.
"""

import argparse
import http.client
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from benchmarks.timing import alternate, ratio
from crowdwatch.vision.detector import Detector, usable_cores
from crowdwatch.vision.images import decode_image, encode_jpeg
from crowdwatch.vision.simulator import SimulatedCamera

CLIENTS = 8
KEY = secrets.token_urlsafe()


@contextmanager
def serving() -> Iterator[int]:
    """The port of a `crowdwatch serve` with no cameras."""
    plain = {name: value for name, value in os.environ.items() if "CROWDWATCH_" not in name}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "crowdwatch", "serve", "--port", "0", "--data-dir", folder]
        environment = plain | {"CROWDWATCH_API_KEY": KEY}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as serve:
            try:
                yield int(re.search(r":(\d+)$", serve.stdout.readline())[1])
            finally:
                serve.terminate()


def ask(connection: http.client.HTTPConnection, path: str, body: bytes | None = None) -> None:
    connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {KEY}"})
    reply = connection.getresponse()
    text = reply.read()
    if reply.status != 200:
        raise RuntimeError(f"{path} answered {reply.status}: {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image", nargs="?", type=Path, help="by default, a drawn 1024x768 crowd")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pictures", type=int, default=96, help="in each turn")
    options = parser.parse_args()
    drawn = encode_jpeg(cv2.resize(SimulatedCamera().frame(30), (1024, 768)), 90)
    jpeg = options.image.read_bytes() if options.image else drawn
    detector, cores = Detector(threads=1), usable_cores()
    cv2.setNumThreads(1)
    health_s: list[float] = []

    def bare() -> None:
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(lambda _: detector(decode_image(jpeg)), range(options.pictures)))

    def client(tickets: Iterator[int]) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for _ in tickets:
                ask(connection, "/count", jpeg)

    def check_health(done: threading.Event) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while not done.wait(0.1):
                start = time.perf_counter()
                ask(connection, "/healthz")
                health_s.append(time.perf_counter() - start)

    def over_http() -> None:
        tickets, done = iter(range(options.pictures)), threading.Event()
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            checks = pool.submit(check_health, done)
            try:
                list(pool.map(client, [tickets] * CLIENTS))
            finally:
                done.set()
            checks.result()

    with serving() as port:
        seconds = alternate({"bare loop": bare, "POST /count": over_http}, options.rounds)
    print(f"{detector.description}, {cores} cores, {len(jpeg) / 1000:.0f} kB a picture")
    for name, turns_s in seconds.items():
        print(f"{name}: {options.pictures / statistics.median(turns_s):.1f} pictures a second")
    print(f"POST /count over the bare loop: {ratio(seconds['bare loop'], seconds['POST /count'])}")
    median_ms, worst_ms = 1000 * statistics.median(health_s), 1000 * max(health_s)
    print(f"/healthz meanwhile: median {median_ms:.1f} ms, worst {worst_ms:.0f} ms")


if __name__ == "__main__":
    main()
