"""1080p25 H.264 cameras held at 1 fps, beside the script that users write; and memory per camera.

    python -m benchmarks.cameras            # processor time per camera, about two minutes
    python -m benchmarks.cameras --search   # adds cameras until readings grow old, five minutes

Both sides read the same mediamtx servers over RTSP, pinned to the same cores; the servers run on
the others. Ours is `crowdwatch worker` and its Redis. The script has a `cv2.VideoCapture` thread
per camera, which grabs every frame, converts one a second and runs our float ONNX file on it.
Cameras are held while each gives a reading a second, and no reading gets 2 s old.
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
from functools import partial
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
from tests.support.processes import running, wait_for
from tests.support.redis import SECRET_KEY, RedisServer
from tests.support.rtsp import RtspServer
from tests.support.service import CROWDWATCH, environment

MAX_AGE_S = 2
MAX_PERIOD_S = 1.05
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


def script(cameras, results):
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

    while True:
        threading.Thread(target=watch, args=cameras.get(), daemon=True).start()


@contextlib.contextmanager
def theirs(cores):
    """Yields the processes, `add`, and a function for the new (camera, arrived_s, done_s)."""
    context = multiprocessing.get_context("spawn")
    cameras, results = context.SimpleQueue(), context.SimpleQueue()
    process = context.Process(target=script, args=(cameras, results))
    with pinned(cores):
        process.start()

    def add(urls, known):
        for camera in list(enumerate(urls))[known:]:
            cameras.put(camera)

    def collect():
        while not results.empty():
            yield results.get()

    try:
        yield [process.pid], add, collect
    finally:
        process.kill()
        process.join()


@contextlib.contextmanager
def ours(cores):
    with contextlib.ExitStack() as stack:
        redis = RedisServer(stack.enter_context(tempfile.TemporaryDirectory()))
        variables = environment(redis_url=redis.url, secret_key=SECRET_KEY, device="cpu")
        with pinned(cores):
            redis.start()
            stack.callback(redis.kill)
            store = Store(redis.url, SECRET_KEY)
            store.open()
            command = running([*CROWDWATCH, "worker"], env=variables, stderr=subprocess.DEVNULL)
            worker = stack.enter_context(command)

        def add(urls, known):
            for n, url in list(enumerate(urls))[known:]:
                store.cameras.create(Camera(id=f"c{n}", url=url, fps=1))

        def collect():
            if arrivals := store.observations.waiting(0):
                for each in arrivals:
                    if each.observation().status == "ok":
                        yield each.camera, each.seen_s, int(each.position.split("-")[0]) / 1000
                batch = store.db.batch()
                store.observations.consume(batch, arrivals, durably=False)
                batch.commit()

        yield [worker.pid, redis.process.pid], add, collect


@dataclass
class Trial:
    held: bool
    core_share: float
    """Of one core, per camera."""
    memory_mb: float


@contextlib.contextmanager
def trials(side, servers, cores):
    """Starts one side, and yields `trial(count, seconds)`, which first adds the missing cameras."""
    with side(cores) as (pids, add, collect):
        processes, readings, urls = [psutil.Process(pid) for pid in pids], defaultdict(list), []

        def follow(duration_s):
            time.sleep(duration_s)
            for camera, arrived_s, done_s in collect():
                readings[camera].append((arrived_s, done_s))
            return time.time(), sum(sum(each.cpu_times()[:2]) for each in processes)

        def trial(count, seconds):
            known = len(urls)
            urls.extend(servers[n % len(servers)].url("clip") for n in range(known, count))
            add(urls, known)
            wait_for(lambda: follow(0.2) and readings, 180, "the first reading")
            deadline_s = time.time() + 10 + 6 * (count - known)
            while len(readings) < count and time.time() < deadline_s:
                follow(0.25)
            # A new connection may start with a backlog, which is not held against its side.
            for _ in range(12):
                start_s, busy_before_s = follow(0.5)
                if all(times[-1][1] - times[-1][0] < 1 for times in readings.values()):
                    break
            end_s, busy_s = follow(seconds)
            held = len(readings) == count and holds(readings.values(), start_s, end_s)
            # A side that falls behind is charged only for the readings that it gave.
            given = sum(done_s > start_s for times in readings.values() for _, done_s in times)
            camera_seconds = (end_s - start_s) * count if held else max(given, 1)
            memory_mb = sum(each.memory_info().rss for each in processes) / 1e6
            return Trial(held, (busy_s - busy_before_s) / camera_seconds, memory_mb)

        yield trial


def holds(cameras, start_s, end_s):
    """Whether readings came at the full rate, and none was old when the next took its place."""
    ages_s, periods_s = [], []
    for times in cameras:
        ages_s.append(end_s - times[-1][0])
        for (arrived_s, _), (next_arrived_s, next_done_s) in pairwise(times):
            if next_done_s > start_s:
                ages_s.append(next_done_s - arrived_s)
                periods_s.append(next_arrived_s - arrived_s)
    return max(ages_s) < MAX_AGE_S and statistics.mean(periods_s) < MAX_PERIOD_S


def most_held(start, guess, seconds):
    """Adds cameras from `guess` until they are not held; begins lower if even those are not."""
    step = max(1, guess // 10)
    while guess > 0:
        with start() as trial:
            count = guess
            while trial(count, seconds).held:
                count += step
        if count > guess:
            return count - step
        guess -= step
    return 0


def compare(servers, cores, seconds, options):
    sides = {"crowdwatch": ours, "script": theirs}
    shares, counts = defaultdict(list), defaultdict(list)
    for _ in range(options.rounds):
        for name, side in sides.items():
            start = partial(trials, side, servers, cores)
            if not counts[name]:
                with start() as trial:
                    shares[name].append(trial(2, 4).core_share)
            if options.search:
                guess = counts[name][-1] if counts[name] else 0.85 * len(cores) / shares[name][0]
                counts[name].append(most_held(start, max(1, int(guess)), seconds))
    for name in sides:
        found = f", held {counts[name]}" if options.search else ""
        print(f"  {name:11}{statistics.median(shares[name]):6.1%} of a core per camera{found}")
    if not options.search:
        print(f"  cameras by processor time: {ratio(shares['script'], shares['crowdwatch'])}")
    elif all(counts["script"]):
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
                time.sleep((len(servers) / SERVERS - time.time()) % 1)
                servers.append(RtspServer(folder, {"clip": clip}, auth=None).start())
                stack.callback(servers[-1].kill)
            print(f"Keyframes {keyframe_s:g} s apart, on {len(cores)} of {len(every)} cores")
            compare(servers, cores, max(6, 2 * keyframe_s), options)
            if keyframe_s == max(options.keyframe_s) and not options.search:
                with trials(ours, servers, cores) as trial:
                    one, five = (trial(count, 4).memory_mb for count in (1, 5))
                print(
                    f"  memory: {one:.0f} MB with one camera, {(five - one) / 4:.0f} MB each more"
                )


if __name__ == "__main__":
    main()
