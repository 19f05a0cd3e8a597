"""The paper's loss: one-to-one matching (Eq. 8), then Eqs. 9-11."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional

from mscanet.config import LossConfig
from mscanet.data.sample import Points
from mscanet.network.model import Maps, reference_points


def match(
    candidates_px: Points, scores: NDArray[np.float32], heads_px: Points, epsilon: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The pairs of least total weight under Eq. 8, as indices of heads and of their candidates."""
    weights = epsilon * cdist(heads_px, candidates_px) - scores  # (N, M)
    # A run that has diverged must reach its loss, where that is reported.
    heads, candidates = linear_sum_assignment(np.nan_to_num(weights, posinf=1e9))
    return heads, candidates


def matching_loss(maps: Maps, heads: Sequence[Points], config: LossConfig) -> dict[str, Tensor]:
    """The two terms of Eq. 11, to be summed. N and M count over the whole batch."""
    device = maps.logits.device
    _, height, width = maps.logits.shape
    logits = maps.logits.flatten(1)  # (batch, M)
    places = reference_points(height, width, device) + maps.offsets_px  # Eq. 7
    places = places.flatten(2).transpose(1, 2)  # (batch, M, 2)

    matched = np.zeros(logits.shape, bool)
    targets = np.zeros(places.shape, np.float32)
    candidates, scores = places.numpy(force=True), logits.sigmoid().numpy(force=True)
    for crop, xy_px in enumerate(heads):
        found, chosen = match(candidates[crop], scores[crop], xy_px, config.epsilon)
        matched[crop, chosen] = True
        targets[crop, chosen] = xy_px[found]
    positive = torch.from_numpy(matched).to(device)

    errors = (places - torch.from_numpy(targets).to(device))[positive]
    localisation = errors.square().sum() / max(len(errors), 1)  # Eq. 9
    hit, miss = functional.logsigmoid(logits), functional.logsigmoid(-logits)
    classification = -torch.where(positive, hit, config.gamma * miss).mean()  # Eq. 10
    return {"confidence": classification, "offset": config.alpha * localisation}
