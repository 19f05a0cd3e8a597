"""An incident, and the events that announce its changes."""

from datetime import datetime
from typing import Literal

from crowdwatch.analysis.camera import Metric
from crowdwatch.analysis.reading import Result

Severity = Literal["warning", "critical"]
EventType = Literal["alert.opened", "alert.escalated", "alert.acknowledged", "alert.resolved"]


class Alert(Result):
    id: str
    camera: str | None
    """Null for a health alert about the system itself, such as a failing webhook."""
    zone: str | None
    metric: Metric | Literal["health"]
    severity: Severity
    state: Literal["open", "resolved"]
    message: str
    value: float | None = None
    peak: float | None = None
    threshold: float | None = None
    opened_at: datetime
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    note: str | None = None
    resolved_at: datetime | None = None


class Event(Result):
    type: EventType
    timestamp: datetime
    data: Alert
