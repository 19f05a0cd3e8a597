"""A camera as users define it. Image coordinates run from 0 to 1, x right and y down."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Point = tuple[float, float]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=200)]
Metric = Literal[
    "count",
    "density",
    "peak_density",
    "group_size",
    "time_to_threshold",
    "speed",
    "pressure",
    "dispersal",
]
MOVEMENT_METRICS: frozenset[Metric] = frozenset({"speed", "pressure", "dispersal"})


class Definition(BaseModel):
    """Something that users write: immutable, and unknown fields are refused by name."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class Rule(Definition):
    metric: Metric
    warning: float | None = None
    critical: float | None = None
    hold_s: float = 3
    clear_s: float = 15


class Zone(Definition):
    id: Id
    name: str | None = None
    polygon: Polygon | None = None
    area_m2: float | None = None
    drawn_around: Literal["floor", "heads"] = "floor"
    rules: tuple[Rule, ...] = ()
    default_rules: bool = True


class FloorPoint(Definition):
    image: Point
    floor_m: Point


class Calibration(Definition):
    camera_height_m: float | None = None
    tilt_deg: float | None = None
    hfov_deg: float | None = None
    floor_points: tuple[FloorPoint, ...] | None = None
    head_height_m: float = 1.7


class Camera(Definition):
    """`url` never holds a secret: validation moves them into the write-only fields."""

    id: Id
    url: str
    name: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    fps: float = Field(2, gt=0, le=30)
    calibration: Calibration | None = None
    masks: tuple[Polygon, ...] = ()
    zones: tuple[Zone, ...] = ()

    @property
    def needs_motion(self) -> bool:
        """Whether a rule uses optical flow."""
        return any(rule.metric in MOVEMENT_METRICS for zone in self.zones for rule in zone.rules)
