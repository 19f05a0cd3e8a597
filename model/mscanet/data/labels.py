"""A picture's labels as a file states them, and finding the picture that a name means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from crowdwatch.errors import InputError
from mscanet.data.sample import Points

PICTURE_NAME = re.compile(r".*\.(jpe?g|png|webp|bmp|tiff?|hei[cf]|avif|gif)", re.IGNORECASE)

_PROBLEMS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Label:
    """The heads in the picture at `path`. `size` is the width and height that its labels state."""

    name: str
    path: Path
    xy_px: Points
    size: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Annotation:
    """The heads that a labelling tool or a spreadsheet gives for the picture called `name`."""

    name: str
    xy_px: Points
    size: tuple[int, int] | None = None


def as_points(values: ArrayLike) -> Points:
    """`values` as (n, 2). Raises ValueError unless they are pairs of finite numbers."""
    with np.errstate(over="ignore"):
        xy = np.asarray(values, np.float32)
    if not xy.size:
        return xy.reshape(0, 2)
    if xy.ndim != 2 or xy.shape[1] != 2 or not np.isfinite(xy).all():
        raise ValueError("the points are not pairs of numbers")
    return xy


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists `problems`, if there are any."""
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        rest = f"; and {more} more" if more > 0 else ""
        raise InputError("; ".join(problems[:_PROBLEMS_SHOWN]) + rest)


class PictureFinder:
    """Finds pictures by names that were written on another machine, under other folders."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in pictures:
            for name in (path.name, path.stem):
                self._by_name[_parts(name)[0]].append(path)

    def find(self, name: str) -> Path | None:
        """The picture of that file name whose folders agree best with those in `name`."""
        wanted = _parts(name)
        by_agreement = defaultdict(list)
        for path in self._by_name.get(wanted[0], ()):
            folders = zip(wanted[1:], _parts(str(path))[1:], strict=False)
            by_agreement[sum(a == b for a, b in folders)].append(path)
        if not by_agreement:
            return None
        first, *others = by_agreement[max(by_agreement)]
        if others:
            raise InputError(f"{name} could mean {first} or {others[0]}: name its folder too")
        return first


def _parts(name: str) -> list[str]:
    """From the file name upwards."""
    return normalize("NFKC", name).casefold().replace("\\", "/").split("/")[::-1]
