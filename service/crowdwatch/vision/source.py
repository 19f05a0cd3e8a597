"""A live camera: a thread that stays connected, and the newest frame on demand."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from numpy.typing import NDArray

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Status
from crowdwatch.errors import InputError
from crowdwatch.settings import Settings
from crowdwatch.vision.simulator import SimulatedCamera
from crowdwatch.vision.source_decoder import Capture, LazyDecoder
from crowdwatch.vision.source_policy import check_source
from crowdwatch.vision.source_sampler import Lag, Sampler
from crowdwatch.vision.source_stream import (
    SILENT,
    Cause,
    SourceError,
    open_stream,
    patience_s,
    source_error,
)
from crowdwatch.vision.video import open_file
from crowdwatch.vision.video_frames import Frame

logger = logging.getLogger(__name__)

_KEYFRAME_WAIT_S = 20
_PROBE_S = 15
_STUCK_PATIENCES = 4
_LATE = "its pictures arrive late: lower its bit rate, or check the network and the worker's load"


def retry_after_s(cause: Cause, failures: int) -> float:
    """Cameras lock an account after a few wrong passwords, so those are tried rarely."""
    first_s, longest_s = (10, 300) if cause == "password" else (0.25, 4)
    return min(first_s * 2.0 ** min(failures, 10), longest_s) * random.uniform(1, 1.2)


class Source:
    """`on_frame` is called, on the source's thread, whenever `take` has something new."""

    def __init__(
        self,
        camera: Camera,
        on_frame: Callable[[], None],
        *,
        media_dir: Path | None = None,
        trusted: bool = False,
        hwaccel: HWAccel | None = None,
    ) -> None:
        self.reconnects = 0
        self.error: SourceError | None = None
        self._camera, self._on_frame, self._hwaccel = camera, on_frame, hwaccel
        self._locate = partial(check_source, camera, media_dir, trusted=trusted)
        self._sampler = Sampler(camera.fps)
        self._take: Callable[[], Capture | None] = lambda: None
        self._heard_s = time.monotonic()
        self._attempt_s = math.inf
        self._has_played = self._has_lagged = False
        self._failures = self._keyframes = 0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"camera-{camera.id}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Returns at once. The thread ends with its next packet or time-out."""
        self._closed.set()

    def running(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> Capture | None:
        """Decodes the newest sampled frame, once. Raises `SourceError` if it is damaged."""
        return self._take()

    def trouble(self) -> tuple[Status, str | None] | None:
        """Why no frames are coming, or None while they are."""
        if error := self.error:
            return "offline", str(error)
        if time.monotonic() - self._heard_s > patience_s(self._camera):
            return "offline", SILENT
        return None if self._has_played else ("connecting", None)

    def stuck(self) -> bool:
        """FFmpeg waits for ever on a peer that keeps talking but sends no picture."""
        silent_s = time.monotonic() - max(self._heard_s, self._attempt_s)
        return silent_s > _STUCK_PATIENCES * patience_s(self._camera)

    def _run(self) -> None:
        while not self._closed.is_set():
            self._attempt_s = time.monotonic()
            error, self._attempt_s = self._attempt(), math.inf
            if error is None:
                continue
            if self.error is None or self.error.cause != error.cause:
                logger.warning("Camera %s is offline: %s", self._camera.id, error)
            self.error, self._take = error, lambda: None
            if not self._closed.wait(retry_after_s(error.cause, self._failures)):
                self._failures += 1
                self.reconnects += 1
        self._take = lambda: None

    def _attempt(self) -> SourceError | None:
        """Plays until the source ends. The error is made anew, to leave its traceback behind."""
        try:
            if self._camera.source_kind == "simulated":
                self._simulate()
            elif path := self._locate():
                with open_file(path, self._hwaccel) as container:
                    self._play(container, self._paced(container))
            else:
                with open_stream(self._camera, self._hwaccel) as container:
                    self._play(container, container.demux(video=0))
        except av.FFmpegError as error:
            return source_error(error)
        except SourceError as error:
            return SourceError(error.cause, str(error))
        except InputError as error:
            return SourceError("path", str(error))
        except Exception as error:
            return SourceError("other", f"the stream cannot be read ({type(error).__name__})")
        return None

    def _play(self, container: InputContainer, packets: Iterator["av.Packet[Any]"]) -> None:
        """Returns to be opened again at once: a file at its end, a stream when it lags."""
        stream, motion = container.streams.video[0], self._camera.needs_motion
        decoder = LazyDecoder(stream, motion=motion, keyframes=self._keyframes)
        untimed = container.format.name == "mpjpeg"
        is_file = self._camera.source_kind == "file"
        usable_s, played, lag = time.monotonic(), False, Lag()
        for packet in packets:
            if self._closed.is_set() or not packet.size:
                break
            now_s = time.monotonic()
            if played and now_s - self._heard_s > patience_s(self._camera):
                # What waited in the network's buffers meanwhile would pass for new.
                raise SourceError("timeout", SILENT)
            self._heard_s = now_s
            if untimed:
                packet.pts = packet.dts = None  # FFmpeg assumes 25 frames a second.
            if packet.dts is not None and not is_file:
                lag.follow(now_s, packet.dts * float(stream.time_base or 0))
            if lag.lasts(now_s):
                return self._start_afresh(played)
            if not decoder.accepts(packet):
                if now_s - usable_s > _KEYFRAME_WAIT_S:
                    raise SourceError("format", "the stream sends no keyframes")
                continue
            wanted = not lag.late and self._sampler.picks(now_s, packet.is_keyframe)
            decoder.push(packet, now_s, wanted=wanted, late=lag.late)
            usable_s, played, self._keyframes = now_s, played or not lag.late, decoder.keyframes
            if wanted:
                self._offer(decoder.take)
        if self._closed.is_set() or (is_file and played):
            return None
        if is_file:
            raise SourceError("format", "the file holds no picture")
        raise SourceError("ended", "the stream ended or stalled")

    def _start_afresh(self, played: bool) -> None:
        """A new connection leaves the backlog behind. A camera that gave pictures stays `ok`."""
        if not played:
            raise SourceError("timeout", _LATE)
        self.reconnects += 1
        if not self._has_lagged:
            logger.warning("Camera %s is reconnected whenever %s", self._camera.id, _LATE)
        self._has_lagged = True

    def _paced(self, container: InputContainer) -> Iterator["av.Packet[Any]"]:
        """A file's packets, at the speed of a camera."""
        stream = container.streams.video[0]
        step_s = 1 / float(stream.guessed_rate or 25)
        due_s, last_s = time.monotonic(), None
        for packet in container.demux(stream):
            stamp_s = None if packet.dts is None else packet.dts * float(stream.time_base or 0)
            gap_s = step_s if stamp_s is None or last_s is None else stamp_s - last_s
            due_s += gap_s if 0 <= gap_s <= 3 else step_s
            due_s, last_s = max(due_s, time.monotonic() - 1), stamp_s
            if packet.size and not packet.is_corrupt:
                self._closed.wait(due_s - time.monotonic())
                yield packet

    def _simulate(self) -> None:
        scene, start_s = SimulatedCamera(), time.monotonic()

        def take() -> Capture:
            now_s, now = time.monotonic(), datetime.now(UTC)
            earlier = None
            if self._camera.needs_motion:
                earlier = Frame(scene.frame(now_s - start_s - 0.1), now_s - 0.1)
            return Capture(Frame(scene.frame(now_s - start_s), now_s, earlier), now)

        while not self._closed.is_set():
            self._heard_s = time.monotonic()
            self._offer(take)
            self._closed.wait(1 / self._camera.fps)

    def _offer(self, take: Callable[[], Capture | None]) -> None:
        if self.error:
            logger.info("Camera %s is back", self._camera.id)
        self._take, self._has_played, self.error, self._failures = take, True, None, 0
        self._on_frame()


@dataclass(frozen=True)
class Probe:
    """What a connection test found: a picture, or the cause of there being none."""

    message: str
    cause: Cause | None = None
    rgb: NDArray[np.uint8] | None = None

    @property
    def ok(self) -> bool:
        return self.rgb is not None


def probe(camera: Camera, settings: Settings, *, trusted: bool = False) -> Probe:
    """Connects once, as a worker would. Raises `InputError` only if the source is not allowed."""
    check_source(camera, settings.media_dir, trusted=trusted)
    ready = threading.Event()
    source = Source(camera, ready.set, media_dir=settings.media_dir, trusted=trusted)
    source.start()
    deadline_s = time.monotonic() + _PROBE_S
    try:
        while time.monotonic() < deadline_s:
            if error := source.error:
                return Probe(str(error), error.cause)
            if ready.wait(0.05) and (capture := source.take()):
                height, width = capture.frame.rgb.shape[:2]
                return Probe(f"connected: {width}×{height}", rgb=capture.frame.rgb)
            ready.clear()
    except SourceError as damage:
        return Probe(str(damage), damage.cause)
    finally:
        source.close()
    return Probe(f"the connection timed out: no picture came within {_PROBE_S} s", "timeout")
