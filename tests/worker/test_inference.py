import threading
import time
from types import SimpleNamespace

import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading, ZoneReading
from crowdwatch.errors import UnavailableError
from crowdwatch.worker import inference as inference_module
from crowdwatch.worker.attention import near_threshold
from crowdwatch.worker.inference import Inference
from tests.support.processes import wait_for


class Gate:
    """In a detector's place: it records each batch, and waits until it is open."""

    device = "cpu"

    def __init__(self, batch_size=1):
        self.batch_size, self.batches, self.open = batch_size, [], threading.Event()

    def batch(self, pictures):
        self.batches.append(pictures)
        assert self.open.wait(30)
        return pictures


class Cam:
    def __init__(self, name, urgency=0):
        self.take = lambda: SimpleNamespace(frame=SimpleNamespace(rgb=name))
        self.urgency = lambda now_s: urgency
        self.finish = self.fail = self.charge = lambda *_: None


def test_cameras_go_by_urgency_before_jobs_and_offers_do_not_pile_up():
    gate, calm = Gate(), Cam("calm", 1)
    with Inference(gate, threads=1) as inference:
        inference.offer(Cam("first"))
        wait_for(lambda: gate.batches)
        job = inference.submit(lambda: gate.batch(["job"]))
        for camera in (calm, calm, Cam("urgent", 5), calm):
            inference.offer(camera)
        gate.open.set()
        assert job.result(30) == ["job"]
    assert gate.batches == [["first"], ["urgent"], ["calm"], ["job"]]


def test_waiting_cameras_share_a_batch():
    gate = Gate(batch_size=4)
    with Inference(gate, threads=1) as inference:
        inference.offer(Cam("first"))
        wait_for(lambda: gate.batches)
        for index in range(6):
            inference.offer(Cam(index, -index))
        gate.open.set()
        wait_for(lambda: len(gate.batches) == 3)
    assert gate.batches[1:] == [[0, 1, 2, 3], [4, 5]]


def test_a_long_job_holds_up_no_camera_and_a_full_queue_refuses():
    gate, release = Gate(), threading.Event()
    gate.open.set()
    with Inference(gate, threads=1) as inference:
        wait_for(inference.submit(release.wait).running)
        waiting = [inference.submit(lambda n=n: n) for n in range(inference.max_queued)]
        with pytest.raises(UnavailableError, match="Too many"):
            inference.submit(int)
        inference.offer(Cam("live"))
        wait_for(lambda: gate.batches)
        assert not any(job.done() for job in waiting)
        assert waiting.pop().cancel()
        release.set()
        assert [job.result(30) for job in waiting] == list(range(len(waiting)))
        assert isinstance(inference.submit(lambda: 1 / 0).exception(30), ZeroDivisionError)


def test_a_job_that_gets_no_turn_is_refused(monkeypatch):
    monkeypatch.setattr(inference_module, "_JOB_WAIT_S", 0.05)
    gate = Gate()
    with Inference(gate, threads=1) as inference:
        inference.offer(Cam("live"))
        wait_for(lambda: gate.batches)
        job = inference.submit(int)
        time.sleep(0.1)
        gate.open.set()
        assert isinstance(job.exception(30), UnavailableError)


@pytest.mark.parametrize(("count", "near"), [(None, False), (7, False), (8, True), (30, True)])
def test_a_camera_is_urgent_from_three_quarters_of_a_threshold(count, near):
    zone = {"id": "hall", "rules": [{"metric": "count", "warning": 10, "critical": 20}]}
    camera = Camera(id="a", url="simulated://demo", zones=[zone])
    reading = Reading(camera="a", time=0, status="ok", zones={"hall": ZoneReading(count=count)})
    assert near_threshold(camera, reading) == near
