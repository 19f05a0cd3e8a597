"""`crowdwatch serve` with cameras that keep failing must not grow."""

import contextlib
import random
import time
from collections import Counter
from fnmatch import fnmatch
from statistics import median

import psutil
import pytest
import redis

from crowdwatch.store.alerts import MAX_ALERTS
from crowdwatch.store.observations import MAX_BACKLOG
from crowdwatch.store.outbox import LOG_LENGTH
from crowdwatch.store.own_redis import own_redis
from tests.faults.cable import cabled
from tests.faults.hall import definition, filming, pictures
from tests.support.rtsp import write_clip
from tests.support.service import serving

MB = 1e6
ALLOWED_GROWTH = {"memory": 10 * MB, "threads": 3, "descriptors": 5, "redis_rest": 0.1 * MB}

# What is meant to fill up, with the command that gives its length, and its cap. A stream is
# trimmed a hundred entries at a time.
RECORDS = {
    "cw:live:feed:*": ("XLEN", 3000 + 100),
    "cw:live:observations*": ("XLEN", MAX_BACKLOG + 100),
    "cw:history:*:frames": ("ZCARD", 1.1 * 24 * 60),
    "cw:history:*:summaries": ("ZCARD", 1.1 * 90 * 4),
    "cw:alerts": ("HLEN", MAX_ALERTS),
    "cw:alerts:all": ("ZCARD", MAX_ALERTS),
    "cw:webhook:*:log": ("ZCARD", LOG_LENGTH),
}
EVIDENCE = "cw:evidence:*"


def measure(process, client):
    sizes = Counter()
    for name in (key.decode() for key in client.scan_iter(count=1000)):
        kind = next((p for p in (*RECORDS, EVIDENCE) if fnmatch(name, p)), "redis_rest")
        sizes[kind] += client.memory_usage(name, samples=0) or 0
        if kind in RECORDS:
            command, cap = RECORDS[kind]
            assert client.execute_command(command, name) <= cap, name
        elif kind == EVIDENCE:  # It goes when its alert does.
            assert client.hexists("cw:alerts", name.split(":")[2]), name
    return {
        "memory": process.memory_info().rss,
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
        "redis": client.info("memory")["used_memory"],
        "alerts": client.hlen("cw:alerts"),
        **sizes,
    }


def use(api, camera_id):
    """What a control room does meanwhile."""
    for path in ("/count", "/metrics", "/alerts?state=open", f"/cameras/{camera_id}/history"):
        assert api.get(path).status_code == 200
    api.get(f"/cameras/{camera_id}/snapshot")
    with api.stream("GET", "/events") as events:
        assert events.status_code == 200


@pytest.mark.timeout(2400)
def test_flapping_cameras_leave_nothing_behind(tmp_path, rtsp_server, receiver, full_length):
    # The short run is still warming up, so it can catch only a gross leak.
    length_s, pace, slack = (1800, 1, 1) if full_length else (25, 0.25, 5)
    rng = random.Random(0)
    frames = [rgb for crowded in (False, True) for rgb in pictures(crowded) * 6]
    streamer = rtsp_server(
        {"hall": write_clip(tmp_path / "hall.mp4", frames, fps=7, gop=7)}, auth=None
    )
    with contextlib.ExitStack() as stack:
        halls = [stack.enter_context(filming(f"mjpeg-{n}")) for n in range(3)]
        cables = [stack.enter_context(cabled(streamer.port)) for _ in range(3)]
        served = stack.enter_context(serving(tmp_path, threads=1))
        cameras = [hall.definition() for hall in halls] + [
            definition(f"rtsp-{n}", f"rtsp://127.0.0.1:{cable.port}/hall")
            for n, cable in enumerate(cables)
        ]
        assert served.api.post("/webhooks", json={"url": receiver.url}).status_code == 201
        for camera in cameras:
            assert served.api.post("/cameras", json=camera | {"fps": 1}).status_code == 201
        process = psutil.Process(served.process.pid)
        redis_url = stack.enter_context(own_redis(served.data_dir, share=True))
        client = stack.enter_context(redis.Redis.from_url(redis_url))

        samples, flaps, started_s = [], 0, time.monotonic()
        while time.monotonic() - started_s < length_s or len(samples) < 8:
            for hall in halls:
                hall.show(crowded=rng.random() < 0.5)
                fault = rng.choice([None] * 4 + ["closed", "stalled", "missing"])
                flaps += bool(fault and not hall.fault)
                hall.fault = fault
            for cable in cables:
                change = rng.choice([cable.mend] * 4 + [cable.reset, cable.reset, cable.pull])
                flaps += change != cable.mend and cable.flowing.is_set() and not cable.refusing
                change()
            receiver.status = rng.choice([204, 204, 204, 500])
            use(served.api, rng.choice(cameras)["id"])
            time.sleep(rng.uniform(3, 9) * pace)
            samples.append(measure(process, client))
        receiver.status = 204
        cables[0].mend()
        receiver.wait_for("alert.resolved", 120, metric="count")
        assert served.api.get("/healthz").status_code == 200

    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    print(f"{flaps} flaps, {len(receiver.events)} events; medians of the 2nd and the last quarter:")
    growth = {}
    for name in samples[-1]:
        before, after = (median(sample.get(name, 0) for sample in part) for part in (early, late))
        growth[name] = after - before
        print(f"  {name}: {before:,.0f} -> {after:,.0f}")
    assert "Traceback" not in served.output
    assert not [name for name, most in ALLOWED_GROWTH.items() if growth[name] > most * slack]
