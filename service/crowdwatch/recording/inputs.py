"""Observations from a recorded video, or from another detector's points."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from crowdwatch.analysis.calibration import Pixels
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.definition import Point
from crowdwatch.analysis.observation import Observation
from crowdwatch.config.text import MAX_BYTES, decode_text
from crowdwatch.errors import InputError, explain
from crowdwatch.settings import Settings

if TYPE_CHECKING:
    from crowdwatch.vision.heads import Heads
    from crowdwatch.vision.video_frames import Frame

POINT_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_HEADS = 100_000
MAX_OUTSIDE = 0.1
"""Labels and detectors put a few heads just outside the picture."""
MAX_THREADS = 8


class Seen(NamedTuple):
    observation: Observation
    progress: float
    """From 0 to 1."""
    rgb: NDArray[np.uint8] | None = None


class _Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    time_s: float = Field(ge=0, le=1e10)
    image_size: tuple[Pixels, Pixels]
    heads: Annotated[list[Point], Field(max_length=MAX_HEADS, fail_fast=True)]

    @field_validator("heads")
    @classmethod
    def _in_picture(cls, heads: list[Point]) -> list[Point]:
        if heads and max(max(map(max, heads)) - 1, -min(map(min, heads))) > MAX_OUTSIDE:
            raise ValueError("coordinates run from 0 to 1: divide pixels by the width and height")
        return heads


def read_points(path: Path, start: datetime) -> Iterator[Seen]:
    """An observation for each line. The first bad line ends it, named by its number."""
    last_s, size, position = None, path.stat().st_size, 0
    with path.open("rb") as file:
        for number, data in enumerate(iter(partial(file.readline, MAX_BYTES + 1), b""), 1):
            where, position = f"{path}, line {number}", position + len(data)
            if not (text := decode_text(data, where).strip()):
                continue
            try:
                line = _Line.model_validate_json(text)
            except ValidationError as error:
                cause = explain(error).replace(" at line 1 column", " at column")
                if error.errors()[0]["type"] == "json_invalid":
                    cause += ". Each line must be one whole JSON object, and nothing else"
                raise InputError(f"{where}: {cause}") from None
            if last_s is not None and line.time_s < last_s:
                raise InputError(f"{where}: time_s goes back from {last_s:g} to {line.time_s:g}")
            last_s = line.time_s
            observation = Observation(
                start + timedelta(seconds=line.time_s),
                line.time_s,
                image_size=line.image_size,
                heads=np.array(line.heads, np.float32).reshape(-1, 2),
            )
            yield Seen(observation, position / max(size, position))
    if last_s is None:
        raise InputError(f"{path} is empty")


def read_video(path: Path, camera: Camera, start: datetime, settings: Settings) -> Iterator[Seen]:
    """An observation for each sampled frame. Frames are detected on several threads."""
    from crowdwatch.vision.detector import Detector, usable_cores
    from crowdwatch.vision.video import read_recording, recording_length_s
    from crowdwatch.worker.observer import Observer

    length_s = recording_length_s(path)
    cores = settings.threads or usable_cores()
    threads = min(cores, MAX_THREADS)
    detector = Detector(settings.model, device=settings.device, threads=cores // threads)
    observer = Observer(camera, detector)
    waiting: deque[tuple[Frame, Future[Heads]]] = deque()

    def finish(leave: int) -> Iterator[Seen]:
        while len(waiting) > leave:
            frame, heads = waiting.popleft()
            time = start + timedelta(seconds=frame.time_s)
            progress = min(frame.time_s / length_s, 1) if length_s else 0
            yield Seen(observer.observe(frame, time, heads.result()), progress, frame.rgb)

    with ThreadPoolExecutor(threads) as pool:
        try:
            for frame in read_recording(path, camera.fps, motion=camera.needs_motion):
                waiting.append((frame, pool.submit(detector, frame.rgb)))
                yield from finish(leave=threads)
        except InputError:
            yield from finish(leave=0)
            raise
        yield from finish(leave=0)
