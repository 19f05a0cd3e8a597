"""How many cameras this machine holds: a worker's whole job on a clip, as fast as it will go."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from pydantic import BaseModel

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import UnavailableError
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.simulator import SimulatedCamera
from crowdwatch.vision.source_decoder import Capture, LazyDecoder
from crowdwatch.vision.source_sampler import Sampler
from crowdwatch.vision.source_stream import SourceError
from crowdwatch.vision.video import open_file
from crowdwatch.worker.inference import Inference
from crowdwatch.worker.observer import Observer
from crowdwatch.worker.pictures import Pictures, small_jpeg

CLIP_FPS = 25
HEADROOM = 0.25
"""The share of the machine that is left for the network, Redis and busy moments."""


def write_sample_clip(path: Path, size: tuple[int, int], keyframe_s: float) -> Path:
    """A simulated crowd with sensor noise, coded as cameras do: H.264, 4 Mbit/s at 1080p."""
    (width, height), gop = size, max(1, round(keyframe_s * CLIP_FPS))
    scene, rng = SimulatedCamera(), np.random.default_rng(0)
    noise = rng.integers(0, 8, (height + 64, width, 1), np.uint8).repeat(3, axis=2)
    options = {"preset": "veryfast", "g": str(gop), "bf": "0", "sc_threshold": "0"}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", CLIP_FPS, options=options)
        codec = stream.codec_context
        codec.width, codec.height, codec.bit_rate = width, height, 2 * width * height
        for index in range(gop * max(1, 2 * CLIP_FPS // gop)):
            rgb = cv2.resize(scene.frame(20 + index / CLIP_FPS), size)
            grainy = np.asarray(cv2.add(rgb, noise[rng.integers(64) :][:height]), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grainy, "rgb24")))
        container.mux(stream.encode())
    return path


class Sizing(BaseModel):
    cameras: int
    """With `HEADROOM` left."""
    frames_per_s: float
    detector: str
    threads: int


class _Replay:
    """A camera whose next frame is always ready."""

    def __init__(self, stream: av.VideoStream, camera: Camera, inference: Inference) -> None:
        self.frames, self.served_s = 0, 0.0
        self.fault: str | None = None
        self._inference = inference
        self._decoder = LazyDecoder(stream, motion=camera.needs_motion)
        self._observer, self._pictures = Observer(camera, inference.detector), Pictures()
        self._sampler = Sampler(camera.fps)
        self._packets: Iterator[tuple[int, av.Packet[Any]]] = iter(())

    def play(self, packets: "list[av.Packet[Any]]") -> None:
        self._packets = enumerate(cycle(packets))
        self._inference.offer(self)

    def urgency(self, now_s: float) -> float:
        return now_s - self.served_s

    def take(self) -> Capture | None:
        self.served_s = time.monotonic()
        for index, packet in self._packets:
            wanted = self._sampler.picks(index / CLIP_FPS, packet.is_keyframe)
            self._decoder.push(packet, index / CLIP_FPS, wanted=wanted)
            if wanted:
                break
        try:
            return self._decoder.take()
        except SourceError as error:
            self.fail(str(error))
            return None

    def finish(self, capture: Capture, heads: Heads) -> None:
        seen = self._observer.observe(capture.frame, capture.time, heads)
        if self._pictures.due(seen, wanted=False):
            small_jpeg(capture.frame.rgb)
        self.frames += 1

    def fail(self, reason: str) -> None:
        self.fault = reason

    def charge(self, busy_s: float) -> None:
        self._inference.offer(self)


def measure(inference: Inference, clip: Path, camera: Camera, seconds: float) -> Sizing:
    """Runs `inference`, which has not been started, flat out for `seconds` after a warm-up."""
    detector = inference.detector
    with ExitStack() as stack:
        replays = []
        for _ in range(inference.threads * detector.batch_size):
            container = stack.enter_context(open_file(clip, inference.hwaccel))
            replays.append(_Replay(container.streams.video[0], camera, inference))
        packets = [packet for packet in container.demux(video=0) if packet.size]
        stack.enter_context(inference)
        for replay in replays:
            replay.play(packets)

        def frames_after(least: int) -> tuple[int, float]:
            while (frames := sum(replay.frames for replay in replays)) <= least:
                faults = (replay.fault for replay in replays)
                if trouble := inference.trouble() or next(filter(None, faults), None):
                    raise UnavailableError(f"the benchmark failed: {trouble}")
                time.sleep(0.01)
            return frames, time.perf_counter()

        first, start_s = frames_after(2 * len(replays))
        time.sleep(seconds)
        last, end_s = frames_after(first)
    rate = (last - first) / (end_s - start_s)
    return Sizing(
        cameras=int(rate * (1 - HEADROOM) / min(camera.fps, CLIP_FPS)),
        frames_per_s=round(rate, 1),
        detector=detector.description,
        threads=inference.threads,
    )
