"""A camera's figures at one moment. Unknown is null, never zero."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from crowdwatch.analysis.camera import Point
from crowdwatch.analysis.observation import Status

Level = Literal["normal", "warning", "critical"]


class Result(BaseModel):
    """Something that crowdwatch works out."""

    model_config = ConfigDict(frozen=True)


class Hotspot(Result):
    image: Point
    floor_m: Point


class Group(Result):
    id: int
    size: int
    age_s: float
    outline: tuple[Point, ...]


class ZoneReading(Result):
    count: int | None = None
    density: float | None = None
    peak_density: float | None = None
    group_size: int | None = None
    level: Level | None = None
    watched: bool = False
    area_m2: float | None = None
    coverage: float | None = None
    hotspot: Hotspot | None = None
    fruin_level: str | None = None
    trend_per_min: float | None = None
    """People a minute."""
    time_to_threshold_s: float | None = None
    speed: float | None = None
    direction_deg: float | None = None
    pressure: float | None = None
    dispersal: float | None = None


class Reading(Result):
    camera: str
    time: datetime
    status: Status
    detail: str | None = None
    count: int | None = None
    zones: dict[str, ZoneReading] = {}
    groups: tuple[Group, ...] = ()
