"""Prometheus series, built from the store at each scrape, so that none outlives its camera."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import Metric, Sample
from prometheus_client.registry import Collector

from crowdwatch.analysis.alert import EventType, Severity
from crowdwatch.analysis.reading import Level
from crowdwatch.api.site import Site
from crowdwatch.store import Store
from crowdwatch.store.counters import Outcome
from crowdwatch.store.roles import Role

SERIES = {
    "camera_up": "1 while the camera's count is current, else 0.",
    "camera_status": "1, for the camera's present status.",
    "camera_people": "People in view. Absent while the camera is blind.",
    "camera_reading_timestamp_seconds": "When the frame of the latest reading arrived.",
    "zone_watched": "1 if the zone has a rule.",
    "zone_people": "People in the zone. Absent while unknown, as are all figures of zones.",
    "zone_density": "People per square metre.",
    "zone_peak_density": "The most people per square metre within a metre.",
    "zone_group_size": "People in the largest group.",
    "zone_level": "0 normal, 1 warning, 2 critical.",
    "zone_coverage_ratio": "The share of the zone that can be counted.",
    "zone_time_to_threshold_seconds": "Time left to the next level, while rising steadily.",
    "alerts_open": "Open alerts, by severity.",
    "alert_open": "1 for each open alert's camera, zone, metric and severity.",
    "alerts_unacknowledged": "Open alerts that nobody has acknowledged.",
    "alert_events_total": "Events of alerts.",
    "camera_fps": "Frames analysed each second.",
    "camera_target_fps": "Frames asked for each second.",
    "camera_frames_total": "Frames analysed.",
    "camera_dropped_frames_total": "Sampled frames left out for lack of time.",
    "camera_reconnects_total": "Attempts to connect again.",
    "camera_busy_seconds_total": "Time spent on decoding, detection and health checks.",
    "camera_latency_seconds": "From a frame's arrival to its heads being stored, smoothed.",
    "cameras": "Registered cameras.",
    "workers": "Workers that are alive and able to count.",
    "worker_up": "0 if the worker is alive but cannot count.",
    "worker_cameras": "Cameras that the worker holds.",
    "worker_load_ratio": "Time that its cameras ask for over time that it has.",
    "worker_capacity_fps": "Detections of a 1024x768 frame each second, measured at start.",
    "monitor_up": "1 while some process holds the monitor's lease.",
    "notifier_up": "1 while some process holds the notifier's lease.",
    "monitor_lag_seconds": "How long observations wait for the monitor.",
    "observations_total": "Observations analysed.",
    "observations_skipped_total": "Observations left out to catch up.",
    "observations_pending": "Observations that wait for the monitor.",
    "deliveries_total": "Attempts that were delivered or failed, and events given up (dropped).",
    "deliveries_pending": "Events that wait for the webhook's receiver.",
    "webhook_disabled": "1 after the receiver answered 410.",
    "redis_memory_bytes": "Memory that Redis uses.",
    "redis_max_memory_bytes": "Redis's limit, if it has one.",
    "count_queue_length": "Pictures of POST /count that wait in this process.",
    "loop_up": "0 if that part of this process has died or hangs.",
}
_LEVELS = {level: rank for rank, level in enumerate(get_args(Level))}


class _Scrape(Collector):
    def __init__(self) -> None:
        self._families = {
            name: Metric(
                f"crowdwatch_{name.removesuffix('_total')}",
                description,
                "counter" if name.endswith("_total") else "gauge",
            )
            for name, description in SERIES.items()
        }

    def add(self, labels: dict[str, str], **values: float | None) -> None:
        """Leaves out what is unknown."""
        for name, value in values.items():
            if value is not None:
                self._families[name].samples.append(Sample(f"crowdwatch_{name}", labels, value))

    def collect(self) -> Iterable[Metric]:
        return [family for family in self._families.values() if family.samples]


def render_metrics(site: Site) -> bytes:
    scrape = _Scrape()
    for part in (_readings, _alerts, _workers, _pipeline):
        part(scrape, site.store)
    scrape.add({}, count_queue_length=site.inference.queued)
    for name, healthy in site.health().items():
        scrape.add({"loop": name}, loop_up=healthy)
    return generate_latest(scrape)


def _readings(scrape: _Scrape, store: Store) -> None:
    readings = store.readings.all(groups=False)
    scrape.add({}, cameras=len(readings))
    for id, reading in readings.items():
        scrape.add({"camera": id, "status": reading.status}, camera_status=1)
        scrape.add(
            {"camera": id},
            camera_up=reading.status == "ok",
            camera_people=reading.count,
            camera_reading_timestamp_seconds=reading.time.timestamp(),
        )
        for zone_id, zone in reading.zones.items():
            scrape.add(
                {"camera": id, "zone": zone_id},
                zone_watched=zone.watched,
                zone_people=zone.count,
                zone_density=zone.density,
                zone_peak_density=zone.peak_density,
                zone_group_size=zone.group_size,
                zone_level=_LEVELS.get(zone.level),
                zone_coverage_ratio=zone.coverage,
                zone_time_to_threshold_seconds=zone.time_to_threshold_s,
            )


def _alerts(scrape: _Scrape, store: Store) -> None:
    alerts, cameras = store.alerts.open(), store.cameras.entries()
    for severity in get_args(Severity):
        matching = [alert for alert in alerts if alert.severity == severity]
        scrape.add(
            {"severity": severity},
            alerts_open=len(matching),
            alerts_unacknowledged=sum(alert.acknowledged_at is None for alert in matching),
        )
    kinds = Counter((a.camera or "", a.zone or "", a.metric, a.severity) for a in alerts)
    for kind, number in kinds.items():
        if not kind[0] or kind[0] in cameras:
            labels = dict(zip(("camera", "zone", "metric", "severity"), kind, strict=True))
            scrape.add(labels, alert_open=number)


def _workers(scrape: _Scrape, store: Store) -> None:
    workers, cameras = store.leases.workers(), store.cameras.entries()
    scrape.add({}, workers=sum(not worker.trouble for worker in workers))
    for worker in workers:
        scrape.add(
            {"worker": worker.id, "device": worker.device},
            worker_up=not worker.trouble,
            worker_cameras=len(worker.cameras),
            worker_load_ratio=worker.load,
            worker_capacity_fps=worker.capacity_fps,
        )
        for id, camera in worker.cameras.items():
            if id in cameras:
                scrape.add(
                    {"camera": id},
                    camera_fps=camera.fps,
                    camera_target_fps=camera.target_fps,
                    camera_frames_total=camera.frames_total,
                    camera_dropped_frames_total=camera.dropped_total,
                    camera_reconnects_total=camera.reconnects_total,
                    camera_busy_seconds_total=camera.busy_s_total,
                    camera_latency_seconds=camera.latency_s if camera.fps else None,
                )


def _pipeline(scrape: _Scrape, store: Store) -> None:
    counters, (used_bytes, max_bytes) = store.counters.all(), store.memory_bytes()
    scrape.add(
        {},
        monitor_lag_seconds=counters.get("monitor_lag_s"),
        observations_total=counters.get("observations", 0),
        observations_skipped_total=counters.get("observations_skipped", 0),
        observations_pending=store.observations.backlog(),
        redis_memory_bytes=used_bytes,
        redis_max_memory_bytes=max_bytes,
        **{f"{role}_up": store.roles.held(role) for role in get_args(Role)},
    )
    for event in get_args(EventType):
        scrape.add({"type": event}, alert_events_total=counters.get(f"events:{event}", 0))
    disabled = store.webhooks.disabled()
    for id, pending in store.outbox.depths().items():
        scrape.add({"webhook": id}, deliveries_pending=pending, webhook_disabled=id in disabled)
        for outcome in get_args(Outcome):
            total = counters.get(f"deliveries:{id}:{outcome}", 0)
            scrape.add({"webhook": id, "outcome": outcome}, deliveries_total=total)
