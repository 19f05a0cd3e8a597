"""Finds the heads in a picture so large that near ones can be bigger than the network knows.

At full size it would miss those, and take the weave of a coat for a far crowd. So the picture is
also counted at a half, a quarter and so on. Each region keeps its full-size heads unless a smaller
size finds clearly more confident ones.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.vision import tiles
from crowdwatch.vision.engine import Engine
from crowdwatch.vision.heads import Heads
from crowdwatch.vision.points import STRIDE, pick_heads

_SMALLEST_PIXELS = 1_200_000
_REGION_PX = 256  # at the smallest size
_DOUBTFUL_SCORE = 0.28
_MARGIN = 1.7


def find_at_best_size(engine: Engine, rgb: NDArray[np.uint8]) -> Heads:
    """The heads in `rgb`, each region's from the size that suits it."""
    height, width = rgb.shape[:2]
    levels = [_find(engine, rgb, width, height)]
    while rgb.shape[0] * rgb.shape[1] > _SMALLEST_PIXELS:
        half = (rgb.shape[1] // 2, rgb.shape[0] // 2)
        rgb = np.asarray(cv2.resize(rgb, half, interpolation=cv2.INTER_AREA), np.uint8)
        levels.append(_find(engine, rgb, width, height))

    side = _REGION_PX << (len(levels) - 1)
    columns, rows = (max(round(length / side), 1) for length in (width, height))
    regions, evidence = [], []
    for level, (heads, certainty) in enumerate(levels):
        place = (heads.xy / (width, height)).clip(0, 0.9999) * (columns, rows)
        regions.append(place.astype(np.intp) @ (1, columns))
        total = np.bincount(regions[-1], certainty - _DOUBTFUL_SCORE, columns * rows)
        evidence.append(np.where(total > 0, total / _MARGIN**level, total))
    best = np.argmax(evidence, axis=0)
    kept = [(heads, best[regions[level]] == level) for level, (heads, _) in enumerate(levels)]
    return Heads(
        np.concatenate([heads.xy[keep] for heads, keep in kept]),
        np.concatenate([heads.scores[keep] for heads, keep in kept]),
    )


def _find(
    engine: Engine, rgb: NDArray[np.uint8], width: int, height: int
) -> tuple[Heads, NDArray[np.float32]]:
    """The heads in `rgb`, placed in a picture of this size, and the network's score at each."""
    maps = tiles.run_tiled(engine, rgb)
    heads = pick_heads(*maps, threshold=engine.info.threshold)
    columns, rows = (
        (heads.xy // STRIDE).astype(np.intp).clip(0, np.subtract(maps[0].shape[::-1], 1)).T
    )
    xy = heads.xy * np.divide((width, height), rgb.shape[1::-1])
    return Heads(xy.astype(np.float32), heads.scores), maps[0][rows, columns]
