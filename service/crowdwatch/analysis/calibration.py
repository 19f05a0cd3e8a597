"""How a camera sees the floor, as users state it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from crowdwatch.analysis.definition import Definition, ImagePoint, Point, at_least
from crowdwatch.analysis.pose import MAX_HEIGHT_M, MIN_CLEARANCE_M, Pose, fit_pose
from crowdwatch.errors import InputError

Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
Pixels = Annotated[int, Field(ge=1, le=100_000)]

USUAL_ASPECTS = (16 / 9, 4 / 3, 1.0, 9 / 16, 3 / 4, 32 / 9)


class FloorPoint(Definition):
    """A mark on the floor."""

    image: ImagePoint = Field(description="Where it is in the picture, from 0 to 1.")
    floor_m: tuple[Metres, Metres] = Field(
        description="Where it is on the floor. With X to the right, Y runs away from the camera."
    )


FloorPoints = Annotated[
    tuple[FloorPoint, ...],
    Field(max_length=50, fail_fast=True, json_schema_extra={"minItems": 4}),
    at_least(4, "floor points"),
]


class Calibration(Definition):
    """Either `camera_height_m`, `tilt_deg` and `hfov_deg`, or four or more `floor_points`."""

    camera_height_m: float | None = Field(
        None, gt=0, description="Above the floor. Floor points seen from overhead need it too."
    )
    tilt_deg: float | None = Field(
        None, ge=0, le=90, description="The angle below the horizon: 90 is straight down."
    )
    hfov_deg: float | None = Field(None, ge=2, le=160, description="The horizontal field of view.")
    floor_points: FloorPoints | None = Field(
        None, description="Marks of which no three lie on one line."
    )
    head_height_m: float = Field(
        1.7, ge=0.5, le=2.5, description="The height of people's heads above the floor."
    )
    image_size: tuple[Pixels, Pixels] | None = Field(
        None,
        description="The width and height of the picture that was calibrated; by default, of the "
        "first frame. Another aspect ratio voids the calibration.",
    )

    @model_validator(mode="after")
    def _describes_a_camera(self) -> Self:
        height_m, lowest_m = self.camera_height_m, self.head_height_m + MIN_CLEARANCE_M
        if height_m is not None and not lowest_m <= height_m <= MAX_HEIGHT_M:
            raise ValueError(
                f"camera_height_m must be in metres, above people's heads: "
                f"from {lowest_m:g} to {MAX_HEIGHT_M}"
            )
        if self.floor_points is None:
            needed = ("camera_height_m", "tilt_deg", "hfov_deg")
            if missing := [name for name in needed if getattr(self, name) is None]:
                raise ValueError(f"a calibration needs {' and '.join(missing)}, or floor_points")
            return self
        if self.tilt_deg is not None or self.hfov_deg is not None:
            raise ValueError("give either floor_points, or tilt_deg and hfov_deg, not both")
        # Until a frame shows its shape, refuse only what no usual picture could explain.
        size = self.image_size
        causes: list[str] = []
        for aspect in (size[0] / size[1],) if size else USUAL_ASPECTS:
            if isinstance(found := _solve(self, aspect), Pose):
                return self
            causes.append(found)
            if len(causes) == 2 and not all("contradict" in cause for cause in causes):
                break
        raise ValueError(next((cause for cause in causes if "contradict" not in cause), causes[0]))

    def pose(self, aspect: float) -> Pose:
        """The camera, for pictures of that width over height."""
        if isinstance(found := _solve(self, aspect), str):
            raise InputError(found)
        return found


@lru_cache(maxsize=16384)
def _solve(calibration: Calibration, aspect: float) -> Pose | str:
    """The pose or the reason that there is none, so that a failure is not fitted at each frame."""
    height_m, points = calibration.camera_height_m, calibration.floor_points
    if points is None:
        assert height_m and calibration.tilt_deg is not None and calibration.hfov_deg
        return Pose.from_angles(height_m, calibration.tilt_deg, calibration.hfov_deg, aspect)
    image_xy = np.array([point.image for point in points])
    floor_xy_m = np.array([point.floor_m for point in points])
    try:
        return fit_pose(image_xy, floor_xy_m, aspect, height_m, calibration.head_height_m)
    except InputError as error:
        return str(error)


def corners_to_floor_points(
    corners: Sequence[Point], sides_m: Sequence[float], diagonal_m: float | None = None
) -> tuple[FloorPoint, ...]:
    """Floor points from four corners A, B, C, D, clicked in either direction around a shape.

    `sides_m` is AB and BC for a rectangle. Any other shape needs AB, BC, CD and DA, and
    `diagonal_m` from A to C.
    """
    if len(corners) != 4 or len(sides_m) not in (2, 4) or min(sides_m) <= 0:
        raise InputError("give four corners, and the lengths in metres of two or four sides")
    ab, bc, cd, da = (*sides_m, *sides_m)[:4]
    if diagonal_m is None:
        if not (math.isclose(ab, cd, rel_tol=0.02) and math.isclose(bc, da, rel_tol=0.02)):
            raise InputError("the shape is not a rectangle: give the diagonal from A to C too")
        diagonal_m = math.hypot(ab, bc)
    c = _apex(ab, diagonal_m, bc)
    d = _apex(diagonal_m, da, cd) * c / abs(c)
    clicked = [complex(*corner) for corner in corners]
    turn = ((clicked[2] - clicked[0]).conjugate() * (clicked[3] - clicked[1])).imag
    side = 1 if turn < 0 else -1
    return tuple(
        FloorPoint(image=corner, floor_m=(round(at.real, 3), round(side * at.imag, 3) + 0.0))
        for corner, at in zip(corners, (0j, complex(ab), c, d), strict=True)
    )


def _apex(base: float, from_start: float, from_end: float) -> complex:
    """The third corner of a triangle whose base runs along the real axis from 0."""
    if not abs(from_start - from_end) < base < from_start + from_end:
        raise InputError("the distances contradict each other: they do not form a triangle")
    along = (base**2 + from_start**2 - from_end**2) / (2 * base)
    return complex(along, math.sqrt(max(from_start**2 - along**2, 0)))
