"""The threads that run the detector: live cameras first, then other jobs."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, Self, TypeVar

import cv2

from crowdwatch.errors import CrowdwatchError, UnavailableError
from crowdwatch.settings import Settings
from crowdwatch.vision.detector import Detector, usable_cores
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.source_decoder import Capture
from crowdwatch.vision.source_stream import nvdec

logger = logging.getLogger(__name__)
T = TypeVar("T")

HUNG_S = 20.0
_JOB_HUNG_S = 300.0
_JOB_WAIT_S = 20.0
_BUSY = "Too many pictures are waiting, and live cameras come first: try again shortly"


class Live(Protocol):
    """A camera, as the threads see it. One thread at a time works on it."""

    def urgency(self, now_s: float) -> float: ...
    def take(self) -> Capture | None: ...
    def finish(self, capture: Capture, heads: Heads) -> None: ...
    def fail(self, reason: str) -> None: ...
    def charge(self, busy_s: float) -> None: ...


class Inference:
    """Use it as a context manager. `threads` is how many detections run at once."""

    def __init__(self, detector: Detector, threads: int | None = None) -> None:
        self.detector = detector
        self.threads = threads or usable_cores()
        self.hwaccel = nvdec() if detector.device == "cuda" else None
        self.max_queued = max(16, 4 * self.threads)
        self.failure: str | None = None
        """Why the detector last failed on a camera's frame; the worker clears it."""
        self._changed = threading.Condition()
        self._ready: set[Live] = set()
        self._working: set[Live] = set()
        self._jobs: deque[tuple[Callable[[], Any], Future[Any], float]] = deque()
        self._live_since_s: dict[int, float] = {}
        self._job_since_s: dict[int, float] = {}
        self._closed = False
        # The extra thread serves cameras while large pictures hold all the others.
        self._pool = [
            threading.Thread(target=self._serve, args=(n,), name=f"inference-{n}", daemon=True)
            for n in range(self.threads + 1)
        ]

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """With its own detector, which uses one core a call."""
        return cls(Detector(settings.model, device=settings.device, threads=1), settings.threads)

    def __enter__(self) -> Self:
        # The threads already fill the cores; OpenCV's own pool would only fight them.
        cv2.setNumThreads(1)
        for thread in self._pool:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._refuse_waiting(math.inf)
            self._changed.notify_all()
        deadline_s = time.monotonic() + 3
        for thread in self._pool:
            thread.join(max(0, deadline_s - time.monotonic()))

    @property
    def queued(self) -> int:
        return len(self._jobs)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Runs `job` when no camera waits. Raises `UnavailableError` if the queue is full; the
        future holds that error if the cameras leave it no time."""
        future: Future[T] = Future()
        with self._changed:
            if self._closed or len(self._jobs) >= self.max_queued:
                raise UnavailableError(_BUSY)
            self._jobs.append((job, future, time.monotonic()))
            self._changed.notify()
        return future

    def offer(self, camera: Live) -> None:
        """Says that `camera` has a frame. Offers do not pile up: a newer frame takes its place."""
        with self._changed:
            self._ready.add(camera)
            self._changed.notify()

    def trouble(self) -> str | None:
        """Why nothing can be counted, or None."""
        now_s = time.monotonic()
        with self._changed:
            self._refuse_waiting(now_s - _JOB_WAIT_S)
            if any(now_s - since_s > HUNG_S for since_s in self._live_since_s.values()) or any(
                now_s - since_s > _JOB_HUNG_S for since_s in self._job_since_s.values()
            ):
                return "inference hangs"
        return self.failure

    def _refuse_waiting(self, before_s: float) -> None:
        while self._jobs and self._jobs[0][2] < before_s:
            if (future := self._jobs.popleft()[1]).set_running_or_notify_cancel():
                future.set_exception(UnavailableError(_BUSY))

    def _serve(self, me: int) -> None:
        while self._serve_once(me):
            pass

    def _serve_once(self, me: int) -> bool:
        with self._changed:
            while not (cameras := self._next_cameras()) and not self._has_room_for_job():
                if self._closed:
                    return False
                self._changed.wait()
            if not cameras:
                job, future, _ = self._jobs.popleft()
            (self._live_since_s if cameras else self._job_since_s)[me] = time.monotonic()
            if self._has_room_for_job() or self._ready - self._working:
                self._changed.notify()
        if cameras:
            self._watch(cameras)
        elif future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
        with self._changed:
            self._working.difference_update(cameras)
            (self._live_since_s if cameras else self._job_since_s).pop(me)
            self._refuse_waiting(time.monotonic() - _JOB_WAIT_S)
        return True

    def _has_room_for_job(self) -> bool:
        return bool(self._jobs) and len(self._live_since_s) + len(self._job_since_s) < self.threads

    def _next_cameras(self) -> list[Live]:
        idle = self.threads - len(self._live_since_s)
        if self._closed or not idle or not (waiting := self._ready - self._working):
            return []
        now_s = time.monotonic()
        size = min(self.detector.batch_size, math.ceil(len(waiting) / idle))
        cameras = sorted(waiting, key=lambda camera: -camera.urgency(now_s))[:size]
        self._ready.difference_update(cameras)
        self._working.update(cameras)
        return cameras

    def _watch(self, cameras: list[Live]) -> None:
        start_s = time.monotonic()
        try:
            taken = [(camera, capture) for camera in cameras if (capture := camera.take())]
            found = self.detector.batch([capture.frame.rgb for _, capture in taken])
            for (camera, capture), heads in zip(taken, found, strict=True):
                camera.finish(capture, heads)
        except Exception as error:
            if isinstance(error, UnavailableError):
                self.failure = str(error)
            elif not isinstance(error, CrowdwatchError):
                logger.exception("A frame could not be analysed")
            for camera in cameras:
                camera.fail("its frames cannot be analysed: see the worker's log")
        for camera in cameras:
            camera.charge((time.monotonic() - start_s) / len(cameras))
