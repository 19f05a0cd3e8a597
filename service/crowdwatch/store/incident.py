"""An alert with what people did about it, and what receivers have been told."""

import re
import secrets
from datetime import datetime
from typing import Literal, Self

from crowdwatch.analysis.alert import Alert, EventType, Severity
from crowdwatch.analysis.reading import Result

MAX_MOMENTS = 200


def failure_alert_id(receiver: str) -> str:
    """A new id for an alert that says that `receiver` is failing."""
    return f"receiver-{receiver}-{secrets.token_hex(6)}"


def failing_receiver(alert_id: str) -> str | None:
    match = re.fullmatch(r"receiver-(.+)-[0-9a-f]{12}", alert_id)
    return match[1] if match else None


class Moment(Result):
    """One line of an alert's timeline."""

    time: datetime
    type: EventType | Literal["alert.silenced", "alert.unsilenced"]
    severity: Severity
    value: float | None = None
    by: str | None = None
    note: str | None = None


class Incident(Result):
    alert: Alert
    announced: Severity | None = None
    """The severity that receivers last heard of."""
    timeline: tuple[Moment, ...] = ()

    def changed(self, **fields: object) -> Self:
        """With these fields of the alert replaced."""
        return self.model_copy(update={"alert": self.alert.model_copy(update=fields)})

    def followed_by(self, alert: Alert) -> Self:
        """With the figures and state of `alert`, which knows nothing of people's actions."""
        ours = ("acknowledged_at", "acknowledged_by", "note", "silenced")
        return self.changed(**{name: value for name, value in alert if name not in ours})

    def noting(self, moment: Moment) -> Self:
        """With one more moment. A long timeline loses its middle."""
        timeline = (*self.timeline, moment)
        if len(timeline) > MAX_MOMENTS:
            timeline = timeline[: MAX_MOMENTS // 2] + timeline[-MAX_MOMENTS // 2 :]
        return self.model_copy(update={"timeline": timeline})
