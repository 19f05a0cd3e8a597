"""What follows from a camera's definition alone, so that no step works it out again."""

import weakref
import zlib
from typing import NamedTuple

from crowdwatch.analysis.camera import Camera, Zone
from crowdwatch.analysis.layout import Layout, layout_of
from crowdwatch.analysis.rule import Rule


class ZonePlan(NamedTuple):
    zone: Zone
    rules: tuple[Rule, ...]
    outline: int
    """A checksum of all the geometry that its figures depend on."""


class Plan:
    def __init__(self, camera: Camera) -> None:
        self.zones = tuple(
            ZonePlan(
                zone,
                camera.rules_for(zone),
                _checksum((zone.polygon, zone.area_m2, camera.masks, camera.calibration)),
            )
            for zone in camera.effective_zones
        )
        self.calibration = _checksum(camera.calibration)
        self.needs_motion = camera.needs_motion
        self._layouts: dict[tuple[tuple[int, int], float], Layout] = {}

    def layout(self, camera: Camera, image_size: tuple[int, int], min_head_px: float) -> Layout:
        if not (layout := self._layouts.get((image_size, min_head_px))):
            layout = layout_of(camera, image_size, min_head_px)
            self._layouts = {(image_size, min_head_px): layout}
        return layout


_plans: dict[int, Plan] = {}


def plan_of(camera: Camera) -> Plan:
    """Kept by identity for as long as the camera lives: hashing a definition is slow."""
    if not (plan := _plans.get(id(camera))):
        plan = _plans[id(camera)] = Plan(camera)
        weakref.finalize(camera, _plans.pop, id(camera), None)
    return plan


def _checksum(definition: object) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(repr(definition).encode())
