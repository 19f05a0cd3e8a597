"""The heads found in one picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Heads:
    """`xy` is (n, 2), in pixels from the picture's top left corner; `scores` is (n,), 0 to 1."""

    xy: NDArray[np.float32]
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.xy)
