"""One HTML file with the alerts and a plot of each figure. It holds no script and loads nothing."""

import base64
import math
from array import array
from datetime import datetime
from pathlib import Path

import cv2
import jinja2
import numpy as np

from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.camera import Camera, Zone
from crowdwatch.analysis.rule import Metric
from crowdwatch.recording.pictures import annotated
from crowdwatch.recording.plot import HEIGHT, WIDTH, Plot, plot
from crowdwatch.recording.run import Analysed, clock_text
from crowdwatch.vision.annotate import hide_faces
from crowdwatch.vision.images import encode_jpeg

MAX_SNAPSHOTS = 50
SNAPSHOT_PX = 640

_TITLES: dict[Metric, str] = {
    "count": "People",
    "density": "Density, people/m²",
    "peak_density": "Peak density, people/m²",
    "group_size": "Largest group, people",
    "speed": "Speed, m/s",
    "pressure": "Crowd pressure, 1/s²",
    "dispersal": "People suddenly running",
}


class Report:
    def __init__(self, path: Path, camera: Camera, source: Path, start: datetime) -> None:
        self._file = path.open("w", encoding="utf-8", errors="replace")
        self._camera, self._source, self._start = camera, source, start
        self._times_s = array("d")
        self._series = {
            (zone.id, metric): array("d") for zone in camera.effective_zones for metric in _TITLES
        }
        self._alerts: dict[str, Alert] = {}
        self._snapshots: dict[str, str] = {}

    def write(self, result: Analysed) -> None:
        self._times_s.append(result.time_s)
        for (zone, metric), values in self._series.items():
            value = getattr(result.reading.zones[zone], metric)
            values.append(math.nan if value is None else value)
        for alert in (*(event.data for event in result.events), *result.open_alerts):
            self._alerts[alert.id] = alert
        for event in result.events:
            wanted = event.data.state == "open" and len(self._snapshots) < MAX_SNAPSHOTS
            if wanted and (snapshot := self._snapshot(result)):
                self._snapshots[event.data.id] = snapshot

    def close(self, problem: str | None) -> None:
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        with self._file:
            page = pages.get_template("report.html").render(
                source=self._source.name,
                camera=self._camera,
                problem=problem,
                frames=len(self._times_s),
                length=clock_text(self._times_s[-1]),
                alerts=list(self._alerts.values()),
                snapshots=self._snapshots,
                at=lambda time: clock_text((time - self._start).total_seconds()),
                zones=[(zone, self._plots(zone)) for zone in self._camera.effective_zones],
                width=WIDTH,
                height=HEIGHT,
            )
            self._file.write(page)

    def _plots(self, zone: Zone) -> list[Plot]:
        plots = []
        for metric, title in _TITLES.items():
            levels = [
                (severity, threshold)
                for rule in self._camera.rules_for(zone)
                for severity, threshold in (("warning", rule.warning), ("critical", rule.critical))
                if rule.metric == metric and threshold
            ]
            plots.append(plot(title, self._times_s, self._series[zone.id, metric], levels))
        return [each for each in plots if each]

    def _snapshot(self, result: Analysed) -> str | None:
        """A report gets passed around, so it shows no face."""
        if (rgb := result.seen.rgb) is None:
            return None
        factor = SNAPSHOT_PX / max(rgb.shape)
        small = np.asarray(
            cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), np.uint8
        )
        faceless = hide_faces(small, result.seen.observation.heads * small.shape[1::-1])
        return base64.b64encode(encode_jpeg(annotated(faceless, result, self._camera))).decode()
