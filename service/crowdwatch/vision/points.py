"""From a network's output maps to head points."""

import numpy as np
from numpy.typing import NDArray

from crowdwatch.errors import UnavailableError
from crowdwatch.vision.heads import Heads

Map = NDArray[np.float32]
_Cells = NDArray[np.intp]

STRIDE = 4
"""Pixels between the cells of an output map."""

_EMPTY_CELL = 1e-3


def pick_heads(
    scores: Map, offsets_px: Map, counts: Map | None = None, *, threshold: float
) -> Heads:
    """The heads in one picture's maps: `scores` and `counts` are (h, w), `offsets_px` (2, h, w).

    Without `counts`, each cell that scores over `threshold` is a head. With it, the cells under
    one peak of `scores` pool their counts. Pools that hold under `threshold` people are noise. The
    others share the rounded total by largest remainder, so that a large head that is spread over
    many cells gives one point, and a clump that the network cannot resolve gives several.
    """
    # A comparison with NaN is false, so a broken network would otherwise see an empty hall.
    if not all(part is None or np.isfinite(part).all() for part in (scores, offsets_px, counts)):
        raise UnavailableError("the model gave values that are not numbers")
    if counts is None:
        cells = np.flatnonzero(scores > threshold)
        confidence = scores.ravel()[cells]
    else:
        cells, confidence = _apportion(scores, counts, threshold)
    rows, columns = np.divmod(cells, scores.shape[1])
    xy = (np.stack([columns, rows], axis=1) + 0.5) * STRIDE + offsets_px[:, rows, columns].T
    return Heads(xy.astype(np.float32), confidence.astype(np.float32))


def _apportion(scores: Map, counts: Map, threshold: float) -> tuple[_Cells, Map]:
    cells = np.flatnonzero(counts > _EMPTY_CELL)
    peaks = _peak_above(scores, cells)
    pooled = np.bincount(peaks, counts.ravel()[cells])[peaks]
    kept = pooled > threshold
    cells, peaks, pooled = cells[kept], peaks[kept], pooled[kept]
    total = round(float(counts.ravel()[cells].sum()))
    # Within a pool, the best cell claims the first person, the next best the second, and so on.
    order = np.argsort(2.0 * peaks - scores.ravel()[cells])
    cells, peaks, pooled = cells[order], peaks[order], pooled[order]
    starts = np.flatnonzero(np.diff(peaks, prepend=-1))
    rank = np.arange(len(cells)) - np.repeat(starts, np.diff(starts, append=len(cells)))
    claims = pooled - rank
    open_claims = np.flatnonzero(claims > 0)
    chosen = open_claims[np.argsort(-claims[open_claims], kind="stable")[:total]]
    return cells[chosen], np.minimum(claims[chosen], 1).astype(np.float32)


def _peak_above(scores: Map, cells: _Cells) -> _Cells:
    """For each of `cells`, the position in `cells` of the peak that climbing `scores` leads to."""
    height, width = scores.shape
    padded = cells + 2 * (cells // width) + width + 3
    heights = np.full((height + 2) * (width + 2), -1, np.float32)
    heights[padded] = scores.ravel()[cells]
    steps = np.array([row * (width + 2) + column for row in (-1, 0, 1) for column in (-1, 0, 1)])
    position = np.empty(len(heights), np.intp)
    position[padded] = np.arange(len(cells))
    # argmax takes the first of equals, so the cells of a flat top all lead to one of them.
    parent: _Cells = position[padded + steps[heights[padded[:, None] + steps].argmax(axis=1)]]
    while not np.array_equal(grandparent := parent[parent], parent):
        parent = grandparent
    return parent
