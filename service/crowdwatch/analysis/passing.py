"""Tells a stream of walkers from a crowd that stands or mills, from two frames of heads alone.

Every pairing of a head with an earlier one votes for the step between them. Chance pairings
scatter, and the true ones pile up: at zero for a standing crowd, at a walking step for a stream,
and nowhere for people who wander about.
"""

import math

import cv2
import numpy as np

from crowdwatch.analysis.neighbours import Index, as_complex, pairs_within
from crowdwatch.analysis.pose import Array

SLOWEST_M_S, FASTEST_M_S = 0.5, 2.4
STILL_M = 0.12
VOTERS = 100
MAX_INTERVAL_S = 1.6
AGREEMENT = (0.2, 0.6)
"""The shares of a cluster that take the same step, from no sign of a stream to certainty."""


def walking_axes(before_m: Array, xy_m: Array, cluster: Index, since_s: float) -> list[complex]:
    """For each cluster, the direction that its people walk in, as long as it is certain (0 to 1).

    The angle is doubled, so that the two directions of a corridor agree. `cluster` is sorted.
    """
    sizes = np.bincount(cluster)
    axes = [0j] * len(sizes)
    if since_s > MAX_INTERVAL_S:
        return axes
    asked = np.arange(len(cluster)) % (sizes // VOTERS + 1)[cluster] == 0
    xy_m, cluster = xy_m.compress(asked, axis=0), cluster[asked]
    sizes = np.bincount(cluster)
    still = np.bincount(pairs_within(xy_m, before_m, STILL_M)[0], minlength=len(xy_m)) > 0
    restless = np.bincount(cluster, ~still) > 0.4 * sizes
    if not np.count_nonzero(restless):
        return axes
    voting = restless[cluster]
    xy_m, ballot = xy_m[voting], (restless.cumsum() - 1)[cluster[voting]]
    reach_m, cell_m = FASTEST_M_S * since_s, 0.1 + 0.15 * since_s
    voter, earlier = pairs_within(xy_m, before_m, reach_m)
    step = (as_complex(xy_m)[voter] - as_complex(before_m)[earlier]) / cell_m

    half = math.ceil(reach_m / cell_m) + 1
    side = 2 * half
    column, row = (step.real + half).astype(np.intp), (step.imag + half).astype(np.intp)
    cells = (ballot[voter] * side + row) * side + column
    votes = np.bincount(cells, minlength=(ballot[-1] + 1) * side * side).reshape(-1, side * side)
    both_ways = (votes + votes[:, ::-1]).astype(np.float32).reshape(-1, side)
    # Each window of two by two cells is centred on a corner, so that one is centred on zero.
    windows = cv2.boxFilter(both_ways, -1, (2, 2), normalize=False).reshape(-1, side * side)
    by_chance = votes.sum(axis=1) * 8 * cell_m**2 / (math.pi * reach_m**2)
    at_rest = windows[:, half * side + half]
    # True pairings at zero are counted in both ways, and those of a stream in one.
    to_beat = np.maximum(by_chance + np.sqrt(by_chance), (at_rest + by_chance) / 2)
    # A tight crowd that mills has many chance pairings, but as many across any direction as along.
    across = np.zeros((len(windows), side, side), np.float32)
    across[:, 1:, 1:] = windows.reshape(-1, side, side)[:, 1:, :0:-1].transpose(0, 2, 1)
    across = across.reshape(windows.shape)
    lead = windows - np.maximum(to_beat[:, None], across + np.sqrt(across))
    offsets = np.arange(side) - half
    lead[:, (np.hypot(offsets, offsets[:, None]) * cell_m < SLOWEST_M_S * since_s).ravel()] = 0
    lead[:, half * side + half] = 0

    least, sure = AGREEMENT
    for index, size, cell, heads in zip(
        np.flatnonzero(restless).tolist(),
        sizes[restless].tolist(),
        lead.argmax(axis=1).tolist(),
        lead.max(axis=1).tolist(),
        strict=True,
    ):
        if heads > least * size:
            direction = complex(cell % side - half, cell // side - half)
            axes[index] = (
                min((heads / size - least) / (sure - least), 1) * (direction / abs(direction)) ** 2
            )
    return axes
