"""Which cameras deserve more of a busy worker's time."""

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading

_NEAR = 0.75
_GROWING = ("count", "density", "peak_density", "group_size")


def near_threshold(camera: Camera, reading: Reading) -> bool:
    """Whether a zone is over a threshold, or most of the way to one."""
    for zone in camera.effective_zones:
        if (figures := reading.zones.get(zone.id)) is None:
            continue
        if figures.level in ("warning", "critical"):
            return True
        for rule in camera.rules_for(zone):
            value = getattr(figures, rule.metric) if rule.metric in _GROWING else None
            levels = [level for level in (rule.warning, rule.critical) if level is not None]
            if value is not None and any(value >= _NEAR * level for level in levels):
                return True
    return False
