"""A camera's own alert: it cannot see, or cannot measure one of its zones."""

from typing import NamedTuple

from crowdwatch.analysis.alarm import Moment
from crowdwatch.analysis.alert import Alert, Event, alert_id, resolution
from crowdwatch.analysis.observation import Status

GRACE_S: dict[Status, float] = {"connecting": 20, "offline": 2, "obscured": 2}
"""How long a fault may last unreported. The others are only recognised once they have lasted."""
RECOVERY_S = 5.0


class Health(NamedTuple):
    faulty_s: float = 0
    sound_s: float = 0
    was_faulty: bool = False
    alert: Alert | None = None

    def after(
        self, status: Status, detail: str | None, in_incident: bool, moment: Moment
    ) -> tuple["Health", list[Event]]:
        """With `status` ok, a `detail` is a fault of the set-up. Blind mid-incident is critical."""
        elapsed_s = moment.elapsed_s or 0
        faulty_s = self.faulty_s + (elapsed_s if self.was_faulty else 0)
        if status == "ok" and detail is None:
            sound_s = 0 if self.was_faulty else self.sound_s + elapsed_s
            if sound_s < RECOVERY_S:
                return Health(faulty_s, sound_s, False, self.alert), []
            return Health(), [resolution(self.alert, moment.time)] if self.alert else []

        if not self.alert and faulty_s < GRACE_S.get(status, 0):
            return Health(faulty_s, 0, True), []
        old = self.alert
        critical = (in_incident and status != "ok") or (old and old.severity == "critical")
        cause = None if status == "ok" else f"The camera is {status}"
        alert = Alert(
            id=old.id if old else alert_id(moment.camera, None, "health", moment.time),
            camera=moment.camera,
            zone=None,
            metric="health",
            severity="critical" if critical else "warning",
            state="open",
            message=": ".join(filter(None, (cause, detail))),
            opened_at=old.opened_at if old else moment.time,
        )
        events = []
        if not old or old.severity != alert.severity:
            events.append(
                Event(
                    type="alert.escalated" if old else "alert.opened",
                    timestamp=moment.time,
                    data=alert,
                )
            )
        return Health(faulty_s, 0, True, alert), events
