"""Geometry for drawing: a calibration to check by eye, and a plan of the floor."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from crowdwatch.analysis.calibration import Calibration
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.definition import Point
from crowdwatch.analysis.layout import PICTURE, layout_of, onto_plane
from crowdwatch.analysis.pose import Array, Pose, transform
from crowdwatch.analysis.reading import Result
from crowdwatch.errors import InputError

MIN_GRID_CELL = 1 / 60
"""The grid ends where a metre is narrower than this share of the picture."""
MAX_GRID_LINES = 200

Ring = tuple[Point, ...]


class StandingFigure(Result):
    feet: Point
    head: Point


class CalibrationPreview(Result):
    """What a calibration implies. Points are in the picture, from 0 to 1."""

    camera_height_m: float
    tilt_deg: float
    hfov_deg: float
    error_m: float | None = Field(description="The RMS miss of the floor points, on the floor.")
    grid_step_m: int = Field(description="1, unless the floor is too far away to show metres.")
    grid: tuple[tuple[Point, Point], ...] = Field(description="Lines on the floor.")
    figures: tuple[StandingFigure, ...] = Field(description="People of `head_height_m`.")


class ZonePlan(Result):
    outline: tuple[Ring, ...]
    countable: tuple[Ring, ...] = Field(description="The part that densities come from.")
    area_m2: float | None
    coverage: float


class FloorPlan(Result):
    """The floor from above, in metres, with Y up the page. Fill rings by the even-odd rule."""

    camera: Point = Field(description="The point under the camera.")
    view: tuple[Ring, ...] = Field(description="The floor on which people can be counted.")
    zones: dict[str, ZonePlan]
    people: tuple[Point, ...]


def preview(calibration: Calibration, image_size: tuple[int, int]) -> CalibrationPreview:
    """A one-metre grid and standing figures, to draw over the camera's picture."""
    pose = calibration.pose(image_size[0] / image_size[1])
    step_m = 1
    while pose.focal * step_m / MIN_GRID_CELL < 2.5 * _nearest_depth_m(pose) and step_m < 1000:
        step_m *= 10
    max_depth_m = pose.focal * step_m / MIN_GRID_CELL
    floor = onto_plane(shapely.Polygon(PICTURE), pose.to_plane(0), max_depth_m)
    return CalibrationPreview(
        camera_height_m=round(pose.height_m, 2),
        tilt_deg=round(pose.tilt_deg, 1),
        hfov_deg=round(pose.hfov_deg, 1),
        error_m=pose.error_m,
        grid_step_m=step_m,
        grid=() if floor.is_empty else _grid(pose, floor, step_m),
        figures=_figures(pose, calibration.head_height_m, max_depth_m),
    )


def floor_plan(
    camera: Camera,
    image_size: tuple[int, int],
    heads: NDArray[np.float32] | None = None,
    min_head_px: float = 0,
) -> FloorPlan:
    """The camera's view, zones and people on the floor. `heads` is (n, 2), from 0 to 1."""
    layout = layout_of(camera, image_size, min_head_px)
    people = layout.locate(np.zeros((0, 2), np.float32) if heads is None else heads)
    if layout.pose is None or people.floor_xy_m is None:
        raise InputError(f"camera {camera.id} has no calibration, so it has no floor plan")
    return FloorPlan(
        camera=_points(layout.pose.position_m[None, :2], 2)[0],
        view=_rings(layout.view),
        zones={
            region.zone.id: ZonePlan(
                outline=_rings(region.countable if region.shape is None else region.shape),
                countable=_rings(region.countable),
                area_m2=region.area_m2 and round(region.area_m2, 2),
                coverage=region.coverage,
            )
            for region in layout.regions
        },
        people=_points(people.floor_xy_m[people.on_floor], 2),
    )


def _nearest_depth_m(pose: Pose) -> float:
    to_floor = pose.to_plane(0)
    return 1 / max(float((np.array(PICTURE) @ to_floor[2, :2] + to_floor[2, 2]).max()), 1e-6)


def _grid(pose: Pose, floor: BaseGeometry, step_m: int) -> tuple[tuple[Point, Point], ...]:
    def ticks(low: float, high: float) -> list[float]:
        every = range(math.ceil(low / step_m) * step_m, math.floor(high) + 1, step_m)
        surplus = max(len(every) - MAX_GRID_LINES, 0) // 2
        return list(every[surplus : surplus + MAX_GRID_LINES])

    left, near, right, far = floor.bounds
    lines = [((x, near), (x, far)) for x in ticks(left, right)]
    lines += [((left, y), (right, y)) for y in ticks(near, far)]
    seen = (shapely.LineString(line) & floor for line in lines)
    ends = (
        _points(transform(pose.from_plane(0), shapely.get_coordinates(line)), 4)
        for line in seen
        if line.length > 0
    )
    return tuple((points[0], points[-1]) for points in ends)


def _figures(pose: Pose, height_m: float, max_depth_m: float) -> tuple[StandingFigure, ...]:
    to_floor = pose.to_plane(0)
    feet = np.array([(x, y) for y in (0.35, 0.6, 0.9) for x in (0.2, 0.5, 0.8)])
    feet = feet[feet @ to_floor[2, :2] + to_floor[2, 2] >= 1 / max_depth_m]
    heads = transform(pose.from_plane(height_m), transform(to_floor, feet))
    return tuple(
        StandingFigure(feet=foot, head=head)
        for foot, head in zip(_points(feet, 4), _points(heads, 4), strict=True)
        if min(head) >= 0 and max(head) <= 1
    )


def _rings(shape: BaseGeometry | None) -> tuple[Ring, ...]:
    rings = shapely.get_rings(shapely.get_parts(shape))
    return tuple(_points(shapely.get_coordinates(ring)[:-1], 2) for ring in rings)


def _points(xy: Array, decimals: int) -> Ring:
    return tuple((x, y) for x, y in (xy.round(decimals) + 0.0).tolist())
