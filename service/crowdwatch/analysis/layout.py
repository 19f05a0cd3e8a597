"""Where a camera's zones lie, and which part of each it can count. Worked out once and cached."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from crowdwatch.analysis.calibration import Calibration
from crowdwatch.analysis.camera import Camera, Zone
from crowdwatch.analysis.definition import Point
from crowdwatch.analysis.hotspot import Border
from crowdwatch.analysis.pose import Array, Pose, homogeneous, transform

Mask = NDArray[np.bool_]
Outline = tuple[Point, ...]

HEAD_M = 0.2
HORIZON_HEAD_PX = 0.5
"""The floor ends where a head is this small, which keeps a view of the horizon finite."""
MIN_AREA_M2 = 0.05
AREA_TOLERANCE = 0.15
PICTURE: Outline = ((0, 0), (1, 0), (1, 1), (0, 1))
# Every head is tested a hair's breadth away, so that one on a shared border falls on one side.
_NUDGE = np.array([1.0, 0.618034]) * 1e-7


@dataclass(frozen=True, eq=False)
class Region:
    """A zone as the camera sees it."""

    zone: Zone
    shape: BaseGeometry | None
    """On the floor if calibrated, else in the picture; None for the whole view."""
    coverage: float
    area_m2: float | None
    countable: BaseGeometry | None = None
    border: Border | None = None


@dataclass(frozen=True, eq=False)
class People:
    """The heads outside the masks."""

    index: NDArray[np.intp]
    """Their places among the observation's heads."""
    image_xy: Array
    floor_xy_m: Array | None = None
    on_floor: Mask | None = None
    """False for a head at or above the horizon, whose `floor_xy_m` means nothing."""
    near: Mask | None = None

    def inside(self, region: Region) -> Mask:
        if region.shape is None:
            return np.ones(len(self.index), bool)
        if self.floor_xy_m is None or self.on_floor is None:
            return _contains(region.shape, self.image_xy)
        return _contains(region.shape, self.floor_xy_m) & self.on_floor


@dataclass(frozen=True, eq=False)
class Layout:
    regions: tuple[Region, ...]
    masks: BaseGeometry | None
    pose: Pose | None = None
    heads_to_floor: Array | None = None
    reach_m: float = np.inf
    """The depth at which a head becomes too small to find."""
    horizon_m: float = np.inf
    view: BaseGeometry | None = None
    """The floor on which people can be counted."""
    doubt: str | None = None
    """Where the calibration and a stated area contradict each other."""

    def locate(self, heads: NDArray[np.float32]) -> People:
        image_xy = np.minimum(np.maximum(heads.reshape(-1, 2) + _NUDGE, 1e-8), 1 - 1e-8)
        index = np.arange(len(image_xy))
        if self.masks is not None:
            index = index[~_contains(self.masks, image_xy)]
            image_xy = image_xy[index]
        if self.heads_to_floor is None:
            return People(index, image_xy)
        mapped = homogeneous(self.heads_to_floor, image_xy)
        inverse_depth = mapped[2]
        floor_xy_m = (mapped[:2] / np.maximum(inverse_depth, 1 / self.horizon_m)).T
        on_floor, near = inverse_depth >= 1 / self.horizon_m, inverse_depth >= 1 / self.reach_m
        return People(index, image_xy, floor_xy_m, on_floor, near)


def layout_of(camera: Camera, image_size: tuple[int, int], min_head_px: float = 0) -> Layout:
    """Raises InputError if the calibration does not fit a picture of that shape."""
    if camera.calibration is None:
        return picture_layout(camera.effective_zones, camera.masks)
    width, height = image_size
    return _floor_layout(
        camera.effective_zones, camera.masks, camera.calibration, width, height, min_head_px
    )


@lru_cache(maxsize=16384)
def picture_layout(zones: tuple[Zone, ...], masks: tuple[Outline, ...]) -> Layout:
    masked = _union(masks)
    regions = []
    for zone in zones:
        shape = shapely.Polygon(zone.polygon or PICTURE)
        shapely.prepare(shape)
        coverage = round((shape - masked).area / shape.area, 4)
        regions.append(Region(zone, shape if zone.polygon else None, coverage, zone.area_m2))
    return Layout(tuple(regions), masked if masks else None)


@lru_cache(maxsize=16384)
def _floor_layout(
    zones: tuple[Zone, ...],
    masks: tuple[Outline, ...],
    calibration: Calibration,
    width: int,
    height: int,
    min_head_px: float,
) -> Layout:
    pose = calibration.pose(width / height)
    to_floor, heads_to_floor = pose.to_plane(0), pose.to_plane(calibration.head_height_m)
    horizon_m = HEAD_M * pose.focal * width / HORIZON_HEAD_PX
    reach_m = HEAD_M * pose.focal * width / max(min_head_px, HORIZON_HEAD_PX)
    masked = _union(masks)
    view = onto_plane(shapely.Polygon(PICTURE) - masked, heads_to_floor, reach_m)

    regions, doubt = [], None
    for zone in zones:
        plane = to_floor if zone.polygon and zone.drawn_around == "floor" else heads_to_floor
        shape = onto_plane(shapely.Polygon(zone.polygon or PICTURE), plane, horizon_m)
        shapely.prepare(shape)
        countable = _areas(shape & view)
        if countable.area < MIN_AREA_M2:
            regions.append(Region(zone, shape, 0, None))
            continue
        coverage = max(round(countable.area / shape.area, 4), 1e-4)
        tested = shape if zone.polygon else None
        regions.append(Region(zone, tested, coverage, countable.area, countable, Border(countable)))
        doubt = doubt or _contradiction(zone, countable.area, shape.area)
    hidden = masked if masks else None
    return Layout(tuple(regions), hidden, pose, heads_to_floor, reach_m, horizon_m, view, doubt)


def _contradiction(zone: Zone, countable_m2: float, whole_m2: float) -> str | None:
    least_m2, most_m2 = countable_m2 * (1 - AREA_TOLERANCE), whole_m2 * (1 + AREA_TOLERANCE)
    if zone.area_m2 is None or least_m2 <= zone.area_m2 <= most_m2:
        return None
    return (
        f"Zone {zone.id} states {zone.area_m2:g} m², but its density uses the "
        f"{countable_m2:.1f} m² that the calibration gives: check both, and the zone's outline"
    )


def _contains(shape: BaseGeometry, xy: Array) -> Mask:
    return np.asarray(shapely.contains_xy(shape, xy[:, 0], xy[:, 1]), bool)


def _union(outlines: tuple[Outline, ...]) -> BaseGeometry:
    union = shapely.union_all([shapely.Polygon(outline) for outline in outlines])
    shapely.prepare(union)
    return union


def _areas(shape: BaseGeometry) -> BaseGeometry:
    """Without the lines and points that an intersection leaves where shapes only touch."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])


def onto_plane(picture_shape: BaseGeometry, to_plane: Array, max_depth_m: float) -> BaseGeometry:
    """The part of the shape that is nearer than `max_depth_m`, in metres."""
    corners = np.array(PICTURE, float)
    margin = corners @ to_plane[2, :2] + to_plane[2, 2] - 1 / max_depth_m
    near = list(corners[margin >= 0])
    for a, b in ((0, 1), (1, 2), (2, 3), (3, 0)):
        if margin[a] * margin[b] < 0:
            near.append(
                corners[a] + (corners[b] - corners[a]) * margin[a] / (margin[a] - margin[b])
            )
    clipped = _areas(picture_shape & shapely.MultiPoint(near).convex_hull)
    return _areas(
        shapely.make_valid(shapely.transform(clipped, lambda xy: transform(to_plane, xy)))
    )
