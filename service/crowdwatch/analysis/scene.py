"""One frame, measured: who is where, in which groups, moving how."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.groups import Gatherings, Memory, follow
from crowdwatch.analysis.hotspot import densest
from crowdwatch.analysis.layout import Layout, People, Region, picture_layout
from crowdwatch.analysis.movement import Motion
from crowdwatch.analysis.neighbours import Index, Neighbours
from crowdwatch.analysis.observation import Observation
from crowdwatch.analysis.plan import plan_of
from crowdwatch.analysis.pose import transform
from crowdwatch.analysis.presets import fruin_level
from crowdwatch.analysis.reading import Hotspot
from crowdwatch.analysis.scale import Scale
from crowdwatch.analysis.state import State
from crowdwatch.errors import InputError

ASPECT_TOLERANCE = 0.02
USUAL_SIZE = (1920, 1080)

Figures = dict[str, Any]
"""Fields of a ZoneReading."""


@dataclass(frozen=True, eq=False)
class Scene:
    layout: Layout
    void: str | None
    """Why the calibration cannot be used."""
    people: People
    placed: Index
    """The people who have a place on the floor. What follows is about them alone."""
    neighbours: Neighbours
    gatherings: Gatherings
    motion: Motion | None
    memory: Memory
    scale: Scale
    calibrated_for: tuple[int, float] | None

    @classmethod
    def of(
        cls, observation: Observation, camera: Camera, state: State, elapsed_s: float
    ) -> "Scene":
        size = observation.image_size or USUAL_SIZE
        aspect, plan = size[0] / size[1], plan_of(camera)
        calibrated_for, void = _calibrated_for(camera, state, aspect), None
        try:
            if calibrated_for and abs(math.log(aspect / calibrated_for[1])) > ASPECT_TOLERANCE:
                raise InputError(f"the picture's aspect ratio changed, to {size[0]}×{size[1]}")
            layout = plan.layout(camera, size, observation.min_head_px)
        except InputError as error:
            void = f"The calibration is void: {error}. Calibrate the camera again"
            layout = picture_layout(camera.effective_zones, camera.masks)

        people = layout.locate(observation.heads)
        scale = state.scale
        if layout.heads_to_floor is None or people.on_floor is None or people.floor_xy_m is None:
            scale = scale.revised(people.image_xy, aspect, elapsed_s)
            to_floor = partial(scale.to_floor, aspect=aspect)
            placed, image_xy = np.arange(len(people.index)), people.image_xy
            xy_m = to_floor(image_xy)
        else:
            to_floor = partial(transform, layout.heads_to_floor)
            placed = people.on_floor.nonzero()[0]
            image_xy, xy_m = people.image_xy.take(placed, 0), people.floor_xy_m.take(placed, 0)
        neighbours = Neighbours.among(xy_m)
        # Heads remembered under another calibration may lie anywhere, even on the horizon.
        memory = state.groups
        if calibrated_for != state.calibrated_for:
            memory = Memory(next_id=memory.next_id)
        memory, gatherings = follow(memory, image_xy, neighbours, to_floor, elapsed_s)
        motion = None
        if plan.needs_motion and (observation.flow is not None or not len(placed)):
            flow = observation.heads if observation.flow is None else observation.flow
            flow = flow.reshape(-1, 2)[people.index[placed]]
            motion = Motion.of(image_xy, flow, neighbours, to_floor, aspect)
        return cls(
            layout,
            void,
            people,
            placed,
            neighbours,
            gatherings,
            motion,
            memory,
            scale,
            calibrated_for,
        )

    @property
    def fault(self) -> str | None:
        """What keeps a camera that sees well from measuring all its zones."""
        unseen = [region.zone.id for region in self.layout.regions if not region.coverage]
        if self.void or not unseen:
            return self.void
        return (
            f"No part of zone {', '.join(unseen)} can be counted: "
            "it is masked, out of view or too far away"
        )

    def figures(
        self, region: Region, usual_pace_m_s: float | None, elapsed_s: float
    ) -> tuple[Figures, float | None]:
        """A zone's figures, and its new usual pace."""
        zone = region.zone
        if self.void and zone.polygon and zone.drawn_around == "floor":
            return {}, None
        if not region.coverage:
            return {"coverage": 0}, None
        everyone = self.people.inside(region)
        inside = everyone[self.placed]
        counted = int(np.count_nonzero(everyone))
        figures: Figures = {
            "count": counted,
            "coverage": region.coverage,
            "group_size": self.gatherings.largest_among(inside),
        }
        if region.border and self.people.near is not None:
            countable = inside & self.people.near[self.placed]
            counted = int(np.count_nonzero(countable))
            peak, centre = densest(self.neighbours, countable, region.border)
            figures["peak_density"] = round(peak, 3)
            if centre is not None:
                x, y = self.people.image_xy[self.placed[centre]].tolist()
                x_m, y_m = self.neighbours.xy_m[centre].tolist()
                figures["hotspot"] = Hotspot(
                    image=(round(x, 4), round(y, 4)), floor_m=(round(x_m, 2), round(y_m, 2))
                )
        if region.area_m2 and not self.void:
            figures["area_m2"] = round(region.area_m2, 2)
            figures["density"] = round(counted / region.area_m2, 3)
            figures["fruin_level"] = fruin_level(figures["density"], zone.fruin_scale)
        if self.motion:
            movement, usual_pace_m_s = self.motion.figures(inside, usual_pace_m_s, elapsed_s)
            figures |= movement
        return figures, usual_pace_m_s


def _calibrated_for(camera: Camera, state: State, aspect: float) -> tuple[int, float] | None:
    if (calibration := camera.calibration) is None:
        return None
    key = plan_of(camera).calibration
    if calibration.image_size:
        return key, calibration.image_size[0] / calibration.image_size[1]
    if state.calibrated_for and state.calibrated_for[0] == key:
        return state.calibrated_for
    return key, aspect
