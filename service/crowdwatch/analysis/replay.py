"""What would these rules have raised on that history?"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from crowdwatch.analysis.alarm import Alarm, Moment, judge, rules_in_force
from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.camera import Camera, Zone
from crowdwatch.analysis.rule import Metric


class Sample(NamedTuple):
    """One zone in one frame, as history keeps it."""

    time: datetime
    elapsed_s: float | None
    """The time since the previous frame, as the live rules counted it."""
    figures: Mapping[str, float | None]
    """The numbers of its ZoneReading, by field name. Empty for a frame in which it was blind."""


def replay(
    samples: Iterable[Sample], camera: Camera, zone: Zone, timezone: tzinfo = UTC
) -> list[Alert]:
    """The alerts of `zone`'s rules, oldest first, as they stand after the last sample."""
    all_rules = camera.rules_for(zone)
    alarms: dict[Metric, Alarm] = {}
    alerts: dict[str, Alert] = {}
    for sample in samples:
        moment = Moment(camera.id, sample.time, sample.elapsed_s, timezone)
        rules = rules_in_force(all_rules, moment)
        verdict = judge(alarms, zone, rules, sample.figures, moment)
        alarms = verdict.alarms
        alerts |= {event.data.id: event.data for event in verdict.events}
    alerts |= {alarm.alert.id: alarm.alert for alarm in alarms.values() if alarm.alert}
    return list(alerts.values())
