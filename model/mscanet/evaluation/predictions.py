"""Points to be scored: from the service's Detector, or from a file."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from crowdwatch import Detector
from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError
from mscanet.data.labels import PICTURE_NAME, Label, PictureFinder, as_points
from mscanet.data.sample import Points, Sample
from mscanet.evaluation.scores import Outcome
from mscanet.terminal import progress_bar

log = logging.getLogger(__name__)

# A name may hold spaces if it ends as a picture's does.
_NAME = re.compile(rf"{PICTURE_NAME.pattern}(?!\S)|\S+", re.IGNORECASE)


class _Counted(BaseModel):
    """A line of `crowdwatch count --json`."""

    path: str
    points: list[tuple[FiniteFloat, FiniteFloat]]
    scores: list[FiniteFloat] | None = None
    width: int | None = None
    height: int | None = None


class _Line(NamedTuple):
    name: str
    xy_px: Points
    confidences: NDArray[np.float32] | None
    size: tuple[int, int] | None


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
    path: Path, labels: Sequence[Label], samples: Sequence[Sample], whole: Sequence[Label]
) -> list[Outcome]:
    """The file's points for `labels`, which may be only a part of the data set `whole`."""
    found = _lines_by_picture(path, PictureFinder(label.path for label in whole))
    if missing := [label.name for label in labels if label.path not in found]:
        raise InputError(f"{path} lacks {len(missing)} of the pictures, such as {missing[0]}")
    outcomes = []
    for label, sample in zip(labels, samples, strict=True):
        line, (height, width) = found[label.path], sample.rgb.shape[:2]
        if line.size and line.size != (width, height):
            raise InputError(
                f"{path}: {line.name} was counted at {line.size[0]}×{line.size[1]} pixels, "
                f"but {label.path} is {width}×{height}"
            )
        outcomes.append(Outcome(sample.name, sample.xy_px, line.xy_px, line.confidences))
    return outcomes


def _lines_by_picture(path: Path, finder: PictureFinder) -> dict[Path, _Line]:
    found: dict[Path, _Line] = {}
    others = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        if not text.strip():
            continue
        try:
            line = _parse(text.strip())
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected a picture's name and pairs of x and y, "
                "or a line of `crowdwatch count --json`"
            ) from None
        if not (picture := finder.find(line.name)):
            others.append(line.name)
        elif picture in found:
            raise InputError(f"{path}, line {number}: {line.name} is there twice")
        else:
            found[picture] = line
    if others:
        # Data sets share their file names, so this may be the only sign of the wrong file.
        message = "%s also has %d pictures that the data lacks, such as %s. Is it the right file?"
        log.warning(message, path, len(others), others[0])
    return found


def _parse(text: str) -> _Line:
    """`name x y x y ...`, or as `crowdwatch count --json` prints it."""
    if text.startswith("{"):
        counted = _Counted.model_validate_json(text)
    else:
        name = next(_NAME.finditer(text))[0]
        numbers = text.removeprefix(name).split()
        pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
        counted = _Counted.model_validate({"path": name, "points": pairs})
    xy_px, confidences = as_points(counted.points), None
    if counted.scores is not None:
        confidences = np.array(counted.scores, np.float32).reshape(len(xy_px))
    size = (counted.width, counted.height) if counted.width and counted.height else None
    return _Line(counted.path, xy_px, confidences, size)
