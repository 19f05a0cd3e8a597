"""From a camera's frames to observations, for the worker and for `analyze`."""

from datetime import datetime

import numpy as np

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation
from crowdwatch.vision.detector import Detector
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.health import Health
from crowdwatch.vision.motion import head_flow
from crowdwatch.vision.video_frames import Frame


class Observer:
    """Give it one camera's frames in order. `clock` names the clock of their `time_s`."""

    def __init__(self, camera: Camera, detector: Detector, clock: str = "") -> None:
        self.camera = camera
        self.health = Health()
        self._detector, self._clock = detector, clock

    def observe(self, frame: Frame, time: datetime, heads: Heads | None = None) -> Observation:
        """Pass `heads` if they were already found, in a batch or on another thread."""
        if heads is None:
            heads = self._detector(frame.rgb)
        height, width = frame.rgb.shape[:2]
        xy = (heads.xy / (width, height)).astype(np.float32)
        status, detail = self.health.check(
            frame, xy, calibrated=self.camera.calibration is not None
        )
        if status != "ok":
            return Observation(time, frame.time_s, self._clock, status, detail, (width, height))
        return Observation(
            time,
            frame.time_s,
            self._clock,
            image_size=(width, height),
            heads=xy,
            min_head_px=self._detector.min_head_px(width, height),
            flow=head_flow(frame, heads.xy) if self.camera.needs_motion else None,
        )
