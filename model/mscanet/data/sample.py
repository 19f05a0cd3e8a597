"""One labelled picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]
Points = NDArray[np.float32]

PADDING_GREY = 114
"""What lies beyond a picture's edge, in training crops and in the exported model alike."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`rgb` is (height, width, 3); `xy_px` is (n, 2), and empty for a picture with nobody in it."""

    name: str
    rgb: Rgb
    xy_px: Points
