"""A pinhole camera above a flat floor: square pixels, centred lens.

Floor coordinates are metres, with Z up: seen from above, Y is a quarter turn left of X.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.errors import InputError

Array = NDArray[np.float64]

MAX_HEIGHT_M = 150
MIN_CLEARANCE_M = 0.3
CLICK_ERROR = 0.001
"""How far a careful click is off, in image widths."""
MAX_MISS = 0.015
"""How far a point may lie from where the fitted camera sees it, in image widths."""
MAX_DENSITY_DOUBT = 0.1


@dataclass(frozen=True, eq=False)
class Pose:
    rotation: Array
    """(3, 3), from floor axes to the camera's: right, down, forward."""
    position_m: Array
    focal: float
    """In image widths."""
    aspect: float
    error_m: float | None = None
    """The RMS distance between the stated floor points and where this pose puts them."""

    @classmethod
    def from_angles(
        cls, height_m: float, tilt_deg: float, hfov_deg: float, aspect: float
    ) -> "Pose":
        """The floor's origin is under the camera, with Y straight ahead."""
        sin, cos = math.sin(math.radians(tilt_deg)), math.cos(math.radians(tilt_deg))
        rotation = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        focal = 0.5 / math.tan(math.radians(hfov_deg) / 2)
        return cls(rotation, np.array([0.0, 0.0, height_m]), focal, aspect)

    @property
    def height_m(self) -> float:
        return float(self.position_m[2])

    @property
    def tilt_deg(self) -> float:
        return math.degrees(math.asin(min(1.0, -self.rotation[2, 2])))

    @property
    def hfov_deg(self) -> float:
        return math.degrees(2 * math.atan(0.5 / self.focal))

    @cached_property
    def _projection(self) -> Array:
        lens = np.array([[self.focal, 0, 0.5], [0, self.focal * self.aspect, 0.5], [0, 0, 1]])
        placement = np.column_stack([self.rotation, -self.rotation @ self.position_m])
        return np.asarray(lens @ placement, np.float64)

    def from_plane(self, z_m: float) -> Array:
        """(3, 3): takes (X, Y, 1) at height `z_m` to depth × (x, y, 1)."""
        p = self._projection
        return np.column_stack([p[:, 0], p[:, 1], p[:, 2] * z_m + p[:, 3]])

    def to_plane(self, z_m: float) -> Array:
        """(3, 3): takes (x, y, 1) to (X, Y, 1) / depth, at height `z_m`."""
        return np.asarray(np.linalg.inv(self.from_plane(z_m)), np.float64)


def homogeneous(homography: Array, xy: Array) -> Array:
    """(n, 2) -> (3, n): numpy is much faster along long rows than along short ones."""
    return np.asarray(homography[:, :2].dot(xy.T) + homography[:, 2:])


def transform(homography: Array, xy: Array) -> Array:
    """(n, 2) -> (n, 2)."""
    mapped = homogeneous(homography, xy)
    return np.ascontiguousarray((mapped[:2] / mapped[2]).T)


def fit_pose(
    image_xy: Array, floor_xy_m: Array, aspect: float, height_m: float | None, head_height_m: float
) -> Pose:
    """The camera that sees `floor_xy_m` at `image_xy`, both (n, 2); or why there is none."""
    from scipy.optimize import least_squares

    seen = (image_xy - 0.5) * [1, 1 / aspect]
    # Centred and scaled, so that survey coordinates and wrong units fit as well as any others.
    centre = floor_xy_m.mean(axis=0)
    unit_m = float(np.abs(floor_xy_m - centre).max()) or 1.0
    floor = (floor_xy_m - centre) / unit_m
    homography = _floor_homography(floor, seen)
    on_floor = np.column_stack([floor, np.zeros(len(floor))])

    def misses(guess: Array) -> Array:
        """`guess` is a rotation vector, the position and the log of the focal length."""
        rays = (on_floor - guess[3:6]) @ cv2.Rodrigues(guess[:3])[0].T
        miss = (np.exp(np.clip(guess[6], -5, 5)) * rays[:, :2] / rays[:, 2:] - seen).ravel()
        return np.append(miss, 0 if height_m is None else guess[5] * unit_m / height_m - 1)

    starts = [_decompose(homography, focal) for focal in np.geomspace(0.15, 12, 24)]
    start = min(starts, key=lambda guess: float(np.square(misses(guess)).sum()))
    fit = least_squares(misses, start, method="lm", max_nfev=400)
    if np.hypot(*fit.fun[:-1].reshape(-1, 2).T).max() > min(MAX_MISS, np.ptp(seen) / 20):
        raise InputError(
            f"the floor points contradict each other{' or camera_height_m' if height_m else ''}: "
            "no camera sees them so. Check each point and its distances, in metres"
        )

    position_m = fit.x[3:6] * unit_m + [*centre, 0]
    if height_m is None:
        information = fit.jac.T @ fit.jac + 1e-14 * np.eye(7)
        doubt = CLICK_ERROR * math.sqrt(abs(np.linalg.inv(information)[5, 5])) / abs(fit.x[5])
        _check_height(float(position_m[2]), doubt, head_height_m)
    rotation = np.asarray(cv2.Rodrigues(fit.x[:3])[0], np.float64)
    pose = Pose(rotation, position_m, math.exp(np.clip(fit.x[6], -5, 5)), aspect)
    if not 2 <= pose.hfov_deg <= 160:
        raise InputError(
            f"the floor points give an absurd field of view of {pose.hfov_deg:.0f}°: "
            "check that their units, and those of camera_height_m, are metres"
        )
    off_m = transform(pose.to_plane(0), image_xy) - floor_xy_m
    error_m = math.sqrt(np.square(off_m).sum(axis=1).mean())
    return Pose(rotation, position_m, pose.focal, aspect, round(error_m, 3))


def _floor_homography(floor: Array, seen: Array) -> Array:
    for points, where in ((floor, "on the floor"), (seen, "in the picture")):
        if _collinear_but_for_one(points):
            raise InputError(
                f"the floor points are collinear or repeated {where}: "
                "give four of which no three lie on one line"
            )
    found, _ = cv2.findHomography(floor, seen)
    if found is None or (floor @ found[2, :2] + found[2, 2] <= 0).any():
        raise InputError(
            "the floor points contradict each other: "
            "their order in the picture differs from their order on the floor"
        )
    # y runs down the picture, so a floor seen from above has a negative determinant.
    if np.linalg.det(found) > 0:
        raise InputError(
            "the floor points are mirrored, as if seen from below the floor: swap X and Y, or "
            "negate one. With X to the right, Y must run away from the camera"
        )
    return np.asarray(found, np.float64)


def _collinear_but_for_one(points: Array) -> bool:
    points = np.unique(points, axis=0)
    if len(points) < 4:
        return True
    others = (np.delete(points, index, axis=0) for index in range(len(points)))
    spreads = (np.linalg.svd(rest - rest.mean(axis=0), compute_uv=False) for rest in others)
    return any(across < 0.01 * along for along, across in spreads)


def _decompose(homography: Array, focal: float) -> Array:
    """The nearest pose with that focal length."""
    columns = homography / [[focal], [focal], [1]]
    x, y, shift = columns.T / np.linalg.norm(columns[:, :2], axis=0).mean()
    left, _, right = np.linalg.svd(np.column_stack([x, y, np.cross(x, y)]))
    rotation = left @ right
    return np.array([*cv2.Rodrigues(rotation)[0].ravel(), *-rotation.T @ shift, math.log(focal)])


def _check_height(height_m: float, doubt: float, head_height_m: float) -> None:
    """`doubt` is the height's relative standard error."""
    plausible = head_height_m + MIN_CLEARANCE_M <= height_m <= MAX_HEIGHT_M
    if doubt < 0.5 and not plausible:
        raise InputError(
            f"the floor points give an absurd camera height of {height_m:.3g} m: "
            "check that the units of floor_m are metres"
        )
    # Density goes with (H / (H - h))², so this is what the doubt in H does to it.
    if doubt >= 0.5 or 2 * doubt * head_height_m / (height_m - head_height_m) > MAX_DENSITY_DOUBT:
        raise InputError(
            "the floor points do not fix the camera's height, as happens from overhead or with "
            "points close together: add camera_height_m"
        )
