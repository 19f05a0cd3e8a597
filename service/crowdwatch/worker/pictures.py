"""When a camera's picture is worth storing, and how small."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.observation import Observation
from crowdwatch.vision.images import encode_jpeg

_LONG_SIDE_PX = 960
_WANTED_S, _IDLE_S = 0.45, 4.5


class Pictures:
    """Encoding costs a good part of a detection, so a calm camera that nobody watches rests."""

    def __init__(self) -> None:
        self._last: Observation | None = None

    def due(self, seen: Observation, *, wanted: bool) -> bool:
        """If so, the picture counts as stored."""
        last = self._last
        # A sudden crowd may open an alert at once, and its evidence must show that crowd.
        if (
            last is not None
            and last.status == seen.status
            and abs(len(seen.heads) - len(last.heads)) < max(4, 0.25 * len(last.heads))
            and seen.time_s - last.time_s < (_WANTED_S if wanted else _IDLE_S)
        ):
            return False
        self._last = seen
        return True


def small_jpeg(rgb: NDArray[np.uint8]) -> bytes:
    # OpenCV averages by a whole factor several times faster than by any other.
    factor = math.ceil(max(rgb.shape[:2]) / _LONG_SIDE_PX / 1.34)
    if factor > 1:
        small = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        rgb = np.asarray(small, np.uint8)
    return encode_jpeg(rgb, 75)
