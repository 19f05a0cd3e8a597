"""An incident, and the events that announce its changes."""

import uuid
from datetime import datetime
from typing import Literal

from pydantic import Field

from crowdwatch.analysis.reading import Result
from crowdwatch.analysis.rule import Metric

Severity = Literal["warning", "critical"]
EventType = Literal[
    "alert.opened", "alert.escalated", "alert.acknowledged", "alert.repeated", "alert.resolved"
]


class Alert(Result):
    """One incident, from when a rule held until it was clear."""

    id: str
    camera: str | None = Field(
        description="Null for a health alert about the system itself, such as a failing webhook."
    )
    zone: str | None = Field(description="Null for a health alert.")
    metric: Metric | Literal["health"]
    severity: Severity = Field(description="The highest that it has reached.")
    state: Literal["open", "resolved"]
    message: str
    value: float | None = Field(None, description="The latest figure; null while it is unknown.")
    peak: float | None = Field(None, description="The worst figure.")
    threshold: float | None = Field(None, description="The level that gave it its severity.")
    opened_at: datetime
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    note: str | None = None
    silenced: bool = Field(False, description="Whether a silence held back its notifications.")
    resolved_at: datetime | None = None


class Event(Result):
    """A change of an alert."""

    type: EventType
    timestamp: datetime
    data: Alert


def alert_id(camera: str, zone: str | None, metric: str, opened_at: datetime) -> str:
    """The same each time that the same input is analysed, so that a retry opens nothing twice."""
    name = f"crowdwatch:{camera}/{zone or ''}/{metric}/{opened_at.timestamp():.3f}"
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def resolution(alert: Alert, time: datetime, reason: str | None = None) -> Event:
    """The event that ends `alert`. Give a `reason` unless it simply cleared."""
    message = f"{alert.message} ({reason})" if reason else alert.message
    ended = alert.model_copy(update={"state": "resolved", "resolved_at": time, "message": message})
    return Event(type="alert.resolved", timestamp=time, data=ended)
