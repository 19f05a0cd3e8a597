"""A camera's figures at one moment. Unknown is null, never zero."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from crowdwatch.analysis.definition import Point
from crowdwatch.analysis.observation import Status

Level = Literal["normal", "warning", "critical"]


class Result(BaseModel):
    """Something that crowdwatch works out."""

    model_config = ConfigDict(frozen=True)


class Hotspot(Result):
    """The person with the most others within a metre."""

    image: Point = Field(description="Their head in the picture, from 0 to 1.")
    floor_m: Point = Field(description="Where they stand.")


class Group(Result):
    """People who stand close together and stay."""

    id: int = Field(description="The same for as long as the group lasts.")
    size: int
    age_s: float
    outline: tuple[Point, ...] = Field(description="Around their heads, from 0 to 1.")


class ZoneReading(Result):
    """One zone's figures in one frame."""

    count: int | None = None
    density: float | None = Field(None, description="People/m² in the part that can be counted.")
    peak_density: float | None = Field(None, description="The most people/m² within a metre.")
    group_size: int | None = Field(None, description="The most members of one group in the zone.")
    level: Level | None = Field(None, description="Null while unknown, or with no rule in force.")
    watched: bool = Field(False, description="Whether the zone has a rule.")
    area_m2: float | None = Field(None, description="The floor that can be counted.")
    coverage: float | None = Field(None, description="The share of the zone that can be counted.")
    hotspot: Hotspot | None = None
    fruin_level: str | None = Field(None, description="A to F, from `density`.")
    trend_per_min: float | None = Field(None, description="The change in people a minute.")
    time_to_threshold_s: float | None = Field(
        None, description="The time left to the next level of a rule, while rising steadily."
    )
    speed: float | None = Field(None, description="The median, in m/s. Needs a movement rule.")
    direction_deg: float | None = Field(
        None, description="Where most are heading, clockwise from the top of the picture."
    )
    pressure: float | None = Field(None, description="Density times velocity variance, in 1/s².")
    dispersal: float | None = Field(None, description="People who have broken into a run.")


class Reading(Result):
    """One frame's figures, or why there are none."""

    camera: str
    time: datetime = Field(description="When the frame arrived.")
    status: Status
    detail: str | None = Field(None, description="Why figures are missing or in doubt.")
    count: int | None = Field(None, description="Heads outside the masks.")
    calibration_error_m: float | None = Field(
        None, description="How far the calibration's floor points are from agreeing (RMS)."
    )
    zones: dict[str, ZoneReading] = Field(default_factory=dict)
    groups: tuple[Group, ...] = ()
