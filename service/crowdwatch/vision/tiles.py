"""Runs a large picture through an engine in overlapping tiles, so that memory stays bounded."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crowdwatch.vision.engine import Engine, Outputs
from crowdwatch.vision.points import STRIDE

MAX_SIDE_PX = 2048
_MAX_PIXELS = 1920 * 1200
_CORE_PX = 1344
_MARGIN_PX = 64
_GRID_PX = 32  # the network's coarsest stride: tiles on this grid see what the whole picture would


def fits(width: int, height: int) -> bool:
    """Whether a picture of this size is run in one piece."""
    return width * height <= _MAX_PIXELS and max(width, height) <= MAX_SIDE_PX


def run_tiled(engine: Engine, rgb: NDArray[np.uint8]) -> Outputs:
    """The maps of the whole picture, without a batch axis.

    Maps are joined, not points, so a head on a seam is found once.
    """
    height, width = rgb.shape[:2]
    shape = (math.ceil(height / STRIDE), math.ceil(width / STRIDE))
    joined: Outputs = []
    for rows, columns in itertools.product(_spans(height), _spans(width)):
        seen, kept, placed = zip(rows, columns, strict=True)
        maps = engine.run(np.ascontiguousarray(rgb[seen])[None])
        joined = joined or [np.empty((*part.shape[1:-2], *shape), np.float32) for part in maps]
        for whole, part in zip(joined, maps, strict=True):
            whole[..., *placed] = part[0][..., *kept]
    return joined


def _spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
    """For each tile along one side: its pixels, the cells to keep, and where those belong."""
    step = math.ceil(length / math.ceil(length / _CORE_PX) / _GRID_PX) * _GRID_PX
    for start in range(0, length, step):
        first = max(start - _MARGIN_PX, 0)
        yield (
            slice(first, start + step + _MARGIN_PX),
            slice((start - first) // STRIDE, (start - first + step) // STRIDE),
            slice(start // STRIDE, (start + step) // STRIDE),
        )
