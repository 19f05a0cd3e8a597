"""One camera that this worker holds: from its source to the store."""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation
from crowdwatch.errors import UnavailableError
from crowdwatch.store import Store
from crowdwatch.store.database import Fence
from crowdwatch.store.leases import CameraReport
from crowdwatch.store.registry import Entry
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.health import Health
from crowdwatch.vision.health_reference import Reference
from crowdwatch.vision.source import Source
from crowdwatch.vision.source_decoder import Capture
from crowdwatch.vision.source_stream import SILENT, SourceError
from crowdwatch.worker.inference import Inference
from crowdwatch.worker.observer import Observer
from crowdwatch.worker.pictures import Pictures, small_jpeg

_REPEAT_STATUS_S = 0.9
_GRACE_S = 4
"""A hand-over or one damaged frame is over by then, and the last reading is not yet stale."""
_SAVE_VIEW_S = 600
_RATE_WINDOW_S = 10
_URGENT_WEIGHT = 3
_MAX_ABANDONED = 2


def _connection(entry: Entry[Camera]) -> object:
    camera = entry.item
    address = camera.connect_url(), camera.verify_tls
    return entry.life, entry.origin, address, camera.fps, camera.needs_motion


class Watch:
    """The inference threads call `take` and `finish`; the worker's loop calls `tend`."""

    def __init__(
        self,
        entry: Entry[Camera],
        store: Store,
        inference: Inference,
        media_dir: Path | None,
        clock: str,
    ) -> None:
        self.lease: Fence | None = None
        """None while it may not write."""
        self.urgent = self.watched = self.frozen = False
        self.cost_s = 0.0
        """What one frame takes, smoothed."""
        self._entry, self._store, self._inference, self._clock = entry, store, inference, clock
        self._observer = Observer(entry.item, inference.detector, clock)
        self._pictures = Pictures()
        self._new_source = partial(
            Source,
            entry.item,
            self._offer,
            media_dir=media_dir,
            trusted=entry.origin == "config",
            hwaccel=inference.hwaccel,
        )
        self._source = self._new_source()
        self._abandoned: list[Source] = []
        self._lock = threading.Lock()
        self._report = CameraReport(target_fps=entry.item.fps)
        self._started_s = self._served_s = time.monotonic()
        self._published_s = -math.inf
        self._frames_s: deque[float] = deque(maxlen=30 * _RATE_WINDOW_S)
        self._waiting = False
        self._fault: tuple[str, float] | None = None
        self._epoch: bytes | None = None
        self._saved: tuple[Reference | None, float] = None, self._started_s

    @property
    def camera(self) -> Camera:
        return self._entry.item

    def start(self) -> None:
        self._source.start()

    def close(self) -> None:
        self.lease = None
        self._source.close()

    def adopt(self, entry: Entry[Camera]) -> bool:
        """Takes an edited camera, unless that needs a new connection."""
        if entry is not self._entry and _connection(entry) != _connection(self._entry):
            return False
        self._entry, self._observer.camera = entry, entry.item
        return True

    def tend(self, lease: Fence, view_epoch: bytes) -> None:
        """Keeps the stored view in step, and says why there are no frames."""
        if view_epoch != self._epoch:
            stored = self._store.views.get(self.camera.id)
            reference = Reference.load(stored, self.camera.url) if stored else None
            self._observer.health = Health(reference, frozen=self.frozen, live=True)
            self._epoch, self._saved = view_epoch, (reference, time.monotonic())
        self.lease = lease
        self._save_view(lease, view_epoch)
        self._replace_stuck_source()
        now_s = time.monotonic()
        trouble = self._source.trouble()
        if not trouble and (fault := self._fault) and now_s - fault[1] > _GRACE_S:
            trouble = "offline", fault[0]
        if not trouble or (trouble[0] == "connecting" and now_s - self._started_s < _GRACE_S):
            return
        if now_s - self._published_s > _REPEAT_STATUS_S:
            self._publish(Observation(datetime.now(UTC), now_s, self._clock, *trouble))

    def report(self) -> CameraReport:
        now_s = time.monotonic()
        span_s = max(_RATE_WINDOW_S, 3 / self.camera.fps)
        frames = sum(now_s - at_s < span_s for at_s in self._frames_s.copy())
        fps = frames / min(span_s, max(now_s - self._started_s, 1 / self.camera.fps))
        return self._report.model_copy(
            update={"fps": round(fps, 3), "reconnects_total": self._source.reconnects}
        )

    def demand(self) -> float:
        """How many threads it would keep busy at its full rate."""
        return 0 if self._source.trouble() else self.cost_s * self.camera.fps

    def urgency(self, now_s: float) -> float:
        """Under overload all cameras get the same rate, and the urgent ones a multiple of it."""
        return (now_s - self._served_s) * (_URGENT_WEIGHT if self.urgent else 1)

    def take(self) -> Capture | None:
        self._waiting, self._served_s = False, time.monotonic()
        try:
            return self._source.take() if self.lease else None
        except SourceError as error:
            self.fail(str(error))
            return None

    def finish(self, capture: Capture, heads: Heads) -> None:
        seen = self._observer.observe(capture.frame, capture.time, heads)
        self._fault, self.frozen = None, seen.status == "frozen"
        due = self._pictures.due(seen, wanted=self.urgent or self.watched)
        jpeg = small_jpeg(capture.frame.rgb) if due else None
        with suppress(UnavailableError):  # The worker's loop reports an outage.
            if self._publish(seen, jpeg):
                now_s, report = time.monotonic(), self._report
                self._frames_s.append(now_s)
                report.frames_total += 1
                report.latency_s = _smoothed(report.latency_s, now_s - seen.time_s)

    def fail(self, reason: str) -> None:
        self._fault = reason, self._fault[1] if self._fault else time.monotonic()

    def charge(self, busy_s: float) -> None:
        self._report.busy_s_total += busy_s
        self.cost_s = _smoothed(self.cost_s, busy_s)

    def _replace_stuck_source(self) -> None:
        """A thread cannot be stopped inside FFmpeg, so it is left to end with its connection."""
        self._abandoned = [source for source in self._abandoned if source.running()]
        if (old := self._source).stuck() and len(self._abandoned) < _MAX_ABANDONED:
            old.close()
            self._abandoned.append(old)
            self._source = new = self._new_source()
            new.reconnects, new.error = old.reconnects + 1, SourceError("timeout", SILENT)
            new.start()

    def _offer(self) -> None:
        self._report.dropped_total += self._waiting
        self._waiting = True
        self._inference.offer(self)

    def _publish(self, seen: Observation, jpeg: bytes | None = None) -> bool:
        with self._lock:
            lease = self.lease
            too_old = time.monotonic() - seen.time_s > self.camera.stale_after_s
            if lease is None or too_old or seen.time_s <= self._published_s:
                return False
            self._published_s = seen.time_s
            batch = self._store.db.batch(lease)
            if jpeg:
                self._store.frames.add(batch, self.camera.id, jpeg, seen)
            self._store.observations.add(batch, self.camera.id, seen)
            return batch.commit()

    def _save_view(self, lease: Fence, epoch: bytes) -> None:
        reference, (saved, saved_s) = self._observer.health.reference, self._saved
        if reference is None or reference is saved:
            return
        same = saved and saved.anchor is reference.anchor and saved.moved == reference.moved
        if same and time.monotonic() - saved_s < _SAVE_VIEW_S:
            return
        if self._store.views.put(self.camera.id, reference.dump(self.camera.url), epoch, lease):
            self._saved = reference, time.monotonic()


def _smoothed(mean: float, value: float) -> float:
    return 0.8 * mean + 0.2 * value if mean else value
