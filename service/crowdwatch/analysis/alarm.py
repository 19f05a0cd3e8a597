"""Turns a zone's figures into its level and its alerts. Live monitoring and replay both use it.

Each level of a rule has one timer. Time at or past the level fills it, and time short of it only
drains it, so that noise neither opens an alert nor keeps a real one from opening.
"""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import NamedTuple

from crowdwatch.analysis.alert import Alert, Event, Severity, alert_id, resolution
from crowdwatch.analysis.camera import Zone
from crowdwatch.analysis.reading import Level
from crowdwatch.analysis.rule import MOVEMENT_METRICS, Metric, Rule

NEAR = 0.6
"""Above this share of the level, the hold timer drains slowly."""
CLEAR = 0.85
"""Above this share of the level, the clear timer runs the slower, the nearer the level is."""
SLOW_DRAIN, FAST_DRAIN, SLOWEST_CLEAR = 1 / 3, 2, 1 / 8
_SLACK_S = 1e-4

_WORDING: dict[Metric, str] = {
    "count": "{:.0f} people",
    "density": "{:.1f} people/m²",
    "peak_density": "A hotspot of {:.1f} people/m²",
    "group_size": "A group of {:.0f} people",
    "time_to_threshold": "{:.0f} s to the next threshold",
    "speed": "People moving at {:.1f} m/s",
    "pressure": "Crowd pressure of {:.3f}/s²",
    "dispersal": "{:.0f} people suddenly running",
}


class Timer(NamedTuple):
    raised: bool = False
    run_s: float = 0
    """Towards the hold time until raised, then towards the clear time."""
    share: float | None = None
    """The previous figure over the level; None if it was unknown."""

    def after(self, share: float, elapsed_s: float | None, rule: Rule) -> "Timer":
        if elapsed_s is None or self.share is None:
            run_s = 0 if self.raised else self.run_s
        elif self.raised:
            margin = 1 - max(share, self.share)
            rate = min(max(margin / (1 - CLEAR), SLOWEST_CLEAR), 1)
            run_s = self.run_s + elapsed_s * rate if margin > 0 else 0
        else:
            rate = 1 if self.share >= 1 else -SLOW_DRAIN if self.share >= NEAR else -FAST_DRAIN
            run_s = max(self.run_s + elapsed_s * rate, 0)
        if self.raised:
            flips = share < 1 and run_s >= rule.clear_s - _SLACK_S
        else:
            flips = share >= 1 and run_s >= rule.hold_s - _SLACK_S
        return Timer(self.raised != flips, 0 if flips else run_s, share)


class Alarm(NamedTuple):
    """The state of one metric in one zone."""

    warning: Timer = Timer()
    critical: Timer = Timer()
    alert: Alert | None = None

    @property
    def level(self) -> Level:
        return (
            "critical" if self.critical.raised else "warning" if self.warning.raised else "normal"
        )


_QUIET = Alarm()


class Moment(NamedTuple):
    camera: str
    time: datetime
    elapsed_s: float | None
    timezone: tzinfo


class Verdict(NamedTuple):
    alarms: dict[Metric, Alarm]
    level: Level | None
    events: list[Event]


def rules_in_force(rules: Iterable[Rule], moment: Moment) -> dict[Metric, tuple[Rule, bool]]:
    """For each metric, its rule and whether it is in force. A scheduled rule comes first."""
    chosen: dict[Metric, tuple[Rule, bool]] = {}
    for rule in sorted(rules, key=lambda rule: not rule.schedule):
        applies = not rule.schedule or any(
            period.includes(moment.time.astimezone(moment.timezone)) for period in rule.schedule
        )
        if rule.metric not in chosen or (applies and not chosen[rule.metric][1]):
            chosen[rule.metric] = (rule, applies)
    return chosen


def judge(
    alarms: Mapping[Metric, Alarm],
    zone: Zone,
    rules: Mapping[Metric, tuple[Rule, bool]],
    figures: Mapping[str, float | None],
    moment: Moment,
) -> Verdict:
    """One frame of one zone. An unknown figure keeps its alert open."""
    events = [
        resolution(alarm.alert, moment.time, "its rule was removed")
        for metric, alarm in alarms.items()
        if alarm.alert and metric not in rules
    ]
    after: dict[Metric, Alarm] = {}
    levels: set[Level | None] = set()
    for metric, (rule, in_force) in rules.items():
        alarm, value = alarms.get(metric, _QUIET), _value(figures, metric)
        # The crowd is still there when a schedule ends, so an open alert runs its course.
        if not in_force and not alarm.alert:
            continue
        if value is None:
            after[metric] = _blinded(alarm)
            # Flow and forecasts come and go while the people are counted all the same.
            if metric not in MOVEMENT_METRICS and not rule.falling:
                levels.add(None)
            elif alarm.alert and figures.get("count") is not None:
                levels.add(alarm.level)
            continue
        alarm = Alarm(
            _timed(alarm.warning, rule.warning, value, rule, moment),
            _timed(alarm.critical, rule.critical, value, rule, moment),
            alarm.alert,
        )
        after[metric] = _announced(alarm, zone, rule, value, moment, events)
        levels.add(alarm.level)
    worst_first: tuple[Level | None, ...] = ("critical", "warning", None, "normal")
    return Verdict(after, next((level for level in worst_first if level in levels), None), events)


def _value(figures: Mapping[str, float | None], metric: Metric) -> float | None:
    if metric != "time_to_threshold":
        return figures.get(metric)
    left_s = figures.get("time_to_threshold_s")
    return math.inf if left_s is None and figures.get("trend_per_min") is not None else left_s


def _blinded(alarm: Alarm) -> Alarm:
    return Alarm(
        alarm.warning._replace(share=None),
        alarm.critical._replace(share=None),
        alarm.alert and alarm.alert.model_copy(update={"value": None}),
    )


def _timed(timer: Timer, level: float | None, value: float, rule: Rule, moment: Moment) -> Timer:
    if level is None:
        return Timer()
    share = level / max(value, 1e-9) if rule.falling else value / level
    return timer.after(share, moment.elapsed_s, rule)


def _announced(
    alarm: Alarm, zone: Zone, rule: Rule, value: float, moment: Moment, events: list[Event]
) -> Alarm:
    """Opens, updates, escalates or resolves the alarm's alert, and appends the event."""
    alert, level = alarm.alert, alarm.level
    if alert:
        peak = (min if rule.falling else max)(value, value if alert.peak is None else alert.peak)
        latest = float(value) if math.isfinite(value) else None
        alert = alert.model_copy(update={"value": latest, "peak": float(peak)})
    if level == "normal":
        if alert:
            events.append(resolution(alert, moment.time))
        return Alarm(alarm.warning, alarm.critical)
    if alert and (alert.severity == "critical" or level == "warning"):
        return Alarm(alarm.warning, alarm.critical, alert)

    severity: Severity = level
    place = "" if zone.polygon is None and zone.id == "all" else f" in {zone.name or zone.id}"
    raised = Alert(
        id=alert.id if alert else alert_id(moment.camera, zone.id, rule.metric, moment.time),
        camera=moment.camera,
        zone=zone.id,
        metric=rule.metric,
        severity=severity,
        state="open",
        message=_WORDING[rule.metric].format(value) + place,
        value=value,
        peak=alert.peak if alert else value,
        threshold=getattr(rule, severity),
        opened_at=alert.opened_at if alert else moment.time,
    )
    events.append(
        Event(
            type="alert.escalated" if alert else "alert.opened", timestamp=moment.time, data=raised
        )
    )
    return Alarm(alarm.warning, alarm.critical, raised)
