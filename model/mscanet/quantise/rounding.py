"""Rounds a convolution's filters so that its output changes as little as possible."""

import numpy as np
from numpy.typing import NDArray

from mscanet.quantise.calibration import Patches

_Floats = NDArray[np.float32]

_LIMIT = 64
"""Processors without VNNI add pairs of products in 16 bits. Up to this, those never overflow."""
_DEPTHWISE_LIMIT = 127  # its kernels are exact on every processor
_DAMPING = 0.01


def round_filters(weights: _Floats, patches: Patches) -> tuple[_Floats, _Floats, _Floats]:
    """Whole-number levels, each filter's step, and what to add to its bias for the mean error."""
    depthwise = weights.shape[1] == 1
    limit = _DEPTHWISE_LIMIT if depthwise else _LIMIT
    filters = weights.reshape(len(weights), -1)
    steps = np.maximum(np.abs(filters).max(axis=1), 1e-4) / limit
    levels = filters / steps[:, None]
    if depthwise:
        levels = levels.round()
    else:
        levels = _round_in_turn(levels, patches.reshape(len(patches), -1), limit)
    means = patches.mean(axis=0).reshape(-1, filters.shape[1])
    shift = ((filters - levels * steps[:, None]) * means).sum(axis=1)
    return levels.reshape(weights.shape), steps, shift


def _round_in_turn(levels: _Floats, inputs: _Floats, limit: int) -> _Floats:
    """GPTQ (Frantar et al., 2023): the weights not yet rounded make up for each rounding error."""
    covariance = np.cov(inputs, rowvar=False)
    covariance += (_DAMPING * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
    spread = np.linalg.cholesky(np.linalg.inv(covariance))
    columns = levels.T.copy()
    for index, column in enumerate(columns):
        rounded = column.round().clip(-limit, limit)
        error = (column - rounded) / spread[index, index]
        columns[index + 1 :] -= np.outer(spread[index + 1 :, index], error)
        columns[index] = rounded
    return columns.T
