"""The results as text, as JSON lines and as CSV."""

import json
from collections import Counter
from pathlib import Path

from crowdwatch.analysis.reading import ZoneReading
from crowdwatch.recording.run import Analysed, clock_text
from crowdwatch.spreadsheet import csv_line

ZONE_COLUMNS = [name for name in ZoneReading.model_fields if name != "hotspot"]


class JsonLines:
    """A reading a line on standard output."""

    def write(self, result: Analysed) -> None:
        events = [event.model_dump(mode="json") for event in result.events]
        reading = result.reading.model_dump(mode="json")
        print(json.dumps({"time_s": result.time_s, **reading, "events": events}), flush=True)

    def close(self, problem: str | None) -> None:
        """Every line is already out."""


class Summary:
    """Each alert event as it happens, then each zone's highest figures."""

    def __init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._highest: dict[str, dict[str, tuple[float, float]]] = {}
        self._alerts = 0

    def write(self, result: Analysed) -> None:
        self._statuses[result.reading.status] += 1
        self._last = result
        for event in result.events:
            self._alerts += event.type == "alert.opened"
            change, alert = event.type.removeprefix("alert."), event.data
            print(f"{clock_text(result.time_s)}  {change:9}  {alert.severity:8}  {alert.message}")
        for zone, figures in result.reading.zones.items():
            highest = self._highest.setdefault(zone, {})
            for name in ("count", "density", "peak_density", "group_size"):
                value = getattr(figures, name)
                if value is not None and (name not in highest or value > highest[name][0]):
                    highest[name] = (value, result.time_s)

    def close(self, problem: str | None) -> None:
        statuses = ", ".join(f"{frames} {status}" for status, frames in self._statuses.items())
        print(f"Frames up to {clock_text(self._last.time_s)}: {statuses}")
        for zone, highest in self._highest.items():
            figures = ", ".join(
                f"{name} {round(value, 1):g} at {clock_text(time_s)}"
                for name, (value, time_s) in highest.items()
            )
            unwatched = "" if self._last.reading.zones[zone].watched else " (no rules)"
            print(f"Highest in {zone}{unwatched}: {figures or 'unknown'}")
        print(f"Alerts: {self._alerts}, of which {len(self._last.open_alerts)} still open")


class Csv:
    """A row for each zone in each frame. Unknown figures are empty cells."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w", encoding="utf-8", newline="")
        self._file.write(csv_line(["time_s", "time", "status", "zone", *ZONE_COLUMNS]))

    def write(self, result: Analysed) -> None:
        reading = result.reading
        for zone, figures in reading.zones.items():
            cells = [getattr(figures, name) for name in ZONE_COLUMNS]
            self._file.write(csv_line([result.time_s, reading.time, reading.status, zone, *cells]))

    def close(self, problem: str | None) -> None:
        self._file.close()
