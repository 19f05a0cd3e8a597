"""A camera as users define it. Image coordinates run from 0 to 1, x right and y down."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from crowdwatch.analysis import source_url
from crowdwatch.analysis.calibration import Calibration, FloorPoint
from crowdwatch.analysis.definition import Definition, Id, Name, Point, Polygon
from crowdwatch.analysis.presets import CALIBRATED_DEFAULT, STATED_AREA_DEFAULT, FruinScale
from crowdwatch.analysis.rule import FORECAST_METRICS, MOVEMENT_METRICS, Metric, Rule
from crowdwatch.errors import InputError

__all__ = [
    "MOVEMENT_METRICS",
    "Calibration",
    "Camera",
    "Definition",
    "FloorPoint",
    "Id",
    "Metric",
    "Point",
    "Polygon",
    "Rule",
    "Zone",
]

MAX_ZONES = 64
MAX_MASKS = 64
MAX_RULES = 32
MAX_URL_LENGTH = 2048

Secret = Annotated[SecretStr, Field(max_length=MAX_URL_LENGTH)]


class Zone(Definition):
    """A part of the view with its own figures and rules."""

    id: Id = Field(description="Unique within the camera.")
    name: Name | None = Field(None, description="For people to read.")
    polygon: Polygon | None = Field(None, description="Its outline; none for the whole view.")
    area_m2: float | None = Field(
        None,
        ge=0.1,
        le=1e7,
        description="The floor area outside the masks, for the whole view or a zone drawn around "
        "heads. With a calibration it is only a check on the area that is worked out.",
    )
    drawn_around: Literal["floor", "heads"] = Field(
        "floor", description="Whether the outline follows the floor or the heads above it."
    )
    fruin_scale: FruinScale = Field("walkway", description="The scale of its Fruin level.")
    rules: tuple[Rule, ...] = Field(
        (), max_length=MAX_RULES, fail_fast=True, description="One for each metric and schedule."
    )
    default_rules: bool = Field(True, description="False removes the default density rule.")

    @model_validator(mode="after")
    def _rules_are_distinct(self) -> Self:
        for metric, _ in _repeated((rule.metric, rule.schedule) for rule in self.rules):
            raise ValueError(
                f"duplicate rules for {metric}: put warning and critical in one rule, "
                "or give the rules different schedules"
            )
        return self

    def effective_rules(self, calibrated: bool) -> tuple[Rule, ...]:
        """The stated rules together with the default one."""
        if not self.default_rules or not (calibrated or self.area_m2):
            return self.rules
        default = CALIBRATED_DEFAULT if calibrated else STATED_AREA_DEFAULT
        rules = tuple(r.over(default) if r.metric == default.metric else r for r in self.rules)
        replaced = any(r.metric == default.metric and not r.schedule for r in rules)
        return rules if replaced else (*rules, default)


class Camera(Definition):
    """A video source and what to watch in it. Secrets typed into `url` are taken out of it."""

    id: Id = Field(description="Letters, digits, `_`, `.` and `-`.", examples=["north-gate"])
    url: str = Field(
        min_length=1,
        max_length=MAX_URL_LENGTH,
        description="rtsp://, rtsps://, http://, https://, simulated://demo or a video file.",
        examples=["rtsp://camera.example/stream1"],
    )
    name: Name | None = Field(None, description="For people to read.")
    username: Name | None = Field(None, description="The camera's account.")
    password: Secret | None = Field(
        None,
        exclude=True,
        description="An update that omits it keeps it, unless the host changed. Null removes it.",
    )
    url_secrets: dict[Name, Secret] = Field(
        {},
        max_length=20,
        exclude=True,
        description="Values of the parameters that `url` shows as `***`. Kept like the password.",
        json_schema_extra={"writeOnly": True},
    )
    verify_tls: bool = Field(
        False,
        description="Refuse an rtsps or https camera whose certificate no trusted authority has "
        "signed for its address.",
    )
    fps: float = Field(2, ge=0.01, le=30, description="Frames to analyse each second.")
    calibration: Calibration | None = Field(None, description="Gives true areas and densities.")
    masks: tuple[Polygon, ...] = Field(
        (),
        max_length=MAX_MASKS,
        fail_fast=True,
        description="Heads inside these outlines are ignored.",
    )
    zones: tuple[Zone, ...] = Field(
        (),
        max_length=MAX_ZONES,
        fail_fast=True,
        description="Without any, the whole view is the zone `all`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _take_secrets_out_of_url(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("url"), str):
            return data
        if len(data["url"]) > MAX_URL_LENGTH:
            raise ValueError(f"url is longer than {MAX_URL_LENGTH} characters")
        parts = source_url.split_secrets(data["url"])
        data = {**data, "url": parts.url}
        if parts.username:
            data["username"] = parts.username
        if parts.password:
            stated = data.get("password")
            if stated and stated not in (parts.password, SecretStr(parts.password)):
                raise ValueError("url and password hold different passwords: give only one")
            data["password"] = SecretStr(parts.password)
        if parts.parameters:
            data["url_secrets"] = {k: SecretStr(v) for k, v in parts.parameters.items()}
        return data

    @model_validator(mode="after")
    def _zones_can_be_measured(self) -> Self:
        for zone_id in _repeated(zone.id for zone in self.zones):
            raise ValueError(f"duplicate zone id {zone_id}")
        for zone in self.zones:
            if cause := _unmeasurable(zone, calibrated=self.calibration is not None):
                raise ValueError(f"zone {zone.id}: {cause}")
        return self

    @property
    def effective_zones(self) -> tuple[Zone, ...]:
        """The stated zones, or else the whole view as `all`."""
        return self.zones or WHOLE_VIEW

    def rules_for(self, zone: Zone) -> tuple[Rule, ...]:
        """The zone's rules, defaults included."""
        return zone.effective_rules(self.calibration is not None)

    @property
    def needs_motion(self) -> bool:
        """Whether a rule uses optical flow."""
        return any(rule.metric in MOVEMENT_METRICS for zone in self.zones for rule in zone.rules)

    @property
    def source_kind(self) -> source_url.SourceKind:
        return source_url.source_kind(self.url)

    @property
    def stale_after_s(self) -> float:
        """The age past which a reading is stale."""
        return max(10, 3 / self.fps)

    def connect_url(self) -> str:
        """The address with its secrets: for the decoder alone, never for a log or a message."""
        secrets = self.secrets()
        return source_url.join_secrets(
            source_url.SplitUrl(
                self.url, self.username, secrets.get("password"), secrets.get("url_secrets", {})
            )
        )

    def secrets(self) -> dict[str, Any]:
        """What a dump leaves out, in the clear. Validating a dump and these gives this camera."""
        secrets: dict[str, Any] = {}
        if self.password:
            secrets["password"] = self.password.get_secret_value()
        if self.url_secrets:
            secrets["url_secrets"] = {k: v.get_secret_value() for k, v in self.url_secrets.items()}
        return secrets

    def keeping_secrets_of(self, stored: "Camera | None") -> "Camera":
        """This camera as it should be stored: omitted secrets are kept, but for the same host."""
        update: dict[str, Any] = {}
        known = self.url_secrets
        if stored and source_url.origin(stored.url) == source_url.origin(self.url):
            known = stored.url_secrets | known
            if "password" not in self.model_fields_set and stored.password:
                update["password"] = stored.password
                if "username" not in self.model_fields_set:
                    update["username"] = stored.username
        hidden = source_url.hidden_parameters(self.url)
        if missing := [name for name in hidden if name not in known]:
            raise InputError(f"url: type the value of {missing[0]} again, in place of ***")
        return self.model_copy(update=update | {"url_secrets": {k: known[k] for k in hidden}})


def _repeated(keys: Iterable[Hashable]) -> list[Any]:
    return [key for key, times in Counter(keys).items() if times > 1]


def _unmeasurable(zone: Zone, calibrated: bool) -> str | None:
    metrics = {rule.metric for rule in zone.effective_rules(calibrated)}
    if "time_to_threshold" in metrics and not metrics & FORECAST_METRICS:
        return "a time_to_threshold rule needs a rule on a count, density or group to forecast"
    if calibrated:
        return None
    if zone.area_m2 and zone.polygon and zone.drawn_around != "heads":
        return (
            "area_m2 is refused for an outline of the floor, which misses the heads above it and "
            "would read a crush as safe. Add a calibration, or draw the zone around the heads and "
            'set "drawn_around": "heads"'
        )
    if "peak_density" in metrics:
        return "a peak_density rule needs a calibration"
    if "density" in metrics and not zone.area_m2:
        return "a density rule needs a calibration or area_m2"
    return None


WHOLE_VIEW = (Zone(id="all"),)
