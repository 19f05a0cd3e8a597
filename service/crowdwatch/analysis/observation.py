"""What was seen in one frame, or why nothing was."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Status = Literal["ok", "connecting", "offline", "stale", "frozen", "obscured", "moved"]


@dataclass(frozen=True, eq=False)
class Observation:
    """The input of one analysis step. Unless `status` is `ok`, it has no heads."""

    time: datetime
    """When the frame arrived, in UTC. It labels readings and picks schedules; timers ignore it."""
    time_s: float
    """A steady clock for timers. Only values with the same `clock` can be subtracted."""
    clock: str = ""
    status: Status = "ok"
    detail: str | None = None
    """Why the camera is not `ok`, for people to read."""
    image_size: tuple[int, int] | None = None
    heads: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    """(n, 2), from 0 to 1."""
    min_head_px: float = 0
    """The smallest head that the detector finds, in this frame's pixels; 0 for no limit."""
    flow: NDArray[np.float32] | None = None
    """(n, 2): each head's velocity in image widths and heights a second; NaN where unknown."""
