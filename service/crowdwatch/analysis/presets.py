"""Published scales of crowding, as starting points to edit. They are not safety advice."""

from bisect import bisect_left
from typing import Literal

from crowdwatch.analysis.definition import Definition
from crowdwatch.analysis.rule import Rule

FruinScale = Literal["walkway", "queue"]

FRUIN_BOUNDS: dict[FruinScale, tuple[float, ...]] = {
    "walkway": (0.31, 0.43, 0.72, 1.08, 2.17),
    "queue": (0.83, 1.11, 1.43, 3.33, 5.0),
}
"""The upper bounds of levels A to E, in people/m²."""

CALIBRATED_DEFAULT = Rule(metric="peak_density", warning=3.5, critical=5)
STATED_AREA_DEFAULT = Rule(metric="density", warning=1.08, critical=2.17)


class Preset(Definition):
    id: str
    description: str
    rule: Rule


PRESETS = tuple(
    Preset(id=name, description=description, rule=rule)
    for name, description, rule in (
        ("still", "Still's scale: unstable, then congested", CALIBRATED_DEFAULT),
        ("fruin-walkway", "Fruin's levels E and F for walkways", STATED_AREA_DEFAULT),
        (
            "fruin-queue",
            "Fruin's levels E and F for queues and platforms",
            Rule(metric="density", warning=3.33, critical=5),
        ),
        (
            "fruin-walking-danger",
            "Fruin: body contact, then dangerous when walking",
            Rule(metric="peak_density", warning=3.6, critical=5.6),
        ),
        (
            "fruin-standing-danger",
            "Fruin: body contact, then critical when standing",
            Rule(metric="peak_density", warning=3.6, critical=7.1),
        ),
        ("turbulence", "Helbing's crowd turbulence", Rule(metric="pressure", critical=0.02)),
        ("gathering", "People gather and stay", Rule(metric="group_size", warning=8)),
        ("dispersal", "People break into a run", Rule(metric="dispersal", warning=4)),
        (
            "early-warning",
            "Under a minute to the zone's next threshold",
            Rule(metric="time_to_threshold", warning=60),
        ),
    )
)


def fruin_level(density: float, scale: FruinScale) -> str:
    """Fruin's level of service, A to F."""
    return "ABCDEF"[bisect_left(FRUIN_BOUNDS[scale], density)]
