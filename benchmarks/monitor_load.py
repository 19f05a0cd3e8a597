"""Whether the monitor keeps up with many cameras, and how soon a frame becomes a webhook.

python -m benchmarks.monitor_load lag        points fed straight to Redis, with `crowdwatch api`
python -m benchmarks.monitor_load latency    video through `crowdwatch serve`, at half load
"""

import contextlib
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import psutil
import typer

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation
from crowdwatch.store import Store
from crowdwatch.store.own_redis import own_redis
from crowdwatch.store.receiver import Webhook
from crowdwatch.vision.simulator import SimulatedCamera
from tests.support.processes import wait_for
from tests.support.receiver import receiving
from tests.support.redis import SECRET_KEY
from tests.support.service import serving

app = typer.Typer(help=__doc__, add_completion=False)

POSE = {"camera_height_m": 12, "tilt_deg": 50, "hfov_deg": 80}


@contextlib.contextmanager
def service(command, processes=1):
    """The command's processes, on a Redis that is set up as `serve` sets up its own."""
    with tempfile.TemporaryDirectory() as name, own_redis(folder := Path(name)) as url:
        settings = {"redis_url": url, "secret_key": SECRET_KEY, "media_dir": folder}
        with contextlib.ExitStack() as stack:
            starts = (
                serving(folder / str(n), command=command, **settings) for n in range(processes)
            )
            yield list(map(stack.enter_context, starts)), Store(url, SECRET_KEY), folder


def spread_ms(seconds):
    median, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms (n={len(seconds)})"


def feed(store, ids, heads, seconds):
    """Each camera once a second, spread over the second. Its people shuffle about."""
    random = np.random.default_rng(0)
    crowds = random.uniform(0.05, 0.95, (len(ids), heads, 2)).astype(np.float32)
    start_s, sent, total = time.monotonic(), 0, seconds * len(ids)
    while sent < total:
        time.sleep(0.02)
        # All that is due, so that a slow feeder does not lighten the load.
        due, batch = min(int((time.monotonic() - start_s) * len(ids)), total), store.db.batch()
        for number in range(sent, due):
            index = number % len(ids)
            moved = crowds[index] + random.normal(0, 0.002, (heads, 2)).astype(np.float32)
            seen = Observation(
                datetime.now(UTC), start_s + number / len(ids), image_size=(1920, 1080), heads=moved
            )
            store.observations.add(batch, ids[index], seen)
        batch.commit()
        sent = due


def reply_s(served, path):
    start_s = time.perf_counter()
    served.api.get(path).raise_for_status()
    return time.perf_counter() - start_s


@app.command()
def lag(
    cameras: int = 1000, heads: int = 200, seconds: int = 40, calibrated: bool = True, apis: int = 1
):
    """Feed the cameras at 1 fps, while /metrics and /count are fetched every five seconds."""
    ids = [f"camera-{index}" for index in range(cameras)]
    zones = [{"id": "all", "rules": [{"metric": "count", "warning": 2 * heads}]}]
    fields = {"url": "rtsp://127.0.0.1:1/", "fps": 1, "zones": zones}
    fields |= {"calibration": POSE} if calibrated else {}
    with service("api", apis) as (started, store, _), ThreadPoolExecutor(2) as threads:
        store.cameras.save_all(Camera(id=id, **fields) for id in ids)
        redis = store.db.redis
        served = started[0]
        processes = {
            **{
                f"API and monitor {n}": psutil.Process(s.process.pid)
                for n, s in enumerate(started, 1)
            },
            "Redis": psutil.Process(redis.info()["process_id"]),
        }
        feed(store, ids, heads, 6)
        wait_for(lambda: not store.observations.backlog(), 120)
        cpu_s = {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
        before, written = store.counters.all(), redis.info()["aof_current_size"]
        feeding, lags_s = threads.submit(feed, store, ids, heads, seconds), []
        replies = {"/metrics": [], "/count": []}
        while not feeding.done():
            if len(lags_s) % 50 == 25:
                for path, found in replies.items():
                    found.append(threads.submit(reply_s, served, path))
            # The figure expires when the monitor has written nothing for ten seconds.
            lags_s.append(store.counters.all().get("monitor_lag_s", 10))
            time.sleep(0.1)
        feeding.result()
        totals, info, waiting = store.counters.all(), redis.info(), store.observations.backlog()
        done, skipped = (totals[k] - before[k] for k in ("observations", "observations_skipped"))
        print(f"{cameras} cameras at 1 fps with {heads} heads, for {seconds} s")
        print(f"analysed {done:.0f}, skipped {skipped:.0f}, still waiting {waiting}")
        for name, half in zip(("first", "second"), np.array_split(lags_s, 2), strict=True):
            print(f"lag in the {name} half: {spread_ms(half)}")
        for name, process in processes.items():
            used_s = sum(process.cpu_times()[:2]) - cpu_s[name]
            print(
                f"{name}: {used_s / done * 1000:.2f} ms of CPU an observation, "
                f"{process.memory_info().rss / 1e6:.0f} MB"
            )
        print(f"append-only file: {(info['aof_current_size'] - written) / seconds / 1e3:.0f} kB/s")
        for path, found in replies.items():
            print(f"GET {path}: {spread_ms([reply.result() for reply in found])}")


def write_clip(path):
    """A crowd that is there for one second and gone for the next."""
    camera = SimulatedCamera()
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=10, width=960, height=540, options={"g": "10"})
        for index in range(20):
            rgb = camera.frame(index / 10 + (40 if index >= 10 else 0))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(stream.encode())


@app.command()
def latency(seconds: int = 30):
    """Every second frame opens or resolves an alert: far more events than a site would see."""
    rule = {"metric": "count", "warning": 30, "hold_s": 0, "clear_s": 0}
    with service("serve") as (_, store, folder), receiving() as receiver:
        write_clip(folder / "clip.mp4")
        fields = {"url": str(folder / "clip.mp4"), "zones": [{"id": "all", "rules": [rule]}]}
        count, load = 2, 0.5
        for _ in range(3):
            count = max(1, round(count * 0.5 / load))
            ids = [f"camera-{index}" for index in range(count)]
            store.cameras.save_all(Camera(id=id, **fields) for id in ids)
            for id in store.cameras.all().keys() - ids:
                store.cameras.delete(id)
            time.sleep(10)
            load = wait_for(lambda: sum(worker.load for worker in store.leases.workers()))
        delays_s = []
        store.webhooks.create(Webhook(url=receiver.url))
        time.sleep(seconds)
        offset_s = time.time() - time.monotonic()
        for request in list(receiver.requests):
            # An event's timestamp is the time at which its frame arrived.
            arrived_s = datetime.fromisoformat(request.json["timestamp"]).timestamp()
            delays_s.append(request.time_s + offset_s - arrived_s)
        print(f"{count} cameras at 2 fps, a worker's load of {load:.2f}")
        print(f"from a frame's arrival to its webhook's receipt: {spread_ms(delays_s)}")


if __name__ == "__main__":
    app()
