"""Who stands near whom. Found once a frame, for hotspots, groups and pressure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from crowdwatch.analysis.pose import Array

Index = NDArray[np.intp]

RADIUS_M = 1.0
LINK_M = 1.5
"""People this close are together."""
MAX_PER_M2 = 30


def tree_of(xy_m: Array) -> cKDTree:
    return cKDTree(xy_m, balanced_tree=False, compact_nodes=False)


@dataclass(frozen=True, eq=False)
class Neighbours:
    xy_m: Array
    linked: tuple[Index, Index]
    """Each pair within `LINK_M`."""
    close: tuple[Index, Index]
    """Each pair within `RADIUS_M`."""

    @classmethod
    def among(cls, xy_m: Array) -> "Neighbours":
        kept = _physically_possible(xy_m)
        pairs = tree_of(xy_m.take(kept, axis=0)).query_pairs(LINK_M, output_type="ndarray")
        first, second = kept[pairs[:, 0]], kept[pairs[:, 1]]
        at = as_complex(xy_m)
        apart = at[first] - at[second]
        close = (apart.real**2 + apart.imag**2 <= RADIUS_M**2).nonzero()[0]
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
            while ((jumped := root[root[root]]) != root).any():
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


def as_complex(xy: Array) -> NDArray[np.complex128]:
    """(n, 2) -> (n,)."""
    return np.ascontiguousarray(xy).view(np.complex128)[:, 0]
