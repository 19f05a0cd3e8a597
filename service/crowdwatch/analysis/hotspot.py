"""The densest metre of a zone."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from crowdwatch.analysis.neighbours import RADIUS_M, Neighbours, as_complex
from crowdwatch.analysis.pose import Array

DISC_M2 = math.pi * RADIUS_M**2
MIN_PATCH_M2 = 1.5
"""No patch counts as smaller, so that five friends in a corner or a sliver stay under 3.5/m²."""
_PAIRS_AT_ONCE = 100_000


class Border:
    """The edges of a region on the floor, with the region on their left."""

    def __init__(self, region: BaseGeometry) -> None:
        self.area_m2 = region.area
        rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(region)))
        corners = [as_complex(shapely.get_coordinates(ring)) for ring in rings]
        steps = np.concatenate([np.diff(ring) for ring in corners])
        real = np.abs(steps) > 1e-9
        self._starts = np.concatenate([ring[:-1] for ring in corners])[real]
        self._lengths = np.abs(steps[real])
        self._turns = np.conj(steps[real]) / self._lengths

    def disc_areas_m2(self, xy_m: Array) -> Array:
        """For points in the region, how much of the disc around each lies in the region."""
        areas = np.full(len(xy_m), DISC_M2)
        centres, chunk = as_complex(xy_m), _PAIRS_AT_ONCE // len(self._starts) + 1
        for first in range(0, len(xy_m), chunk):
            # In each edge's own frame, the edge runs along the real axis from 0 to its length.
            local = (centres[first : first + chunk, None] - self._starts) * self._turns
            point, edge = (np.abs(local.imag) < RADIUS_M).nonzero()
            if not len(point):
                continue
            local = local[point, edge]
            gap = local.imag + 1e-12
            half_chord = np.sqrt(np.abs(RADIUS_M**2 - gap * gap))
            low = np.minimum(np.maximum(-local.real, -half_chord), half_chord)
            high = np.minimum(np.maximum(self._lengths[edge] - local.real, -half_chord), half_chord)
            # An edge cuts off the sector that it spans, less the triangle in front of it.
            sector = RADIUS_M**2 * (np.arctan(high / gap) - np.arctan(low / gap))
            cut = np.bincount(point, (sector - gap * (high - low)) / 2)
            areas[first : first + len(cut)] -= cut
        return areas


def densest(
    neighbours: Neighbours, inside: NDArray[np.bool_], border: Border
) -> tuple[float, int | None]:
    """The highest density around anyone `inside`, and who that is. Only the zone itself counts."""
    members = inside.nonzero()[0]
    if not len(members):
        return 0.0, None
    counts = neighbours.sum_within_radius(inside.astype(np.float64))[members]
    could_win = counts >= counts[counts.argmax()] * MIN_PATCH_M2 / DISC_M2
    members, counts = members[could_win], counts[could_win]
    centres_m = neighbours.xy_m.take(members, axis=0)
    densities = counts / np.maximum(border.disc_areas_m2(centres_m), MIN_PATCH_M2)
    best = densities.argmax()
    mean = np.count_nonzero(inside) / max(border.area_m2, MIN_PATCH_M2)
    return max(float(densities[best]), float(mean)), int(members[best])
