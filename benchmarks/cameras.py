"""1080p25 H.264 cameras held at 1 fps, beside the script that users write; and memory per camera.

    python -m benchmarks.cameras            # processor time per camera, about two minutes
    python -m benchmarks.cameras --search   # adds cameras until readings grow old, ten minutes

Both sides read the same mediamtx servers over RTSP, pinned to the same cores; the servers run on
the others. Ours is `crowdwatch worker` and its Redis. The script has a `cv2.VideoCapture` thread
per camera, which grabs every frame, converts one a second and runs our float ONNX file on it.
Needs Linux, and mediamtx and redis-server on PATH.
"""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import psutil

from benchmarks.timing import ratio
from crowdwatch.analysis.camera import Camera
from crowdwatch.store import Store
from crowdwatch.vision.detector import Detector
from crowdwatch.vision.model_file import FLOAT_MODEL
from crowdwatch.worker.sizing import CLIP_FPS, write_sample_clip
from tests.support.processes import running
from tests.support.redis import SECRET_KEY, RedisServer
from tests.support.rtsp import RtspServer
from tests.support.service import CROWDWATCH, environment

MAX_AGE_S = 2
SERVERS = 4


@contextlib.contextmanager
def pinned(cores):
    """Processes started inside inherit these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def script(urls, results):
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
    detector = Detector(FLOAT_MODEL, device="cpu", threads=1)

    def watch(camera, url):
        capture, grabbed, start_s = cv2.VideoCapture(url), 0, float("inf")
        while capture.grab():
            # When this frame came off the network, however long it has since waited in a buffer.
            start_s = min(start_s, time.time() - grabbed / CLIP_FPS)
            if grabbed % CLIP_FPS == 0:
                detector(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
                results.put((camera, start_s + grabbed / CLIP_FPS, time.time()))
            grabbed += 1

    for camera, url in enumerate(urls):
        threading.Thread(target=watch, args=(camera, url), daemon=True).start()
    threading.Event().wait()


@contextlib.contextmanager
def theirs(urls, cores):
    """Yields the processes, and a function that gives the new (camera, arrived_s, done_s)."""
    context = multiprocessing.get_context("spawn")
    results = context.SimpleQueue()
    process = context.Process(target=script, args=(urls, results))
    with pinned(cores):
        process.start()

    def collect():
        while not results.empty():
            yield results.get()

    try:
        yield [process.pid], collect
    finally:
        process.kill()
        process.join()


@contextlib.contextmanager
def ours(urls, cores):
    with contextlib.ExitStack() as stack:
        redis = RedisServer(stack.enter_context(tempfile.TemporaryDirectory()))
        variables = environment(redis_url=redis.url, secret_key=SECRET_KEY, device="cpu")
        with pinned(cores):
            redis.start()
            stack.callback(redis.kill)
            store = Store(redis.url, SECRET_KEY)
            store.open()
            store.apply_config(
                [Camera(id=f"c{n}", url=url, fps=1) for n, url in enumerate(urls)], []
            )
            command = running([*CROWDWATCH, "worker"], env=variables, stderr=subprocess.DEVNULL)
            worker = stack.enter_context(command)

        def collect():
            for arrival in (arrivals := store.observations.waiting(0)):
                if arrival.observation().status == "ok":
                    yield arrival.camera, arrival.seen_s, int(arrival.position.split("-")[0]) / 1000
            if arrivals:
                batch = store.db.batch()
                store.observations.consume(batch, arrivals, durably=False)
                batch.commit()

        yield [worker.pid, redis.process.pid], collect


@dataclass
class Trial:
    held: bool
    core_share: float
    """Of one core, per camera."""
    memory_mb: float


def trial(side, urls, cores, seconds):
    with side(urls, cores) as (pids, collect):
        processes, readings = [psutil.Process(pid) for pid in pids], defaultdict(list)

        def follow(duration_s):
            end_s = time.time() + duration_s
            while time.time() < end_s:
                time.sleep(0.25)
                for camera, arrived_s, done_s in collect():
                    readings[camera].append((arrived_s, done_s))
            return time.time(), sum(sum(each.cpu_times()[:2]) for each in processes)

        deadline_s = time.time() + 30 + 6 * len(urls)
        while len(readings) < len(urls) and time.time() < deadline_s:
            follow(0.25)
        start_s, busy_before_s = follow(2)
        end_s, busy_s = follow(seconds)
        memory_mb = sum(each.memory_info().rss for each in processes) / 1e6
    # A reading is at its oldest just before the next one takes its place.
    oldest_s = max(
        done_s - arrived_s
        for times in readings.values()
        for (arrived_s, _), (_, done_s) in pairwise([*times, (end_s, end_s)])
        if done_s > start_s
    )
    held = len(readings) == len(urls) and oldest_s < MAX_AGE_S
    # A side that falls behind is charged only for the readings that it gave.
    given = sum(done_s > start_s for times in readings.values() for _, done_s in times)
    camera_seconds = (end_s - start_s) * len(urls) if held else max(given, 1)
    return Trial(held, (busy_s - busy_before_s) / camera_seconds, memory_mb)


def most_held(holds, guess):
    count, step = max(1, guess), max(1, guess // 10)
    if holds(count):
        while holds(count + step):
            count += step
        return count
    while (count := count - step) > 0 and not holds(count):
        pass
    return max(count, 0)


def compare(urls, cores, options):
    sides = {"crowdwatch": ours, "script": theirs}
    shares, counts = defaultdict(list), defaultdict(list)
    for _ in range(options.rounds):
        for name, side in sides.items():
            shares[name].append(share := trial(side, urls(2), cores, 4).core_share)
            if options.search:
                guess = counts[name][-1] if counts[name] else int(0.9 * len(cores) / share)
                holds = lambda count, side=side: trial(side, urls(count), cores, 12).held  # noqa: E731
                counts[name].append(most_held(holds, guess))
    for name in sides:
        found = f", held {counts[name]}" if options.search else ""
        print(f"  {name:11}{statistics.median(shares[name]):6.1%} of a core per camera{found}")
    print(f"  cameras by processor time: {ratio(shares['script'], shares['crowdwatch'])}")
    if options.search and all(counts["script"]):
        print(f"  cameras held: {ratio(counts['crowdwatch'], counts['script'])}")


def main():
    every = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, default=max(1, len(every) // 2))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--keyframe-s", type=float, nargs="+", default=[1, 4])
    parser.add_argument("--search", action="store_true")
    options = parser.parse_args()
    cores, others = every[: options.cores], every[options.cores :] or every

    for keyframe_s in options.keyframe_s:
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            clip = write_sample_clip(folder / "clip.mp4", (1920, 1080), keyframe_s)
            stack.enter_context(pinned(others))
            servers = []
            for _ in range(SERVERS):
                # Real cameras do not send their keyframes at the same moment.
                time.sleep(1 / SERVERS - time.time() % (1 / SERVERS))
                servers.append(RtspServer(folder, {"clip": clip}, auth=None).start())
                stack.callback(servers[-1].kill)

            def urls(count, servers=servers):
                return [servers[n % SERVERS].url("clip") for n in range(count)]

            print(f"Keyframes {keyframe_s:g} s apart, on {len(cores)} of {len(every)} cores")
            compare(urls, cores, options)
            one, nine = (trial(ours, urls(count), cores, 4).memory_mb for count in (1, 9))
            print(
                f"  memory: {one:.0f} MB with one camera, {(nine - one) / 8:.0f} MB for each more"
            )


if __name__ == "__main__":
    main()
