"""Who stands near whom. Found once a frame, for hotspots, groups and pressure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from crowdwatch.analysis.pose import Array

Index = NDArray[np.intp]
Places = NDArray[np.complex128]

RADIUS_M = 1.0
LINK_M = 1.5
"""People this close are together."""
MAX_PER_M2 = 30
_FEW = 400
"""Up to this many people, a sweep from left to right costs less than building a tree."""


def tree_of(xy_m: Array) -> cKDTree:
    return cKDTree(xy_m, balanced_tree=False, compact_nodes=False)


def pairs_within(xy_m: Array, others_m: Array, reach_m: float) -> tuple[Index, Index]:
    """The indices of each pair, of one from `xy_m` and one from `others_m`, within reach."""
    if min(len(xy_m), len(others_m)) > _FEW or max(len(xy_m), len(others_m)) > 4 * _FEW:
        found = tree_of(xy_m).sparse_distance_matrix(
            tree_of(others_m), reach_m, output_type="ndarray"
        )
        return found["i"], found["j"]
    at, order = as_complex(xy_m), others_m[:, 0].argsort()
    others = as_complex(others_m)[order]
    first, second = _sweep(at, others, others.real.searchsorted(at.real - reach_m), reach_m)
    return first, order[second]


def _pairs_among(xy_m: Array, reach_m: float) -> tuple[Index, Index]:
    if len(xy_m) > _FEW:
        kept = _physically_possible(xy_m)
        pairs = tree_of(xy_m.take(kept, axis=0)).query_pairs(reach_m, output_type="ndarray")
        return kept[pairs[:, 0]], kept[pairs[:, 1]]
    order = xy_m[:, 0].argsort()
    at = as_complex(xy_m)[order]
    first, second = _sweep(at, at, np.arange(1, len(at) + 1), reach_m)
    return order[first], order[second]


def _sweep(at: Places, others: Places, starts: Index, reach_m: float) -> tuple[Index, Index]:
    """`others` is sorted by x, and each of `at` is tried with those from its start onwards."""
    ends = others.real.searchsorted(at.real + reach_m, "right")
    tries = ends - starts
    first = np.arange(len(at)).repeat(tries)
    second = np.arange(len(first)) + (ends - tries.cumsum()).repeat(tries)
    near = _no_longer(at[first] - others[second], reach_m)
    return first[near], second[near]


def _no_longer(steps: Places, length_m: float) -> Index:
    return (steps.real**2 + steps.imag**2 <= length_m**2).nonzero()[0]


@dataclass(frozen=True, eq=False)
class Neighbours:
    xy_m: Array
    linked: tuple[Index, Index]
    """Each pair within `LINK_M`."""
    close: tuple[Index, Index]
    """Each pair within `RADIUS_M`."""

    @classmethod
    def among(cls, xy_m: Array) -> "Neighbours":
        first, second = _pairs_among(xy_m, LINK_M)
        at = as_complex(xy_m)
        close = _no_longer(at[first] - at[second], RADIUS_M)
        return cls(xy_m, (first, second), (first[close], second[close]))

    def sum_within_radius(self, values: Array) -> Array:
        """For each person, the sum of `values` over everyone within the radius, self included."""
        first, second = self.close
        size = len(values)
        return (
            values
            + np.bincount(first, values[second], size)
            + np.bincount(second, values[first], size)
        )

    def clusters(self) -> Index:
        """For each person, the lowest index among those whom a chain of links reaches."""
        first, second = self.linked
        root = np.arange(len(self.xy_m))
        # Union-find on whole arrays: scipy's sparse graph costs more to build than this to run.
        while len(first):
            np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
            while (jumped := root[root[root]]).tobytes() != root.tobytes():
                root = jumped
            first, second = root[first], root[second]
            apart = (first != second).nonzero()[0]
            first, second = first[apart], second[apart]
        return root


def _physically_possible(xy_m: Array) -> Index:
    """Leaves out the surplus of any pile of heads, whose pairs would otherwise fill the memory."""
    if len(xy_m) <= 1000:
        return np.arange(len(xy_m))
    square = np.floor(xy_m[:, 0]) * 1e6 + np.floor(xy_m[:, 1])
    order = np.argsort(square)
    square = square[order]
    surplus = np.flatnonzero(square[MAX_PER_M2:] == square[:-MAX_PER_M2]) + MAX_PER_M2
    return np.delete(order, surplus)


def as_complex(xy: Array) -> Places:
    """(n, 2) -> (n,)."""
    return np.ascontiguousarray(xy).view(np.complex128)[:, 0]
