"""Rules: which figure to watch, its levels, and when."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from crowdwatch.analysis.definition import Definition, at_least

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
FORECAST_METRICS: frozenset[Metric] = frozenset({"count", "density", "peak_density", "group_size"})
DISPERSAL_HOLD_S = 0.5

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
Days = Annotated[
    tuple[Day, ...],
    Field(max_length=7, fail_fast=True, json_schema_extra={"minItems": 1}),
    at_least(1, "day"),
]


def _clock_text(value: Any) -> Any:
    # YAML reads an unquoted 18:00 as the base-60 number 1080.
    if isinstance(value, int) and value >= 60:
        return f"{value // 60:02}:{value % 60:02}"
    return value.zfill(5) if isinstance(value, str) else value


TimeOfDay = Annotated[
    str, Field(pattern=r"^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$"), BeforeValidator(_clock_text)
]


class Period(Definition):
    """A part of each week, in the site's time zone."""

    days: Days = Field(DAYS, description="The days on which it starts.")
    start: TimeOfDay = Field("00:00", description="HH:MM.")
    end: TimeOfDay = Field("24:00", description="HH:MM. Before `start` means on the next day.")

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end are the same: for a whole day, leave both out")
        return self

    def includes(self, local: datetime) -> bool:
        now, day = f"{local.hour:02}:{local.minute:02}", local.weekday()
        if self.start < self.end:
            return DAYS[day] in self.days and self.start <= now < self.end
        return (DAYS[day] in self.days and now >= self.start) or (
            DAYS[day - 1] in self.days and now < self.end
        )


class Rule(Definition):
    """Raises an alert while a zone's figure is at or past a level."""

    metric: Metric = Field(
        description="`count`, `group_size` and `dispersal` are people; `density` and "
        "`peak_density` people/m²; `speed` m/s; `pressure` 1/s². `time_to_threshold` is seconds, "
        "and alerts when it falls to a level."
    )
    warning: float | None = Field(None, gt=0, le=1e6, description="The level of a warning.")
    critical: float | None = Field(None, gt=0, le=1e6, description="The critical level.")
    hold_s: float = Field(
        3,
        ge=0,
        le=86400,
        description="How long a level must hold before it alerts. "
        f"For `dispersal` the default is {DISPERSAL_HOLD_S}.",
    )
    clear_s: float = Field(
        15, ge=0, le=86400, description="How long the figure must be clear before it resolves."
    )
    schedule: tuple[Period, ...] = Field(
        (),
        max_length=50,
        fail_fast=True,
        description="When the rule is in force; empty for always.",
    )

    @model_validator(mode="before")
    @classmethod
    def _short_hold_for_dispersal(cls, data: Any) -> Any:
        # People who run are out of view before the usual hold time is over.
        if isinstance(data, dict) and data.get("metric") == "dispersal":
            return {"hold_s": DISPERSAL_HOLD_S, **data}
        return data

    @model_validator(mode="after")
    def _has_ordered_levels(self) -> Self:
        if self.warning is None and self.critical is None:
            raise ValueError("a rule needs warning, critical or both")
        if self.warning is not None and self.critical is not None:
            if self.falling and self.critical > self.warning:
                raise ValueError("critical must be a shorter time than warning")
            if not self.falling and self.warning > self.critical:
                raise ValueError("warning must not be above critical")
        return self

    @property
    def falling(self) -> bool:
        """Whether lower is worse."""
        return self.metric == "time_to_threshold"

    def over(self, default: "Rule") -> "Rule":
        """This rule, with the levels that it does not name taken from `default`."""
        return self.model_copy(
            update={
                "warning": self.warning or default.warning,
                "critical": self.critical or default.critical,
            }
        )
