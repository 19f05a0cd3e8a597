"""The one pure step behind live monitoring and `analyze`."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo

from crowdwatch.analysis.alarm import Moment, judge, rules_in_force
from crowdwatch.analysis.alert import Event, resolution
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation, Status
from crowdwatch.analysis.plan import plan_of
from crowdwatch.analysis.reading import Reading, ZoneReading
from crowdwatch.analysis.rule import FORECAST_METRICS, Metric, Rule
from crowdwatch.analysis.scene import Figures, Scene
from crowdwatch.analysis.state import State, ZoneState
from crowdwatch.analysis.trend import Series

__all__ = ["State", "step", "unknown_reading"]

_NEW_ZONE = ZoneState({}, {})


def step(
    state: State, observation: Observation, camera: Camera, timezone: tzinfo = UTC
) -> tuple[State, Reading, tuple[Event, ...]]:
    """Takes in one observation. `timezone` is the site's, for the rules' schedules."""
    clock = state.clock.tick(observation.clock, observation.time_s, camera.stale_after_s)
    elapsed_s = clock.elapsed_s
    moment = Moment(camera.id, observation.time, elapsed_s, timezone)
    scene = None
    if observation.status == "ok":
        scene = Scene.of(observation, camera, state, elapsed_s or 0)

    zones: dict[str, ZoneState] = {}
    readings: dict[str, ZoneReading] = {}
    events: list[Event] = []
    for index, (zone, all_rules, outline) in enumerate(plan_of(camera).zones):
        before = state.zones.get(zone.id, _NEW_ZONE)
        rules = rules_in_force(all_rules, moment)
        figures: Figures = {}
        series: dict[Metric, Series] = {}
        pace = before.usual_pace_m_s
        if scene:
            figures, pace = scene.figures(scene.layout.regions[index], pace, elapsed_s or 0)
            unbroken = elapsed_s is not None and outline == before.outline
            series = _forecast(before.series if unbroken else {}, figures, rules, elapsed_s or 0)
        verdict = judge(before.alarms, zone, rules, figures, moment)
        readings[zone.id] = ZoneReading(**figures, level=verdict.level, watched=bool(rules))
        zones[zone.id] = ZoneState(verdict.alarms, series, pace, outline)
        events += verdict.events
    events += [
        resolution(alert, moment.time, "its zone was removed")
        for alert in state.open_alerts
        if alert.zone and alert.zone not in zones
    ]

    detail = scene.fault if scene else observation.detail
    in_incident = any(alarm.alert for zone in zones.values() for alarm in zone.alarms.values())
    health, health_events = state.health.after(observation.status, detail, in_incident, moment)
    reading = Reading(
        camera=camera.id,
        time=observation.time,
        status=observation.status,
        detail=detail or (scene.layout.doubt if scene else None),
        count=len(scene.people.index) if scene else None,
        calibration_error_m=scene.layout.pose.error_m if scene and scene.layout.pose else None,
        zones=readings,
        groups=scene.gatherings.groups if scene else (),
    )
    after: dict[str, object] = {"clock": clock, "health": health, "zones": zones}
    if scene:
        after |= {"groups": scene.memory, "scale": scene.scale}
        after |= {"calibrated_for": scene.calibrated_for}
    return state.model_copy(update=after), reading, (*events, *health_events)


def unknown_reading(
    camera: Camera, time: datetime, status: Status, detail: str | None = None
) -> Reading:
    """The reading of a camera that cannot see."""
    zones = {
        zone.id: ZoneReading(watched=bool(camera.rules_for(zone)))
        for zone in camera.effective_zones
    }
    return Reading(camera=camera.id, time=time, status=status, detail=detail, zones=zones)


def _forecast(
    before: Mapping[Metric, Series],
    figures: Figures,
    rules: Mapping[Metric, tuple[Rule, bool]],
    elapsed_s: float,
) -> dict[Metric, Series]:
    """Extends the series, and adds the trend and the time left to `figures`."""
    series: dict[Metric, Series] = {}
    times_s = []
    metrics: tuple[Metric, ...] = ("count", *(m for m in rules if m != "count"))
    for metric in metrics:
        if metric not in FORECAST_METRICS or (value := figures.get(metric)) is None:
            continue
        # The first frame says nothing about the time before it.
        series[metric] = before[metric].extended(value, elapsed_s) if metric in before else Series()
        rule, in_force = rules.get(metric, (None, False))
        if rule and in_force:
            ahead = [level for level in (rule.warning, rule.critical) if level and level > value]
            if ahead and (left_s := series[metric].time_to_s(min(ahead))) is not None:
                times_s.append(left_s)
    if "count" in series and (line := series["count"].line):
        figures["trend_per_min"] = round(line.slope_per_s * 60, 1) + 0.0
        figures["time_to_threshold_s"] = min(times_s, default=None)
    return series
