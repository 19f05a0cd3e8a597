"""Points to be scored: from the service's Detector, or from a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from crowdwatch import Detector
from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError
from mscanet.data.labels import Label, PictureFinder
from mscanet.data.sample import Points, Sample
from mscanet.evaluation.scores import Outcome
from mscanet.terminal import progress_bar


class _Counted(BaseModel):
    """A line of `crowdwatch count --json`."""

    path: str
    points: list[tuple[FiniteFloat, FiniteFloat]]
    scores: list[FiniteFloat] | None = None


def predict(detector: Detector, samples: Sequence[Sample]) -> list[Outcome]:
    """What `detector` finds in each picture."""
    outcomes = []
    with progress_bar("Counting", len(samples)) as advance:
        for sample in samples:
            heads = detector(sample.rgb)
            outcomes.append(Outcome(sample.name, sample.xy_px, heads.xy, heads.scores))
            advance(1)
    return outcomes


def read_predictions(
    path: Path, labels: Sequence[Label], samples: Sequence[Sample]
) -> list[Outcome]:
    """A line for each picture: `name x y x y ...`, or as `crowdwatch count --json` prints it."""
    finder = PictureFinder(label.path for label in labels)
    found: dict[Path, tuple[Points, NDArray[np.float32] | None]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            name, xy_px, confidences = _parse(line.strip())
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected a picture's name and pairs of x and y, "
                "or a line of `crowdwatch count --json`"
            ) from None
        if (picture := finder.find(name)) in found:
            raise InputError(f"{path}, line {number}: {name} is there twice")
        if picture:
            found[picture] = xy_px, confidences
    if missing := [label.name for label in labels if label.path not in found]:
        raise InputError(f"{path} lacks {len(missing)} of the pictures, such as {missing[0]}")
    pairs = zip(labels, samples, strict=True)
    return [Outcome(sample.name, sample.xy_px, *found[label.path]) for label, sample in pairs]


def _parse(line: str) -> tuple[str, Points, NDArray[np.float32] | None]:
    if line.startswith("{"):
        counted = _Counted.model_validate_json(line)
    else:
        name, *numbers = line.split()
        pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
        counted = _Counted.model_validate({"path": name, "points": pairs})
    xy_px = np.array(counted.points, np.float32).reshape(-1, 2)
    if counted.scores is None:
        return counted.path, xy_px, None
    return counted.path, xy_px, np.array(counted.scores, np.float32).reshape(len(xy_px))
