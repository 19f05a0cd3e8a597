"""Finds every head in a picture."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from crowdwatch.errors import InputError, UnavailableError
from crowdwatch.vision import tiles
from crowdwatch.vision.engine import CpuEngine, Engine
from crowdwatch.vision.engine_cuda import has_gpu, start_cuda
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.model_file import FLOAT_MODEL, INT8_MODEL
from crowdwatch.vision.points import pick_heads
from crowdwatch.vision.pyramid import find_at_best_size

Rgb = NDArray[np.uint8]

log = logging.getLogger(__name__)

_MAX_ENLARGEMENT = 3.0


class Detector:
    """`Detector()(rgb)` returns the heads in an RGB array. Any number of threads may call it.

    `model` is a file from `mscanet export`; without one the shipped model runs. `device="auto"`
    takes CUDA where it starts, and `device` then says which was taken. `threads` is how many cores
    one call may use: all of them by default.
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        *,
        device: Literal["auto", "cpu", "cuda"] = "auto",
        threads: int | None = None,
    ) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device must be auto, cpu or cuda, not {device!r}")
        if model is not None and not Path(model).is_file():
            raise InputError(f"there is no model file {model}")
        self._engine: Engine
        self.device: Literal["cpu", "cuda"] = "cpu"
        if device == "cuda" or (device == "auto" and has_gpu()):
            try:
                self._engine, self.device = start_cuda(Path(model or FLOAT_MODEL)), "cuda"
            except UnavailableError as error:
                if device == "cuda":
                    raise UnavailableError(f"CUDA was asked for, but {error}") from None
                log.warning("Using the CPU, although there is a GPU: %s", error)
        if self.device == "cpu":
            self._engine = CpuEngine(Path(model or INT8_MODEL), threads or usable_cores())
        self.info = self._engine.info

    @property
    def model_name(self) -> str:
        return self.info.name

    @property
    def description(self) -> str:
        """The model and what runs it, for people to read."""
        return f"{self.model_name} in {self._engine.description}"

    @property
    def batch_size(self) -> int:
        """How many pictures are worth passing to `batch` at once."""
        return self._engine.batch_size

    def min_head_px(self, width: int, height: int) -> float:
        """The size at which half of the heads are found, in a picture of this size."""
        enlarged = working_size(width, height, self.info.min_pixels)[0] / width
        # Past twice the size, enlarging brings out nothing more.
        return self.info.min_head_px / min(enlarged, 2)

    def __call__(self, rgb: Rgb) -> Heads:
        """The heads in a uint8 array of shape (height, width, 3)."""
        return self.batch([rgb])[0]

    def batch(self, pictures: Sequence[Rgb]) -> list[Heads]:
        """The heads in each picture. Those of one size share a run of the network."""
        by_size: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index, rgb in enumerate(pictures):
            _check(rgb)
            by_size[rgb.shape].append(index)
        found: dict[int, Heads] = {}
        most = self.batch_size
        for indices in by_size.values():
            for start in range(0, len(indices), most):
                chunk = indices[start : start + most]
                found.update(zip(chunk, self._detect([pictures[i] for i in chunk]), strict=True))
        return [found[index] for index in range(len(pictures))]

    def _detect(self, pictures: Sequence[Rgb]) -> list[Heads]:
        height, width = pictures[0].shape[:2]
        size = working_size(width, height, self.info.min_pixels)
        if size != (width, height):
            pictures = [enlarge(rgb, size) for rgb in pictures]
        if tiles.fits(*size):
            stack = np.stack(pictures) if len(pictures) > 1 else pictures[0][None]
            outputs = zip(*self._engine.run(np.ascontiguousarray(stack)), strict=True)
            found = [pick_heads(*maps, threshold=self.info.threshold) for maps in outputs]
        else:
            found = [find_at_best_size(self._engine, rgb) for rgb in pictures]
        scale, limit = np.divide((width, height), size), (width - 0.1, height - 0.1)
        return [Heads((h.xy * scale).clip(0, limit).astype(np.float32), h.scores) for h in found]


def usable_cores() -> int:
    """The cores that this process may use, within a container's limit."""
    return cv2.getNumberOfCPUs()


def working_size(width: int, height: int, min_pixels: int) -> tuple[int, int]:
    """The size at which a picture is shown to the network: small ones are enlarged."""
    factor = min(math.sqrt(min_pixels / (width * height)), _MAX_ENLARGEMENT)
    return (round(width * factor), round(height * factor)) if factor > 1.05 else (width, height)


def enlarge(rgb: Rgb, size: tuple[int, int]) -> Rgb:
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _check(rgb: object) -> None:
    wanted = "a picture must be a uint8 RGB array of shape (height, width, 3)"
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"{wanted}, not a {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"{wanted}, not {rgb.dtype} of shape {rgb.shape}")


class CountReply(BaseModel):
    """The people in one picture."""

    count: int = Field(description="The number of points.")
    width: int
    height: int
    points: list[tuple[float, float]] = Field(description="x and y, in upright pixels.")
    scores: list[float] = Field(description="Each point's confidence, from 0 to 1.")
    model: str


def count_reply(detector: Detector, rgb: Rgb) -> CountReply:
    """Count the people in `rgb`."""
    heads = detector(rgb)
    return CountReply(
        count=len(heads),
        width=rgb.shape[1],
        height=rgb.shape[0],
        points=heads.xy.astype(float).round(1).tolist(),
        scores=heads.scores.astype(float).round(3).tolist(),
        model=detector.model_name,
    )
