"""All that the analysis remembers about one camera from frame to frame."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from crowdwatch.analysis.alarm import Alarm
from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.clock import Clock
from crowdwatch.analysis.groups import Memory
from crowdwatch.analysis.health import Health
from crowdwatch.analysis.rule import Metric
from crowdwatch.analysis.scale import Scale
from crowdwatch.analysis.trend import Series


class ZoneState(NamedTuple):
    alarms: dict[Metric, Alarm]
    series: dict[Metric, Series]
    usual_pace_m_s: float | None = None
    outline: int = 0
    """A checksum of the geometry that `series` was measured with."""


class State(BaseModel):
    """`State()` is the start. It survives `model_dump_json` and `model_validate_json` exactly."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    version: Literal[1] = 1
    clock: Clock = Clock()
    health: Health = Health()
    zones: dict[str, ZoneState] = Field(default_factory=dict)
    groups: Memory = Memory()
    scale: Scale = Scale()
    calibrated_for: tuple[int, float] | None = None
    """A checksum of the calibration, and the aspect ratio of the first frame that it met."""

    @property
    def open_alerts(self) -> tuple[Alert, ...]:
        alerts = [alarm.alert for zone in self.zones.values() for alarm in zone.alarms.values()]
        return tuple(alert for alert in (*alerts, self.health.alert) if alert)
