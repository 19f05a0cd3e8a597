"""Workers on a real Redis, with real cameras. Some use a detector whose faults can be set."""

import contextlib
import re
import signal
import threading
import time
from collections import Counter, defaultdict
from itertools import cycle

import httpx
import numpy as np
import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading, ZoneReading
from crowdwatch.errors import UnavailableError
from crowdwatch.settings import Settings
from crowdwatch.vision import source_stream
from crowdwatch.vision.detector import Detector
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.images import decode_image
from crowdwatch.worker import Worker, inference
from crowdwatch.worker import loop as loop_module
from tests.support.processes import free_port, running, wait_for
from tests.support.redis import SECRET_KEY
from tests.support.rtsp import lively, mjpeg
from tests.support.service import CROWDWATCH, crowdwatch, environment


class Faulty:
    """Finds one head, after calling `fault`."""

    device, description, batch_size = "cpu", "a stand-in", 1

    def __init__(self, fault=lambda: None):
        self.fault = fault

    def min_head_px(self, width, height):
        return 0

    def batch(self, pictures):
        self.fault()
        return [Heads(np.float32([[160, 60]]), np.float32([1])) for _ in pictures]


@contextlib.contextmanager
def working(store, detector=None, **settings):
    worker = Worker(store, Settings(threads=1, **settings), detector or Faulty())
    stop = threading.Event()
    thread = threading.Thread(target=worker.run, args=(stop,))
    thread.start()
    try:
        yield worker
    finally:
        stop.set()
        thread.join()


def stream(store):
    """What has been published, by camera."""
    seen = defaultdict(list)
    for arrival in store.observations.waiting(0):
        seen[arrival.camera].append(arrival.observation())
    return seen


def expect(store, camera, status, worker=None):
    """Waits for an observation that is published from now on."""
    start = len(stream(store)[camera])

    def found():
        later = stream(store)[camera][start:]
        return next((o for o in later if o.status == status and worker in (None, o.clock)), None)

    return wait_for(found, 60, f"{camera} to be {status}")


@pytest.fixture
def add_camera(store, tcp_server):
    def add(id, frames=lambda: cycle(lively(50)), **fields):
        port = tcp_server(mjpeg(frames, period_s=0.05))
        return store.cameras.create(Camera(id=id, url=f"http://127.0.0.1:{port}/", **fields))

    return add


def test_heads_pictures_and_figures_reach_the_store(store):
    zone = {"id": "all", "rules": [{"metric": "dispersal", "warning": 0.5}]}
    store.cameras.create(Camera(id="demo", url="simulated://demo", zones=[zone]))
    with working(store, Detector(threads=1)) as worker:
        seen = wait_for(lambda: [o for o in stream(store)["demo"] if len(o.heads)], 60)[0]
        assert (seen.image_size, seen.flow.shape) == ((960, 540), seen.heads.shape)
        assert ((seen.heads >= 0) & (seen.heads < 1)).all()
        assert decode_image(store.frames.get("demo").jpeg).shape == (540, 960, 3)
        wait_for(lambda: [c for c in store.leases.workers()[0].cameras.values() if c.frames_total])
        assert worker.ready()
    assert store.leases.workers() == []


def test_dead_cameras_are_offline_and_hold_up_no_other(store, rtsp_server, tcp_server, clip):
    silent = tcp_server(lambda connection, done: done.wait())
    for index in range(20):
        store.cameras.create(Camera(id=f"dead-{index}", url=f"rtsp://127.0.0.1:{silent}/{index}"))
    server = rtsp_server({"gate": clip})
    store.cameras.create(Camera(**server.camera("gate")))
    with working(store):
        assert expect(store, "gate", "ok").heads.tolist() == [[0.5, 0.25]]
        assert "timed out" in expect(store, "dead-0", "offline").detail
        expect(store, "gate", "ok")
        server.kill()
        assert len(expect(store, "gate", "offline").heads) == 0


def test_a_camera_that_talks_but_sends_no_picture_is_reconnected(store, tcp_server, monkeypatch):
    monkeypatch.setattr(source_stream, "TIMEOUT_S", 1)

    def trickle(connection, done):
        mjpeg(lambda: lively(10))(connection, done)
        connection.sendall(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 9999\r\n\r\n")
        while not done.wait(0.1):
            connection.sendall(b"x")

    store.cameras.create(Camera(id="gate", url=f"http://127.0.0.1:{tcp_server(trickle)}/"))
    with working(store):
        expect(store, "gate", "offline")
        expect(store, "gate", "ok")


def test_changes_apply_live_and_a_deleted_camera_leaves_nothing(store, add_camera, tmp_path):
    camera = add_camera("gate")
    with working(store, media_dir=tmp_path):
        expect(store, "gate", "ok")
        store.cameras.update("gate", lambda _: Camera(id="gate", url="../outside.mp4"))
        assert "CROWDWATCH_MEDIA_DIR" in expect(store, "gate", "offline").detail
        store.cameras.update("gate", lambda _: camera)
        expect(store, "gate", "ok")
        wait_for(lambda: store.views.get("gate"))
        store.cameras.delete("gate")
        wait_for(lambda: not store.leases.table().tokens and not store.leases.workers()[0].cameras)
        wait_for(lambda: "camera-gate" not in [thread.name for thread in threading.enumerate()])
        assert (store.views.get("gate"), store.frames.get("gate")) == (None, None)


def test_a_camera_turned_between_two_workers_is_moved_until_confirmed(store, add_camera):
    turn_px = [0]
    add_camera("gate", lambda: (np.roll(rgb, turn_px[0], 1) for rgb in cycle(lively(50))), fps=5)
    with working(store):
        wait_for(lambda: store.views.get("gate"))
    turn_px[0] = 40
    with working(store):
        expect(store, "gate", "moved")
        wait_for(lambda: b'"moved":true' in store.views.get("gate"))
    start = len(stream(store)["gate"])
    with working(store):
        expect(store, "gate", "moved")
        assert "ok" not in {seen.status for seen in stream(store)["gate"][start:]}
        store.views.confirm("gate")
        expect(store, "gate", "ok")
        wait_for(lambda: b'"moved":false' in (store.views.get("gate") or b""))


@pytest.mark.parametrize("fault", ["hangs", "lost"])
def test_a_broken_detector_fails_the_check_and_its_cameras_move(
    store, add_camera, monkeypatch, fault
):
    monkeypatch.setattr(inference, "HUNG_S", 2)
    monkeypatch.setattr(loop_module, "_RETEST_S", 0.2)
    detector, mended = Faulty(), threading.Event()

    def lose():
        if not mended.is_set():
            raise UnavailableError("the GPU is lost")

    add_camera("gate")
    with working(store, detector) as broken:
        expect(store, "gate", "ok", broken.id)
        detector.fault = mended.wait if fault == "hangs" else lose
        wait_for(lambda: not broken.healthy())
        wait_for(lambda: fault in (store.leases.workers()[0].trouble or ""))
        with working(store) as other:
            expect(store, "gate", "ok", other.id)
            mended.set()
            wait_for(broken.healthy)
        expect(store, "gate", "ok", broken.id)


def test_overload_lowers_rates_evenly_and_favours_a_camera_near_its_threshold(store, add_camera):
    zone = {"id": "all", "rules": [{"metric": "count", "warning": 10}]}
    for id in ("a", "b", "c", "near"):
        add_camera(id, fps=20, zones=[zone])

    def frames():
        reading = Reading(camera="near", time=0, status="ok", zones={"all": ZoneReading(count=9)})
        batch = store.db.batch()
        store.readings.put(batch, reading, store.db.now_s())
        batch.commit()
        return Counter(arrival.camera for arrival in store.observations.waiting(0))

    with working(store, Faulty(lambda: time.sleep(0.08))):
        wait_for(lambda: len(frames()) == 4)
        before = frames()
        wait_for(lambda: (frames() - before).total() >= 45, 60)
        served, (report,) = frames() - before, store.leases.workers()
    calm = [served[id] for id in "abc"]
    assert max(calm) - min(calm) <= 2
    assert served["near"] > 1.5 * max(calm)
    assert report.load > 1
    assert all(camera.dropped_total and camera.fps < 20 for camera in report.cameras.values())


def test_a_worker_outlives_redis_and_keeps_its_connections(store, redis_server, add_camera):
    connections = []
    add_camera("gate", lambda: connections.append(1) or cycle(lively(50)))
    with working(store) as worker:
        expect(store, "gate", "ok")
        redis_server.kill()
        wait_for(lambda: not worker.ready())
        assert worker.healthy()
        redis_server.start()
        wait_for(worker.ready)
        expect(store, "gate", "ok")
    assert connections == [1]


def test_three_processes_share_cameras_through_a_pause_a_kill_and_a_stop(
    store, redis_url, clip, tmp_path
):
    processes = {}

    def holders():
        return store.leases.table().holders()

    with contextlib.ExitStack() as stack:
        ports, logs = [free_port() for _ in range(3)], [tmp_path / f"{n}.log" for n in range(3)]
        started = []
        for port, log in zip(ports, logs, strict=True):
            variables = environment(redis_url=redis_url, secret_key=SECRET_KEY, worker_port=port)
            output = stack.enter_context(log.open("w"))
            command = running([*CROWDWATCH, "worker"], env=variables, stderr=output)
            started.append(stack.enter_context(command))
        wait_for(lambda: len(store.leases.workers()) == 3, 200, "three workers")
        for port, log, process in zip(ports, logs, started, strict=True):
            processes[re.search(r"Worker (\S+) counts", log.read_text())[1]] = process
            assert httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=30).status_code == 200
        store.apply_config([Camera(id=f"c{n}", url=str(clip), fps=0.4) for n in range(9)], [])
        wait_for(lambda: set(holders().values()) == set(processes))
        paused, killed, last = sorted(processes)

        camera = next(camera for camera, worker in holders().items() if worker == paused)
        expect(store, camera, "ok", paused)
        processes[paused].send_signal(signal.SIGSTOP)
        processes[killed].kill()
        wait_for(lambda: set(holders().values()) == {last})
        expect(store, camera, "ok", last)

        before, start = store.leases.table(), len(store.observations.waiting(0))
        processes[paused].send_signal(signal.SIGCONT)
        wait_for(lambda: paused in holders().values())
        time.sleep(1)
        written = store.observations.waiting(0)[start:]
        kept = {c for c, token in store.leases.table().tokens.items() if before.tokens[c] == token}
        assert {a.observation().clock for a in written if a.camera in kept} <= {last}

        processes[last].terminate()
        assert processes[last].wait(30) == 0
        wait_for(lambda: set(holders().values()) == {paused})


def test_the_command_names_what_is_missing_or_wrong(store, redis_url):
    for settings in ({"redis_url": redis_url}, {"redis_url": redis_url, "secret_key": "x" * 32}):
        result = crowdwatch("worker", **settings)
        assert result.returncode == 1
        assert "CROWDWATCH_SECRET_KEY" in result.stderr.splitlines()[-1]
        assert "Traceback" not in result.stderr
