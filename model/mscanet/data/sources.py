"""A run's data sets, each split into training and validation pictures."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdwatch.errors import InputError
from mscanet.config import SourceConfig
from mscanet.data.folders import read_labels
from mscanet.data.labels import Label
from mscanet.data.patterns import draw_patterns
from mscanet.data.pictures import Allowance, Pictures
from mscanet.data.sample import Sample
from mscanet.data.simulated import draw_simulated

_DRAWN = {"patterns": draw_patterns, "simulated": draw_simulated}


@dataclass(frozen=True)
class Source:
    """One data set. `share` weighs its part of the crops."""

    name: str
    share: float
    training: Sequence[Sample]
    validation: Sequence[Sample] = ()


def split(pictures: Sequence[Label], share: float) -> tuple[list[Label], list[Label]]:
    """Training and validation pictures. The names decide, so no seed or machine changes it."""
    ordered = sorted(pictures, key=lambda one: hashlib.sha256(one.name.encode()).digest())
    held = round(len(ordered) * share)
    return ordered[held:], ordered[:held]


def load_sources(
    configs: Sequence[SourceConfig], root: Path, cache_mb: int, min_pixels: int = 0
) -> list[Source]:
    """Reads and checks everything, so that no bad file ends a run after it has started.

    Training pictures under `min_pixels` are enlarged, as the service will enlarge them.
    """
    if not configs:
        raise InputError("the config has no sources")
    if len({config.name for config in configs}) < len(configs):
        raise InputError("each source needs a name of its own")
    allowance = Allowance(cache_mb)
    sources = []
    for config in configs:
        parts: Sequence[Sequence[Sample]]
        if config.path in _DRAWN:
            parts = [_DRAWN[config.path](config.drawn, 0)]
        else:
            labels = read_labels(root / config.path, no_people=config.no_people)
            training, validation = split(labels, config.validation_share)
            if not training:
                raise InputError(f"{config.name}: validation_share leaves nothing to train on")
            parts = [Pictures(training, allowance, min_pixels), Pictures(validation)]
        sources.append(Source(config.name, config.share, *parts))
    return sources
