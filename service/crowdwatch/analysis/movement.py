"""Speed, direction, pressure and dispersal, from the optical flow at the heads."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.hotspot import DISC_M2
from crowdwatch.analysis.neighbours import Neighbours
from crowdwatch.analysis.pose import Array

PRESSURE_MIN_DENSITY = 3.0
"""Below this, people who cross each other's paths are walkers, not turbulence."""
RUNNING_M_S = 2.0
SUDDEN = 1.8
"""A runner is also this many times faster than the zone's usual pace."""
USUAL_PACE_S = 20.0
STROLLING_M_S = 1.1
"""The usual pace starts no higher, since people may be running when they are first seen."""
MIN_HEADING_M_S = 0.2
_INSTANT_S = 0.01


@dataclass(frozen=True, eq=False)
class Motion:
    """How each person moves."""

    known: NDArray[np.bool_]
    speed_m_s: Array
    heading: Array
    """(n, 2): the way they go in the picture, as long as their speed."""
    pressure: Array

    @classmethod
    def of(
        cls,
        image_xy: Array,
        flow: NDArray[np.float32],
        neighbours: Neighbours,
        to_floor: Callable[[Array], Array],
        aspect: float,
    ) -> "Motion":
        known = np.isfinite(flow[:, 0] + flow[:, 1])
        drift = np.where(known[:, None], flow, 0).astype(np.float64)
        velocity = (to_floor(image_xy + drift * _INSTANT_S) - to_floor(image_xy)) / _INSTANT_S
        speed = np.hypot(*velocity.T)
        heading = drift * [aspect, 1]
        heading *= (speed / np.maximum(np.hypot(*heading.T), 1e-9))[:, None]

        # Helbing et al. 2007: local density times the local variance of velocity.
        total = neighbours.sum_within_radius
        measured = np.maximum(total(known.astype(np.float64)), 1)
        mean_square = (total(velocity[:, 0]) ** 2 + total(velocity[:, 1]) ** 2) / measured**2
        variance = np.maximum(total(speed**2) / measured - mean_square, 0)
        density = total(np.ones(len(speed))) / DISC_M2
        pressure = np.where(density >= PRESSURE_MIN_DENSITY, density * variance, np.nan)
        return cls(known, speed, heading, pressure)

    def figures(
        self, inside: NDArray[np.bool_], usual_m_s: float | None, elapsed_s: float
    ) -> tuple[dict[str, float], float | None]:
        """A zone's movement figures, and its new usual pace."""
        if not inside.any():
            return {"speed": 0, "pressure": 0, "dispersal": 0}, usual_m_s
        moving = inside & self.known
        if not moving.any():
            return {}, usual_m_s
        speeds = self.speed_m_s[moving]
        median = float(np.median(speeds))
        usual_m_s = min(median, STROLLING_M_S) if usual_m_s is None else usual_m_s
        pressures = self.pressure[moving & np.isfinite(self.pressure)]
        runners = np.count_nonzero(speeds >= max(RUNNING_M_S, SUDDEN * usual_m_s))
        # Flow is lost most often on those who run, so several runners stand for the untracked too.
        stand_for = min(np.count_nonzero(inside) / len(speeds), 2) if runners >= 3 else 1
        figures = {
            "speed": round(median, 2),
            "pressure": round(float(np.quantile(pressures, 0.9)), 4) if len(pressures) else 0,
            "dispersal": round(runners * stand_for),
        }
        right, down = self.heading[moving].mean(axis=0)
        if math.hypot(right, down) >= MIN_HEADING_M_S:
            figures["direction_deg"] = round(math.degrees(math.atan2(right, -down))) % 360
        return figures, usual_m_s + (median - usual_m_s) * min(1, elapsed_s / USUAL_PACE_S)
