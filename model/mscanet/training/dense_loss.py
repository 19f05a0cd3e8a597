"""The shipped model's loss, which needs no matching.

The count head learns how many people each cell holds, by Poisson likelihood over blocks of several
sizes. The confidence branch learns a peak at each head, and the offset branch the way to it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from crowdwatch.vision.points import STRIDE
from mscanet.data.sample import Points
from mscanet.network.model import Maps

_BLOCK_WEIGHTS = {1: 0.5, 2: 0.5, 4: 1.0, 8: 1.0, 16: 1.5, 32: 1.5}  # by side, in cells
_PEAK_SIGMA_PX = 2.75
_OFFSET_SIGMA_PX = 4.0
_CONFIDENCE_WEIGHT = 1.0
_OFFSET_WEIGHT = 0.04
_NEARBY = np.stack(np.meshgrid(np.arange(-2, 4), np.arange(-2, 4)), axis=-1).reshape(-1, 2)
_FAR_PX = 100.0


def dense_targets(xy_px: Points, height: int, width: int) -> NDArray[np.float32]:
    """(3, height, width): people in each cell, then x and y from it to the nearest head."""
    limit = np.array([width - 1, height - 1])
    position = xy_px / STRIDE - 0.5
    cells = np.floor(position).astype(int)[:, None] + _NEARBY  # (heads, nearby, 2)
    # Each head is shared among the four cells around it, so that its place within one shows.
    shares = (1 - np.abs(position.clip(0, limit)[:, None] - cells)).clip(0).prod(axis=2)
    inside = ((cells >= 0) & (cells <= limit)).all(axis=2)
    offsets = ((position[:, None] - cells) * STRIDE)[inside]
    flat = (cells @ (1, width))[inside]
    targets = np.full((3, height * width), _FAR_PX, np.float32)
    targets[0] = np.bincount(flat, shares[inside], height * width)
    nearest_last = np.argsort(-np.square(offsets).sum(axis=1))
    targets[1:, flat[nearest_last]] = offsets[nearest_last].T
    return targets.reshape(3, height, width)


def dense_loss(maps: Maps, heads: Sequence[Points]) -> dict[str, Tensor]:
    """The terms of the loss for a batch, to be summed."""
    if maps.count_logits is None:
        raise ValueError("the dense loss needs network.count_head")
    _, height, width = maps.logits.shape
    stacked = np.stack([dense_targets(xy, height, width) for xy in heads])
    targets = torch.from_numpy(stacked).to(maps.logits.device)
    people, offsets = targets[:, :1], targets[:, 1:]
    expected = functional.softplus(maps.count_logits)[:, None]

    deviance = torch.zeros_like(expected[:, 0, 0, 0])
    for side, weight in _BLOCK_WEIGHTS.items():
        mean, truth = (
            functional.avg_pool2d(cells, side, ceil_mode=True, divisor_override=1)
            for cells in (expected, people)
        )
        terms = mean - truth + truth * ((truth + 1e-8).log() - (mean + 1e-8).log())
        deviance = deviance + weight * terms.sum(dim=(1, 2, 3))

    distance_squared = offsets.square().sum(dim=1)
    peaks, reach = (
        torch.exp((-distance_squared / (2 * sigma**2)).clamp(min=-30))
        for sigma in (_PEAK_SIGMA_PX, _OFFSET_SIGMA_PX)
    )
    confidence = functional.binary_cross_entropy_with_logits(maps.logits, peaks, reduction="none")
    misplacement = reach * (maps.offsets_px - offsets).abs().sum(dim=1)

    # Dense crops would drown sparse ones. Weighing by the prediction, not the label, adds no bias.
    balance = (expected.detach().sum(dim=(1, 2, 3)) + 15).rsqrt() / 10
    return {
        "count": (balance * deviance).mean(),
        "confidence": _CONFIDENCE_WEIGHT * (balance * confidence.sum(dim=(1, 2))).mean(),
        "offset": _OFFSET_WEIGHT * (balance * misplacement.sum(dim=(1, 2))).mean(),
    }
