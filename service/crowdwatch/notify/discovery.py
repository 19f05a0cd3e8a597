"""The retained messages from which Home Assistant makes a device for each camera."""

import hashlib
import json
import re
from collections.abc import Iterator

from crowdwatch.analysis.camera import Camera

_PEOPLE = {"unit_of_measurement": "people", "state_class": "measurement"}
_DENSITY = {"unit_of_measurement": "people/m²", "state_class": "measurement"}


def _topic_id(*parts: str) -> str:
    """Only the characters that Home Assistant allows, yet different for different parts."""
    digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:6]
    return re.sub(r"[^A-Za-z0-9_-]", "_", "_".join([*parts, digest]))


def discovery_topic(prefix: str, sensor: str) -> str:
    return f"homeassistant/sensor/{_topic_id(prefix)}/{sensor}/config"


def _sensors(camera: Camera) -> Iterator[tuple[tuple[str, ...], str, dict[str, str]]]:
    """Each one's path in a reading, its name, and its kind."""
    yield ("status",), "Status", {}
    yield ("count",), "Count", _PEOPLE
    for zone in camera.effective_zones:
        name = zone.name or zone.id
        yield ("zones", zone.id, "level"), f"{name} level", {}
        yield ("zones", zone.id, "count"), f"{name} count", _PEOPLE
        if camera.calibration or zone.area_m2:
            yield ("zones", zone.id, "density"), f"{name} density", _DENSITY
        if camera.calibration:
            yield ("zones", zone.id, "peak_density"), f"{name} peak density", _DENSITY


def discovery_messages(prefix: str, camera: Camera) -> dict[str, str]:
    """By topic. A null figure renders as `None`, which Home Assistant shows as unknown."""
    return {
        discovery_topic(prefix, _topic_id(camera.id, *path)): json.dumps(
            {
                "name": name,
                "unique_id": _topic_id(prefix, camera.id, *path),
                "state_topic": f"{prefix}/cameras/{camera.id}",
                "value_template": "{{ value_json" + "".join(f"['{p}']" for p in path) + " }}",
                "availability_topic": f"{prefix}/status",
                "expire_after": round(camera.stale_after_s),
                "device": {
                    "identifiers": [_topic_id(prefix, camera.id)],
                    "name": camera.name or camera.id,
                    "manufacturer": "crowdwatch",
                },
                "origin": {"name": "crowdwatch"},
                **kind,
            }
        )
        for path, name, kind in _sensors(camera)
    }
